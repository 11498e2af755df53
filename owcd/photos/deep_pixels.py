"""Turn pixels of any depth, or measurements, into an ordinary picture."""

import numpy as np
from PIL import Image


def to_eight_bits(pixels: np.ndarray, missing: np.ndarray | None = None) -> Image.Image:
    """Scale ``[H,W]`` or ``[H,W,3]`` by the bit depth that they use, which files seldom state.

    Values that are ``missing``, or not finite, take no part in that and come out as the lowest.
    """
    # A double's last digits may be all that varies, as in a time or a height above the sea.
    values: np.ndarray = pixels.astype(np.float64 if pixels.dtype.itemsize > 4 else np.float32)
    valid = np.isfinite(values) if missing is None else np.isfinite(values) & ~missing
    if not valid.all():
        values[~valid] = values[valid].min() if valid.any() else 0
    low, high = float(values.min()), float(values.max())
    is_float = pixels.dtype.kind == "f"
    depths = (1, 8, 10, 12, 14, 16) if is_float else (8, 10, 12, 14, 16)
    black, white = 0.0, next((2.0**bits - 1 for bits in depths if high < 2**bits), high)
    white = max(white, high)
    # Thermal and depth images fill a narrow band, or are signed, and maps have holes:
    # spread what they use.
    is_narrow = (white > 255 or is_float) and high - low < white / 8
    if high > low and (low < 0 or is_narrow or (missing is not None and missing.any())):
        black, white = low, high
    scaled = np.clip((values - black) * (255 / (white - black)), 0, 255)
    return Image.fromarray(scaled.round().astype(np.uint8)).convert("RGB")
