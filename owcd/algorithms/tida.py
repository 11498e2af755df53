"""TIDA: Discover and Align Taxonomic Context Priors (Wang et al., NeurIPS 2023)."""

import torch
from torch import Tensor, nn

from owcd.algorithms.base import Terms
from owcd.algorithms.predictor import Outputs
from owcd.algorithms.trssl import TRSSL, make_hard
from owcd.errors import OwcdError, check_choice
from owcd.models import HierarchicalHead, Network
from owcd.models.losses import build_loss
from owcd.registry import ASSIGNERS, MODELS
from owcd.structures import Batch, Config, Task


def _hierarchy(network: Network) -> HierarchicalHead:
    if not isinstance(network.head, HierarchicalHead):
        raise OwcdError("TIDA needs model.head to be a HierarchicalHead.")
    return network.head


@MODELS.register_module()
class TIDA(TRSSL):
    """TRSSL at several granularities, whose predictions are aligned with the target level's.

    Args:
        discovery_loss: The target level's loss, which is TRSSL's.
        taxonomy_loss: The discovery loss (TCD) of each other level.
        alignment_loss: TCA, for each other level.
        strong_view_loss: For each level, on an unmixed strong view.
        self_contrastive_loss, supervised_contrastive_loss: SimGCD's, for a ViT.
        aligned_levels: The levels that have an alignment loss: ``all``, as in Algorithm 1, or
            those that are ``coarse``, as in the authors' code.
        labelled_targets: Where labelled rows get their targets beyond the target level: from the
            ``assigner``, as in Algorithm 1, or from their logits' ``argmax``, as in the code.
    """

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        assigner: Config,
        discovery_loss: Config | None,
        taxonomy_loss: Config | None = None,
        alignment_loss: Config | None = None,
        strong_view_loss: Config | None = None,
        self_contrastive_loss: Config | None = None,
        supervised_contrastive_loss: Config | None = None,
        neck: Config | None = None,
        projector: Config | None = None,
        temperature: float = 0.1,
        max_temperature: float = 1.0,
        uncertainty_views: int = 10,
        hardening_threshold: float = 0.5,
        mixup_alpha: float = 0.75,
        ema_momentum: float = 0.999,
        aligned_levels: str = "all",
        labelled_targets: str = "assigner",
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            head=head,
            assigner=assigner,
            discovery_loss=discovery_loss,
            neck=neck,
            projector=projector,
            temperature=temperature,
            max_temperature=max_temperature,
            uncertainty_views=uncertainty_views,
            hardening_threshold=hardening_threshold,
            mixup_alpha=mixup_alpha,
            ema_momentum=ema_momentum,
        )
        check_choice("aligned_levels", aligned_levels, ("all", "coarse"))
        check_choice("labelled_targets", labelled_targets, ("assigner", "argmax"))
        self.aligned_levels, self.labelled_targets = aligned_levels, labelled_targets
        hierarchy = _hierarchy(self.network)
        # One assigner for each level, since a prior may keep an estimate of that level's shares.
        self.level_assigners = nn.ModuleDict()
        for level, size in enumerate(hierarchy.sizes):
            if level != hierarchy.target_level:
                self.level_assigners[str(level)] = self.build(ASSIGNERS, assigner, num_classes=size)
        self.taxonomy_loss = build_loss(taxonomy_loss)
        self.alignment_loss = build_loss(alignment_loss)
        self.strong_view_loss = build_loss(strong_view_loss)
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)
        self.discovers_taxonomy = taxonomy_loss is not None
        self.has_strong_view = strong_view_loss is not None
        self.contrasts = bool(self_contrastive_loss or supervised_contrastive_loss)

    def loss(self, batch: Batch) -> Terms:
        head, split = _hierarchy(self.network), len(batch.labels)
        views = self.stack_views(batch)
        targets = self._level_targets(batch, views)
        mixed = self.encode_mixed(batch, views)
        logits = [level / mixed.temperatures for level in head.level_logits(mixed.features)]
        class_targets = mixed.targets(targets[head.target_level])
        others = [int(level) for level in self.level_assigners]
        aligned = others if self.aligned_levels == "all" else range(head.target_level)
        return {
            "loss_discovery": self.discovery_loss(logits[head.target_level], class_targets),
            "loss_taxonomy": sum(
                self.taxonomy_loss(logits[level], mixed.targets(make_hard(targets[level])))
                for level in others
            ),
            "loss_alignment": sum(
                self.alignment_loss(logits[level] @ head.affinity(level), class_targets)
                for level in aligned
            ),
            **self._strong_view_terms(batch, views, [level[split:] for level in targets]),
        }

    @torch.no_grad()
    def _level_targets(self, batch: Batch, views: Tensor) -> list[Tensor]:
        """Return the stacked views' targets [Bl+2Bu,K_level] at every level."""
        head, split = _hierarchy(self.network), len(batch.labels)
        targets = []
        for level, logits in enumerate(head.level_logits(self.network(views))):
            if level == head.target_level:
                targets.append(self.class_targets(batch, logits[split:]))
                continue
            assign = self.level_assigners[str(level)]
            first, second = logits[split:].chunk(2)
            if self.labelled_targets == "argmax":
                with_labelled = torch.cat([make_hard(logits[:split]), assign(second)])
            else:
                # Labelled rows cover only the known classes, so they are balanced together with
                # the others: alone, they would be spread over the novel classes' clusters too.
                with_labelled = assign(torch.cat([logits[:split], second]))
            targets.append(torch.cat([with_labelled, assign(first)]))
        return targets

    def _strong_view_terms(self, batch: Batch, views: Tensor, targets: list[Tensor]) -> Terms:
        """``targets`` are both unlabelled views' [2Bu,K_level] at every level."""
        if not (self.has_strong_view or self.contrasts):
            return {}
        head, split, count = _hierarchy(self.network), len(batch.labels), len(batch.ids)
        first = 0 if self.contrasts else split
        strong_views = self.augmenter.strong(batch.inputs[first:], batch.ids[first:])
        pooled = self.network.pool(strong_views)
        features = self.network.embed(pooled)
        temperatures = self.temperatures[batch.ids[split:], None]
        terms: Terms = {
            # Cross-entropy is linear in its target, so the mean target gives the mean loss.
            "loss_strong_view": sum(
                self.strong_view_loss(
                    logits / temperatures, targets[level].unflatten(0, (2, -1)).mean(0)
                )
                for level, logits in enumerate(head.level_logits(features[split - first :]))
                if self.discovers_taxonomy or level == head.target_level
            )
        }
        if self.contrasts:
            weak = self.network.encode(views[:count]).projections
            strong = self.network.projection_of(pooled, features)
            terms["loss_self_contrastive"] = self.self_contrastive_loss(weak, strong)
            terms["loss_supervised_contrastive"] = self.supervised_contrastive_loss(
                weak[:split], strong[:split], batch.labels
            )
        return terms

    def describe(self, pooled: Tensor, features: Tensor) -> Outputs:
        """``levels`` [B,L] is each row's cluster at every level, coarse to fine."""
        logits = _hierarchy(self.averaged).level_logits(features)
        return {"levels": torch.stack([level.argmax(1) for level in logits], 1)}
