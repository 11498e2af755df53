"""What all figures share: their style, their colours, and how they are saved."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from owcd.fileio.atomic import atomic_write
from owcd.fileio.tables import write_csv

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a class called "$5 or $10" stays text
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": 9,
    "axes.titlesize": 10,
    "figure.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "grid.alpha": 0.3,
}
DOTS_PER_INCH = 150
KNOWN_COLOUR, NOVEL_COLOUR, WRONG_COLOUR = "#0072b2", "#e69f00", "#c8c8c8"
# Past this many names along an axis, only every second, third, ... is printed.
MAX_NAMES = 250


class Plot(NamedTuple):
    """A figure, and the numbers that it shows."""

    name: str
    figure: Figure
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def save(self, folder: Path) -> Path:
        """Write the PNG, the PDF and the CSV, and return the first's path."""
        for suffix in ("png", "pdf"):
            with atomic_write(folder / f"{self.name}.{suffix}") as stream:
                self.figure.savefig(stream, format=suffix, dpi=DOTS_PER_INCH)
            self.figure.set_layout_engine("none")  # laying out 400 names once is slow enough
        write_csv(folder / f"{self.name}.csv", self.header, self.rows)
        return folder / f"{self.name}.png"


def new_figure(title: str, width: float, height: float) -> Figure:
    """Sizes are in inches. pyplot is not used, so no screen is needed and no figure leaks."""
    figure = Figure(figsize=(width, height), layout="constrained")
    # matplotlib's own wrapping reads dollar signs as maths, whatever the style says.
    figure.suptitle("\n".join(textwrap.fill(line, int(12 * width)) for line in title.split("\n")))
    return figure


def panels(title: str, count: int, extra_height: float = 0) -> tuple[Figure, list[Axes]]:
    """Return a figure of ``count`` gridded panels."""
    columns = count if count <= 4 else 3
    rows = math.ceil(count / columns)
    figure = new_figure(title, max(3.5 * columns, 6), 2.7 * rows + 0.4 + extra_height)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for each in axes:
        each.grid(True)
    return figure, axes


def colours(count: int) -> np.ndarray:
    """Return RGBA colours [count,4] in which neighbours differ clearly."""
    if count <= 10:
        return colormaps["tab10"](np.arange(count))
    if count <= 20:
        return colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count])
    golden_steps = np.arange(count) * (math.sqrt(5) - 1) / 2 % 1
    return colormaps["turbo"](0.03 + 0.94 * golden_steps)


def shorten(text: str, length: int = 28) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def axis_length(count: int, least: float) -> float:
    """Return the inches that an axis needs for ``count`` names."""
    return max(least, 0.095 * min(count, MAX_NAMES))


def name_ticks(axis: Axis, names: Sequence[str]) -> None:
    """Put ``names`` at 0, 1, ... along an axis whose length `axis_length` gave."""
    step = math.ceil(len(names) / MAX_NAMES)
    labels = [shorten(name) for name in names[::step]]
    upright = axis.axis_name == "y" or sum(map(len, labels)) < 40  # type: ignore[attr-defined]
    axis.set_ticks(range(0, len(names), step), labels, rotation=0 if upright else 90)
    axis.set_tick_params(labelsize=9 if len(names) <= 30 else 6, length=2)
