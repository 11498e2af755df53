"""TRAILER: Targeted Representation Alignment (Xiao et al., CVPR 2024)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms.base import Algorithm, Terms
from owcd.algorithms.predictor import Outputs
from owcd.algorithms.regrouping import find_clusters
from owcd.errors import check_choice
from owcd.models.losses import build_loss
from owcd.models.refiners import PUBatch, PURefiner
from owcd.ops.distributed import all_mean, all_sum, store_rows
from owcd.ops.pooling import class_sums
from owcd.registry import ASSIGNERS, MODELS, REFINERS, SELECTORS
from owcd.structures import Batch, Config, Task, TrainingData

VIEWS = ("weak", "strong")


@MODELS.register_module()
class TRAILER(Algorithm):
    """Pull features onto a fixed ETF, with pseudo-labels that a PU head has refined.

    Args:
        warmup_epochs: Epochs without pseudo-labels.
        ramp_epochs: Epochs over which the prototype loss then hands over to the ETF loss, the
            neighbour loss fades in and the selected share grows.
        warmup_entropy_factor: Multiplies the entropy term during the warm-up.
        assign_labelled_rows: Let labelled rows take up part of the assigner's class shares, as
            the authors' code does.
        refiner_margin: Rows whose PU score lies this close to 0.5 are left unrefined.
        refiner_view: The view, ``weak`` or ``strong``, on which the PU head trains.
        regroup_epochs: After each of these epochs, counted from 1, the frame is turned towards
            equal-sized clusters of the rows. The authors' recipe has no such step.
        prototype_loss: None drops the calibration: the ETF loss then starts at full weight.
        supervised_contrastive_loss, novel_contrastive_loss, distillation_loss: The terms of
            OpenCon and SimGCD, on which the paper builds for large images.
    """

    smoke_settings = dict(warmup_epochs=1, ramp_epochs=1)
    confidences: Tensor
    selected: Tensor
    bank: Tensor
    centres: Tensor
    feature_sums: Tensor

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        assigner: Config,
        selector: Config,
        refiner: Config | None = None,
        neck: Config | None = None,
        projector: Config | None = None,
        supervised_loss: Config | None = None,
        entropy_loss: Config | None = None,
        self_contrastive_loss: Config | None = None,
        neighbour_loss: Config | None = None,
        prototype_loss: Config | None = None,
        etf_loss: Config | None = None,
        supervised_contrastive_loss: Config | None = None,
        novel_contrastive_loss: Config | None = None,
        distillation_loss: Config | None = None,
        warmup_epochs: int = 15,
        ramp_epochs: int = 15,
        warmup_entropy_factor: float = 5.0,
        assign_labelled_rows: bool = True,
        refiner_margin: float = 0.0,
        refiner_view: str = "weak",
        regroup_epochs: Sequence[int] = (),
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            neck=neck,
            head=head,
            projector=projector,
        )
        self.assigner = self.build(ASSIGNERS, assigner)
        self.selector = self.build(SELECTORS, selector)
        self.refiner: PURefiner | None = None if refiner is None else self.build(REFINERS, refiner)
        self.supervised_loss = build_loss(supervised_loss)
        self.entropy_loss = build_loss(entropy_loss)
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.neighbour_loss = build_loss(neighbour_loss)
        self.prototype_loss = build_loss(prototype_loss)
        self.etf_loss = build_loss(etf_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)
        self.novel_contrastive_loss = build_loss(novel_contrastive_loss)
        self.distillation_loss = build_loss(distillation_loss)
        self.calibrates = prototype_loss is not None
        self.warmup_epochs, self.ramp_epochs = warmup_epochs, ramp_epochs
        self.warmup_entropy_factor = warmup_entropy_factor
        self.assign_labelled_rows = assign_labelled_rows
        check_choice("refiner_view", refiner_view, VIEWS)
        self.refiner_margin, self.refiner_view = refiner_margin, refiner_view
        self.regroup_epochs = regroup_epochs

        bank_width = 0 if neighbour_loss is None else self.network.projection_width
        self.register_buffer("bank", torch.zeros(task.num_unlabelled, bank_width))
        self.register_buffer("confidences", torch.zeros(task.num_unlabelled))
        self.register_buffer("selected", torch.zeros(task.num_unlabelled))
        self.register_buffer("centres", torch.zeros(task.num_classes, self.network.width))
        self.register_buffer("feature_sums", torch.zeros_like(self.centres))

    def loss(self, batch: Batch) -> Terms:
        count, split, ids = len(batch.ids), len(batch.labels), self.unlabelled_ids(batch)
        views = self.two_views(batch)
        step = self.encode_step(batch, views)
        pooled, features = step.pooled, step.features[:count]
        weak_logits, strong_logits = step.logits.chunk(2)
        weak, strong = self.network.projection_of(pooled, step.features).chunk(2)

        pseudo_labels, unrefined = self._assign(batch, weak_logits, pooled[:count])
        labels = torch.cat([batch.labels, pseudo_labels])
        self.feature_sums += class_sums(features.detach(), labels, self.task.num_classes)
        if self.bank.shape[1]:
            store_rows(self.bank, ids, weak[split:])

        warming_up = self.clock.epoch < self.warmup_epochs
        entropy_factor = self.warmup_entropy_factor if warming_up else 1.0
        terms: Terms = {
            "loss_supervised": self.supervised_loss(weak_logits[:split], batch.labels),
            "loss_entropy": entropy_factor * self.entropy_loss(weak_logits),
            "loss_self_contrastive": self.self_contrastive_loss(weak, strong),
            "loss_refiner": self._refiner_loss(views, pooled, ids),
            "loss_supervised_contrastive": self.supervised_contrastive_loss(
                weak[:split], strong[:split], batch.labels
            ),
            "loss_distillation": self.distillation_loss(
                weak_logits,
                strong_logits,
                self.clock.weight(0, self.warmup_epochs + self.ramp_epochs),
            ),
            **self.extra_terms(step),
        }
        if self.refiner is not None:
            terms["refined_share"] = (pseudo_labels != unrefined).float().mean()
        if warming_up:
            return terms

        ramp = self.clock.ramp(self.warmup_epochs, self.ramp_epochs)
        weight = self.clock.weight(self.warmup_epochs, self.ramp_epochs)
        handover = weight if self.calibrates else 1.0
        is_novel = pseudo_labels >= self.task.num_known
        novel, known = self.selected[ids] * is_novel, self.selected[ids] * ~is_novel
        if self.calibrates and ramp < 1:
            logits = features[split:] @ self.centres.T
            terms["loss_prototype"] = (1 - handover) * self._on_selected(
                self.prototype_loss, logits, pseudo_labels, novel
            )
        if not self.calibrates or ramp > 0:
            terms["loss_etf"] = handover * (
                self._on_selected(self.etf_loss, strong_logits[split:], pseudo_labels, known)
                + self._on_selected(self.etf_loss, strong_logits[split:], pseudo_labels, novel)
            )
        if ramp > 0:
            terms["loss_neighbour"] = weight * self.neighbour_loss(weak[split:], self.bank)
            terms["loss_novel_contrastive"] = weight * self.novel_contrastive_loss(
                weak[split:], strong[split:], pseudo_labels, is_novel
            )
        return terms

    def _on_selected(
        self, loss: Callable[..., Tensor | float], logits: Tensor, labels: Tensor, selected: Tensor
    ) -> Tensor | float:
        """Return the mean loss of the ``selected`` rows [Bu]. Each process has its own count."""
        mean = loss(logits, labels, selected)
        if not self.global_batch:
            return mean
        return mean * selected.sum() / all_mean(selected.sum()).clamp_min(1e-12)

    @torch.no_grad()
    def _assign(self, batch: Batch, logits: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """Record and return the pseudo-labels [Bu], and return those before refining too."""
        split = len(batch.labels)
        if self.assign_labelled_rows:
            q = self.assigner(logits)[split:]
        else:
            q = self.assigner(logits[split:])
        unrefined = q.argmax(1)
        if self.refiner is not None and self.clock.epoch > self.warmup_epochs:
            refined = self.refiner.refine(q, pooled[split:])
            if self.refiner_margin:
                doubt = (self.refiner.known_score(pooled[split:]) - 0.5).abs() < self.refiner_margin
                refined = torch.where(doubt[:, None], q, refined)
            q = refined
        confidences, pseudo_labels = q.max(1)
        self.record_pseudo_labels(batch, pseudo_labels)
        store_rows(self.confidences, self.unlabelled_ids(batch), confidences)
        return pseudo_labels, unrefined

    def _refiner_loss(self, views: Tensor, pooled: Tensor, ids: Tensor) -> Tensor | float:
        """``views`` [2B,...] and their features ``pooled`` [2B,D] are the weak, then the strong."""
        if self.refiner is None:
            return 0.0
        half = VIEWS.index(self.refiner_view)
        views, pooled = views.chunk(2)[half], pooled.detach().chunk(2)[half]

        @torch.no_grad()
        def encode_mix(first: Tensor, second: Tensor, weight: float | Tensor) -> Tensor:
            return self.network.pool(torch.lerp(views[second], views[first], weight))

        return self.refiner.loss(
            PUBatch(pooled, ids, encode_mix, self.clock.progress, self.global_batch)
        )

    @torch.no_grad()
    def end_epoch(self, data: TrainingData) -> None:
        if self.clock.epoch + 1 in self.regroup_epochs:
            self._regroup(data)
        ramp = self.clock.ramp(self.warmup_epochs, self.ramp_epochs)
        self.selected.copy_(self.selector(self.confidences, self.pseudo_labels, ramp))

        sums = all_sum(self.feature_sums)
        occupied = sums.any(1, keepdim=True)
        centres = torch.where(occupied, normalize(sums), self.prototypes)
        self.feature_sums.zero_()
        if self.clock.epoch + 1 == max(self.warmup_epochs, 1):
            self.network.head.end_warmup(centres)
        self.centres.copy_(centres)
        self.centres[: self.task.num_known] = self.prototypes[: self.task.num_known]
        if self.refiner is not None:
            self.refiner.end_epoch()

    def _regroup(self, data: TrainingData) -> None:
        """Turn the frame towards the clusters that the network has formed by now."""
        features, clusters = find_clusters(self, data)
        self.feature_sums.copy_(class_sums(features, clusters, self.task.num_classes))
        centres = normalize(self.feature_sums)
        self.start_from(centres)
        self.pseudo_labels.copy_(clusters[len(data.labels) :])
        self.confidences.copy_((features * centres[clusters]).sum(1)[len(data.labels) :])

    def describe(self, pooled: Tensor, features: Tensor) -> Outputs:
        return {} if self.refiner is None else {"known_score": self.refiner.known_score(pooled)}
