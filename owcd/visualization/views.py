"""A sheet of training images and their augmented views."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context

from owcd.fileio.atomic import atomic_write
from owcd.visualization.canvas import DOTS_PER_INCH, STYLE, new_figure, shorten


def draw_views(names: Sequence[str], views: Sequence[tuple[str, np.ndarray]], path: Path) -> None:
    """Draw a row for each of ``names``, and a column for each titled view [N,H,W,C]."""
    with rc_context(STYLE):
        figure = new_figure("Training images", 1.6 + 0.9 * len(views), 0.6 + 0.9 * len(names))
        grid = figure.subplots(len(names), len(views), squeeze=False)
        for column, (title, images) in enumerate(views):
            grid[0, column].set_title(title)
            for axes, image in zip(grid[:, column], images, strict=True):
                axes.imshow(image, cmap="gray", vmin=0, vmax=1)
                axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, name in zip(grid[:, 0], names, strict=True):
            axes.set_ylabel(shorten(name, 20), rotation=0, ha="right", va="center")
        with atomic_write(path) as stream:
            figure.savefig(stream, format="png", dpi=DOTS_PER_INCH)
