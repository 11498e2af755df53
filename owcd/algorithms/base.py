"""What the author of a method writes. docs/new-method.md has a worked example."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from owcd.algorithms.routines import Routines
from owcd.errors import OwcdError
from owcd.models import Head, Network
from owcd.registry import EXTRA_LOSSES, TRANSFORMS, Registry
from owcd.structures import UNLABELLED, Batch, Clock, Config, Step, Task, TrainingData

RAW_PROJECTION = "raw_projection"
EXTRA_PREFIX = "loss_extra_"

# Keys that start with "loss_" are summed into the objective; other keys are only logged.
Terms = dict[str, Tensor | float]


def for_known_classes(head: Config, task: Task) -> Config:
    """Return a head's config with an output for each known class, and one if there is none."""
    return {**head, "num_classes": max(task.num_known, 1)}


class ExtraLoss(nn.Module):
    """A term that any method can add to its own: ``forward`` takes a `Step`, and gives a scalar."""

    needs_classifier: ClassVar[bool] = True


class Algorithm(Routines):
    """A method. It defines `loss`, and perhaps `start`, `after_step` or a step between epochs.

    All that it remembers is in buffers, which every process keeps equal. So any process's state
    is a whole checkpoint. Views, passes over the data and prediction are inherited.

    Args:
        raw_projection: The projector takes the backbone's own output, not the unit feature.
            For the shipped methods, the config's key arrives among the projector's settings.

    Attributes:
        clock: The epoch under way, for ramps.
        global_batch: Whether a step over several processes must act as one batch.
    """

    # Settings under which a smoke run stays short.
    smoke_settings: ClassVar[dict[str, Any]] = {}
    # A method that gets its logits from `Head.classify` can take a head of any kind.
    needs_cosine_head: ClassVar[bool] = True
    # A method whose projector always takes the backbone's output leaves configs no choice.
    projects_backbone_output: ClassVar[bool] = False
    # What makes this method of the one that it is built on. See `add_losses`.
    own_extra_losses: ClassVar[Config] = {}

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        neck: Config | None = None,
        head: Config | None = None,
        projector: Config | None = None,
        raw_projection: bool = False,
    ) -> None:
        super().__init__()
        self.task = task
        self.clock = Clock()
        self.global_batch = False
        self.augmenter = TRANSFORMS.build(augmenter, default_args=dict(task=task))
        if isinstance(projector, dict):
            projector = projector.copy()
            raw_projection = projector.pop(RAW_PROJECTION, raw_projection)
        self.network = Network(
            example=self.augmenter.plain(torch.zeros(1, *task.input_shape)),
            num_classes=task.num_classes,
            backbone=backbone,
            neck=neck,
            head=head,
            projector=projector,
            raw_projection=raw_projection or self.projects_backbone_output,
        )
        if head is not None and self.needs_cosine_head and not self.network.head.is_cosine:
            raise OwcdError(
                f"{type(self).__name__} needs a head whose logits are cosines, such as "
                f"LearnableHead, and not a {type(self.network.head).__name__}."
            )
        # Each unlabelled row's latest target, for selection and for diagnostics.
        self.register_buffer("pseudo_labels", torch.full((task.num_unlabelled,), UNLABELLED))
        self.extra_losses = nn.ModuleDict()
        self.add_losses(self.own_extra_losses)

    def loss(self, batch: Batch) -> Terms:
        raise NotImplementedError(f"{type(self).__name__} has nothing to train.")

    def after_step(self) -> None:
        """Follow the optimiser's step, for instance with a moving average."""
        if hasattr(self.network, "head"):
            self.network.head.after_step()

    def prepare_epoch(self, data: TrainingData) -> None:
        """The step before each epoch, the first included: clusters for it to learn, say."""

    def end_epoch(self, data: TrainingData) -> None:
        """The step between epochs: selection, uncertainty and the like."""

    def build(self, kind: Registry, cfg: Config, **sizes: int) -> Any:
        """Build a plug-in. It is given whichever of the task's sizes its constructor names."""
        offered = dict(
            task=self.task,
            num_classes=self.task.num_classes,
            num_known=self.task.num_known,
            num_unlabelled=self.task.num_unlabelled,
            in_features=self.network.pooled_width,
        )
        return kind.build(cfg, default_args=offered | sizes)

    @property
    def has_classifier(self) -> bool:
        """Whether the network's head has one output for each class."""
        head = getattr(self.network, "head", None)
        return isinstance(head, Head) and len(head.prototypes) == self.task.num_classes

    def add_losses(self, configs: Config) -> None:
        """Take on a config's ``model.extra_losses``: plug-ins by name, or None to drop one."""
        for name, cfg in configs.items():
            if cfg is None:
                if name in self.extra_losses:
                    del self.extra_losses[name]
                continue
            cfg = {**self.own_extra_losses.get(name, {}), **cfg} if isinstance(cfg, dict) else cfg
            loss = self.build(EXTRA_LOSSES, cfg, width=self.network.width)
            if loss.needs_classifier and not self.has_classifier:
                raise OwcdError(
                    f"{type(loss).__name__} needs a head with an output for each class, which "
                    f"{type(self).__name__} does not train."
                )
            self.extra_losses[name] = loss

    def encode_step(self, batch: Batch, views: Tensor | None = None) -> Step:
        """Run the network on ``views`` [2B,...], which are the batch's `two_views` by default."""
        pooled = self.network.pool(self.two_views(batch) if views is None else views)
        represented = self.network.neck(pooled)
        features = normalize(represented)
        logits, prototypes = features[:, :0], features[:0]
        if isinstance(head := getattr(self.network, "head", None), Head):
            prototypes = head.prototypes
            logits = head(features) if head.is_cosine else 0.1 * head.classify(represented)
        return Step(pooled, represented, features, logits, prototypes, batch.labels, self.clock)

    def extra_terms(self, step: Step) -> Terms:
        return {EXTRA_PREFIX + name: loss(step) for name, loss in self.extra_losses.items()}

    def forward(self, batch: Batch) -> Terms:
        """Return all terms. If `loss` leaves out the `extra_terms`, they get their own pass."""
        terms = self.loss(batch)
        if any(EXTRA_PREFIX + name not in terms for name in self.extra_losses):
            return terms | self.extra_terms(self.encode_step(batch))
        return terms
