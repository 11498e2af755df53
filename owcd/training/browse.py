"""Show what a config's method is given: its training images and their views."""

import numpy as np
import torch

from owcd.augment import ImageAugmenter
from owcd.engine.build import build_split
from owcd.errors import OwcdError
from owcd.registry import TRANSFORMS
from owcd.structures import Config, Task

VIEWS_OF_EACH_KIND = 3


def sample_views(cfg: Config, count: int) -> tuple[list[str], list[tuple[str, np.ndarray]]]:
    """Return the labels of ``count`` rows, half of them unlabelled, and their views [N,H,W,C].

    Unlabelled rows are not named, as in training. Pixels lie between 0 and 1.
    """
    split = build_split(cfg)
    data, task = split.data, Task.of(split.data, len(split.class_names))
    augmenter = TRANSFORMS.build(cfg["model"].get("augmenter"), default_args=dict(task=task))
    if not isinstance(augmenter, ImageAugmenter):
        raise OwcdError(f"{cfg['name']} trains on stored features, so there are no images to show.")
    labels = data.labels[: (count + 1) // 2].tolist()
    unlabelled = torch.arange(len(data.labels), len(data.inputs))[: count - len(labels)]
    rows = torch.cat([torch.arange(len(labels)), unlabelled])
    images, source = data.inputs[rows], augmenter.source(data.inputs)[rows]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(cfg["randomness"]["seed"])
        views = [("scored as", augmenter.plain(images))]
        for name, view in (("weak", augmenter.weak), ("strong", augmenter.strong)):
            views += [(name, view(source, rows)) for _ in range(VIEWS_OF_EACH_KIND)]
    names = [split.class_names[label] for label in labels] + ["(unlabelled)"] * len(unlabelled)
    return names, [
        (name, (view * augmenter.std + augmenter.mean).clamp(0, 1).movedim(1, -1).numpy())
        for name, view in views
    ]
