"""OpenLDN: Learning to Discover Novel Classes for Open-World Semi-Supervised Learning (Rizve et
al., ECCV 2022). In the paper, MixMatch, UDA or FixMatch follows it up."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from owcd.algorithms.base import Algorithm, Terms
from owcd.models.look_ahead import LookAhead
from owcd.models.losses import build_loss
from owcd.registry import MODELS, SELECTORS
from owcd.structures import Batch, Config, Task


@MODELS.register_module()
class OpenLDN(Algorithm):
    """Rows get alike predictions as far as a side network calls them alike. That network learns
    which similarities would make a step that helps the labelled rows.

    Args:
        look_ahead_rate: Of the trial step.
    """

    needs_cosine_head = False

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        side_network: Config,
        selector: Config,
        supervised_loss: Config | None,
        pseudo_label_loss: Config | None,
        pair_loss: Config | None,
        entropy_loss: Config | None,
        neck: Config | None = None,
        look_ahead_rate: float = 1e-3,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head)
        self.side_network = self.build(MODELS, side_network, in_features=self.network.width)
        self.look_ahead = LookAhead(self.network, self.side_network, look_ahead_rate)
        self.selector = self.build(SELECTORS, selector)
        self.supervised_loss = build_loss(supervised_loss)
        self.pseudo_label_loss = build_loss(pseudo_label_loss)
        self.pair_loss = build_loss(pair_loss)
        self.entropy_loss = build_loss(entropy_loss)

    def loss(self, batch: Batch) -> Terms:
        split, count = len(batch.labels), len(batch.ids)
        views = self.weak_and_strong_views(batch)
        features = self.network.represent(views)
        logits = self.network.head.classify(features)
        weak, strong = logits[:count], logits[count:]

        confidence, pseudo_labels = weak[split:].detach().softmax(1).max(1)
        self.record_pseudo_labels(batch, pseudo_labels)
        selected = self.selector(confidence, pseudo_labels, self.clock.progress)
        # The mean is over all unlabelled rows, selected or not.
        pseudo_label = selected.mean() * self.pseudo_label_loss(strong, pseudo_labels, selected)
        terms: Terms = {
            "loss_supervised": self.supervised_loss(weak[:split], batch.labels),
            "loss_pseudo_label": pseudo_label,
            "loss_entropy": self.entropy_loss(weak),
        }

        paired = self.whole_batch(weak, batch)
        similarity = self.side_network(self.whole_batch(features[:count], batch))
        trial = sum(terms.values()) + self.pair_loss(paired, similarity)

        def labelled_loss() -> Tensor:
            # All views take part, so that batch norm sees what it saw before the step.
            after = self.network.head.classify(self.network.represent(views))
            return cross_entropy(after[:split], batch.labels)

        return {
            **terms,
            "loss_pair": self.pair_loss(paired, similarity.detach()),
            "loss_side_network": self.look_ahead(trial, labelled_loss) if split else 0.0,
            "selected": selected.mean(),
            "similarity": similarity.mean(),
        }
