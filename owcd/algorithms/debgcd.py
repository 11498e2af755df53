"""DebGCD: Debiased Learning with Distribution Guidance for GCD (Liu and Han, ICLR 2025)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from owcd.algorithms.base import ExtraLoss
from owcd.algorithms.simgcd import SimGCD
from owcd.models import LearnableHead
from owcd.models.necks import DINOProjector
from owcd.ops.pooling import weighted_mean
from owcd.registry import EXTRA_LOSSES, MODELS
from owcd.structures import Step

TEMPERATURE = 0.1
TINY = 1e-8  # inside the logarithms


@MODELS.register_module()
class DebGCD(SimGCD):
    """SimGCD with two more heads, which only shape the features."""

    own_extra_losses = dict(debiasing=dict(type="DebiasingLoss"))


@EXTRA_LOSSES.register_module()
class DebiasingLoss(ExtraLoss):
    """A second classifier learns hard pseudo-labels, as far as a detector is sure of their side.

    Args:
        threshold: The least probability of a pseudo-label.
        detector_widths: Of the MLP before the detector's one-against-all classifiers.
    """

    def __init__(
        self,
        in_features: int,
        width: int,
        num_classes: int,
        num_known: int,
        threshold: float = 0.7,
        classifier_weight: float = 1.0,
        detector_weight: float = 0.01,
        detector_widths: Sequence[int] = (2048, 2048, 2048, 2048, 256),
    ) -> None:
        super().__init__()
        self.threshold = threshold
        self.classifier_weight, self.detector_weight = classifier_weight, detector_weight
        self.classifier = LearnableHead(width, num_classes)
        self.detector_neck = DINOProjector(in_features, detector_widths)
        self.detector = LearnableHead(detector_widths[-1], 2 * max(num_known, 1))
        # As long as a new linear layer's rows, since their length sets how quickly they turn.
        with torch.no_grad():
            self.classifier.weight.div_(3**0.5)
            self.detector.weight.div_(3**0.5)

    def forward(self, step: Step) -> Tensor:
        cosines = self.detector(self.detector_neck(step.pooled)).unflatten(1, (2, -1))
        verdicts = (cosines / TEMPERATURE).softmax(1)  # [2B,2,K_known]: outside, inside each class
        certainty = (2 * step.unlabelled(verdicts)[:, 1].detach().amax(1) - 1).abs()
        detector = self.detector_weight * self.detector_loss(step, verdicts)
        return detector + self.classifier_weight * self.classifier_loss(step, certainty)

    def detector_loss(self, step: Step, verdicts: Tensor) -> Tensor:
        """A labelled view lies inside its class and outside the likeliest other one."""
        outside, inside = (-(step.labelled(verdicts) + TINY).log()).unbind(1)
        own = one_hot(step.labels.repeat(2), verdicts.shape[2])
        labelled = weighted_mean((inside * own).sum(1) + (outside * (1 - own)).amax(1))

        unlabelled = step.unlabelled(verdicts)
        entropy = weighted_mean(-(unlabelled * (unlabelled + TINY).log()).sum(1).mean(1))
        first, second = unlabelled.chunk(2)
        return labelled + 0.1 * entropy + weighted_mean((first - second).square().sum((1, 2)))

    def classifier_loss(self, step: Step, certainty: Tensor) -> Tensor:
        """``certainty`` [2Bu] is the detector's, on whether a view is of a known class."""
        logits = self.classifier(step.features) / TEMPERATURE
        labelled = cross_entropy(step.labelled(logits), step.labels.repeat(2), reduction="none")
        confidence, guess = (step.unlabelled(step.logits.detach()) / TEMPERATURE).softmax(1).max(1)
        unlabelled = cross_entropy(step.unlabelled(logits), guess, reduction="none")
        weights = certainty * (confidence >= self.threshold)
        return (weighted_mean(labelled) + weighted_mean(weights * unlabelled)) / 2
