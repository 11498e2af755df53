"""Compare the frames of a fixed camera with each other, whatever their exposure."""

import random
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from owcd.photos.images import UnreadableImage, read_image
from owcd.photos.strips import picture_rows

#: A frame is compared with those that lie so many before and after it.
NEAR, FAR = (1, 2, 3, 4, 7), (12, 20, 30, 44, 64, 96)
_SIZE = (128, 96)
_FRAMES_TRIED = 16
_LEAST_CORRELATION = 0.5
# Differences are in the logarithm of the brightness. These two count as a change of 1.
_FAINT, _GLARING = 0.016, 0.2
_MOST_NOISE = 0.02
_SAME_LIGHT = 1.6  # times the usual difference to the most similar frames


def read_scene(path: Path) -> np.ndarray | None:
    """Return a frame's detail ``[48,64]``, or None if it is too small or cannot be read."""
    from scipy import ndimage

    with suppress(UnreadableImage):
        image = read_image(path, _SIZE[0]).convert("L")
        if min(image.size) >= _SIZE[1]:
            small = np.asarray(image.resize(_SIZE, Image.Resampling.BOX), np.float32)
            # The strips' print always changes, so a mirror image of the picture takes their place.
            top, bottom = (row * _SIZE[1] / image.height for row in picture_rows(image))
            above, below = max(int(top) + 1, 4), max(_SIZE[1] - int(bottom) + 1, 4)
            picture = np.pad(small[above:-below], ((above, below), (0, 0)), "reflect")
            levels = np.log(picture + 20)  # the 20 drowns the sensor's noise in the dark
            detail = ndimage.gaussian_filter(levels, 1) - ndimage.uniform_filter(levels, 25)
            return detail[::2, ::2].copy()
    return None


def measure_change(
    scene: np.ndarray, near: Sequence[np.ndarray], far: Sequence[np.ndarray]
) -> float:
    """Return how much the most changed spot has changed. Below 1, the frame seems to be empty."""
    if len(far) < 2:
        return np.inf
    differences = _windows(np.abs(np.array([*near, *far]) - scene))  # [frames, windows]
    # Each spot may match two frames of its own, since leaves move and the light varies.
    passing = np.sort(differences, axis=0)[1]
    # An animal that stands still matches the next frames too, so the far ones have their own say.
    usual, distant = np.median(differences, axis=1), differences[len(near) :]
    alike = np.sort(distant[usual[len(near) :] <= _SAME_LIGHT * np.sort(usual)[1]], axis=0)
    lasting = alike[(len(alike) - 1) // 2] if len(alike) >= 3 else passing
    faint = max(each.max() - 1.5 * min(np.median(each), _MOST_NOISE) for each in (passing, lasting))
    return float(max(faint / _FAINT, np.sort(distant, axis=0)[1].max() / _GLARING))


def show_fixed_scenes(files: Sequence[Path]) -> bool:
    """Tell whether many ``files`` have their whole ground in common with others of their folder.

    A plain backdrop has no detail to agree in, and a burst by hand is shorter than the distance.
    """
    rows = random.Random(0).sample(range(len(files)), min(len(files), _FRAMES_TRIED))

    def is_fixed(row: int) -> bool:
        others = [at for at in (row + 24, row - 24, row + 44) if 0 <= at < len(files)]
        others = [at for at in others if files[at].parent == files[row].parent]
        scene = read_scene(files[row]) if others else None
        return scene is not None and any(
            _correlation(scene, read_scene(files[at])) > _LEAST_CORRELATION for at in others
        )

    return 4 * sum(map(is_fixed, rows)) >= max(len(rows), 1)


def _correlation(scene: np.ndarray, other: np.ndarray | None) -> float:
    """That of a typical window, each less its mean, so that a vignette or a slope counts little."""
    if other is None:
        return 0
    first, second = (
        each.reshape(6, 8, 8, 8) - each.reshape(6, 8, 8, 8).mean(axis=(1, 3), keepdims=True)
        for each in (scene, other)
    )
    shared, *own = (each.mean(axis=(1, 3)) for each in (first * second, first**2, second**2))
    return float(np.median(shared / (np.sqrt(own[0] * own[1]) + 1e-4)))


def _windows(values: np.ndarray) -> np.ndarray:
    """Return the means of overlapping squares of 4 by 4 values: ``[F,H,W] -> [F,windows]``."""
    rows = values[:, ::2] + values[:, 1::2]
    cells = rows[:, :, ::2] + rows[:, :, 1::2]
    pairs = cells[:, 1:] + cells[:, :-1]
    return (pairs[:, :, 1:] + pairs[:, :, :-1]).reshape(len(values), -1) / 16
