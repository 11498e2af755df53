"""SimGCD: Parametric Classification for Generalized Category Discovery (Wen et al., ICCV 2023)."""

from owcd.algorithms.base import Algorithm, Terms
from owcd.models.losses import build_loss
from owcd.registry import MODELS
from owcd.structures import Batch, Config, Step, Task


@MODELS.register_module()
class SimGCD(Algorithm):
    """GCD's contrastive losses, and a cosine classifier trained by self-distillation."""

    smoke_settings = dict(teacher_ramp_epochs=1)

    def __init__(
        self,
        task: Task,
        augmenter: Config,
        backbone: Config,
        head: Config,
        supervised_loss: Config | None,
        distillation_loss: Config | None,
        entropy_loss: Config | None,
        self_contrastive_loss: Config | None,
        supervised_contrastive_loss: Config | None,
        neck: Config | None = None,
        projector: Config | None = None,
        teacher_ramp_epochs: int = 30,
    ) -> None:
        super().__init__(task, augmenter, backbone, neck, head, projector)
        self.supervised_loss = build_loss(supervised_loss)
        self.distillation_loss = build_loss(distillation_loss)
        self.entropy_loss = build_loss(entropy_loss)
        self.self_contrastive_loss = build_loss(self_contrastive_loss)
        self.supervised_contrastive_loss = build_loss(supervised_contrastive_loss)
        self.teacher_ramp_epochs = teacher_ramp_epochs

    def loss(self, batch: Batch) -> Terms:
        step = self.encode_step(batch)
        first, second = step.logits.chunk(2)
        self.record_pseudo_labels(batch, first[len(batch.labels) :].argmax(1))
        labelled = step.labelled(step.logits)
        ramp = self.clock.weight(0, self.teacher_ramp_epochs)
        return {
            "loss_supervised": self.supervised_loss(labelled, batch.labels.repeat(2)),
            "loss_distillation": self.distillation_loss(first, second, ramp),
            "loss_entropy": self.entropy_loss(step.logits),
            **self.contrast(step),
            **self.extra_terms(step),
        }

    def contrast(self, step: Step) -> Terms:
        split = len(step.labels)
        first, second = self.network.projection_of(step.pooled, step.features).chunk(2)
        return {
            "loss_self_contrastive": self.self_contrastive_loss(first, second),
            "loss_supervised_contrastive": self.supervised_contrastive_loss(
                first[:split], second[:split], step.labels
            ),
        }
