"""Hyp-SimGCD: Hyperbolic Category Discovery (Liu, He and Han, CVPR 2025)."""

from owcd.algorithms.base import Terms
from owcd.algorithms.simgcd import SimGCD
from owcd.errors import OwcdError
from owcd.models import HyperbolicHead
from owcd.models.losses import build_loss
from owcd.registry import MODELS
from owcd.structures import Config, Step, Task


@MODELS.register_module()
class HypSimGCD(SimGCD):
    """SimGCD in the Poincaré ball. Over the run, its contrast moves from angles to distances.

    Args:
        self_contrastive_loss, supervised_contrastive_loss: On the cosines of the ball's points.
        self_distance_loss, supervised_distance_loss: On their distances.
    """

    needs_cosine_head = False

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
        self_distance_loss: Config | None,
        supervised_distance_loss: Config | None,
        neck: Config | None = None,
        teacher_ramp_epochs: int = 30,
    ) -> None:
        super().__init__(
            task,
            augmenter,
            backbone,
            head=head,
            supervised_loss=supervised_loss,
            distillation_loss=distillation_loss,
            entropy_loss=entropy_loss,
            self_contrastive_loss=self_contrastive_loss,
            supervised_contrastive_loss=supervised_contrastive_loss,
            neck=neck,
            teacher_ramp_epochs=teacher_ramp_epochs,
        )
        if not isinstance(self.network.head, HyperbolicHead):
            raise OwcdError("HypSimGCD needs model.head to be a HyperbolicHead.")
        self.self_distance_loss = build_loss(self_distance_loss)
        self.supervised_distance_loss = build_loss(supervised_distance_loss)

    def contrast(self, step: Step) -> Terms:
        head, split = self.network.head, len(step.labels)
        assert isinstance(head, HyperbolicHead)
        first, second = head.points(step.represented).chunk(2)
        by_distance = {
            "loss_self_distance": self.self_distance_loss(first, second, None, head.curvature),
            "loss_supervised_distance": self.supervised_distance_loss(
                first[:split], second[:split], step.labels, head.curvature
            ),
        }
        # A point has its feature's direction, so the angles are those of SimGCD.
        by_angle = super().contrast(step)
        share = self.clock.weight(-1, self.clock.max_epochs)
        return {
            **{name: (1 - share) * term for name, term in by_angle.items()},
            **{name: share * term for name, term in by_distance.items()},
        }
