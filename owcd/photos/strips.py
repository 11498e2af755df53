"""Find the strips in which a trail camera prints the time, the temperature and its maker."""

import numpy as np
from PIL import Image

_TALLEST = 0.11  # of the frame
_FLAT = 8  # grey levels, within which a strip's ground stays


def picture_rows(image: Image.Image) -> tuple[int, int]:
    """Return the first row below a strip at the top, and the first of one at the bottom."""
    columns = image.resize((min(image.width, 400), image.height), Image.Resampling.NEAREST)
    levels = np.asarray(columns.convert("L"), np.int16)
    reach = round(_TALLEST * image.height)
    return _height(levels[:reach]), image.height - _height(levels[::-1][:reach])


def _height(rows: np.ndarray) -> int:
    """A strip is print on a black or white ground. ``rows [R,W]`` begin at the frame's edge."""
    if len(rows) < 4:
        return 0
    ground = np.median(rows[:2])
    if 40 < ground < 215:
        return 0
    differences = np.abs(rows - ground)
    is_printed = (differences > 80).mean(axis=1) > 0.01
    # Small print smears the ground between its letters.
    is_strip = (differences <= np.where(is_printed, 4 * _FLAT, _FLAT)[:, None]).mean(axis=1) > 0.5
    if not is_strip.all():
        return int(is_strip.argmin())
    # A black sky goes on where the strip ends, and so the print has to tell.
    return int(np.flatnonzero(is_printed).max(initial=-1)) + 1
