"""Shrink a config to a few small steps of every phase."""

import copy

from owcd.registry import MODELS, resolve
from owcd.structures import Config

# Three epochs reach a warm-up, the start of a ramp and its end.
EPOCHS, STEPS_PER_EPOCH, BATCH_SIZE = 3, 2, 12
IMAGES = 120


def shrink(cfg: Config) -> Config:
    cfg = copy.deepcopy(cfg)
    cfg["model"].update(getattr(resolve(MODELS, cfg["model"].get("type")), "smoke_settings", {}))
    cfg["train_cfg"].update(max_epochs=EPOCHS, val_interval=EPOCHS)
    cfg["train_dataloader"].update(batch_size=BATCH_SIZE, steps_per_epoch=STEPS_PER_EPOCH)
    return cfg


def images_per_class(num_classes: int) -> int:
    """Two at least, so that a known class has a labelled and an unlabelled image."""
    return max(2, IMAGES // max(num_classes, 1))
