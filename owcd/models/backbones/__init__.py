"""Our own backbones. mmpretrain's are named with a prefix: ``mmpretrain.ResNet_CIFAR``."""

from owcd.models.backbones.small import LinearAdapter, RawInputs, SmallCNN
from owcd.models.backbones.vit import ViT

__all__ = ["LinearAdapter", "RawInputs", "SmallCNN", "ViT"]
