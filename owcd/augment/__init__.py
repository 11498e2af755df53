"""Batched augmentation, drawn for each sample, on whichever device the batch is.

A transform maps float images [B,C,H,W] in 0..1 to the same. None has a data-dependent shape, so
none makes a GPU wait for the host.
"""

from owcd.augment import colour, geometry, policies
from owcd.augment.augmenters import Augmenter, EmbeddingAugmenter, ImageAugmenter

__all__ = ["Augmenter", "EmbeddingAugmenter", "ImageAugmenter", "colour", "geometry", "policies"]
