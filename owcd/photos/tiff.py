"""Read the TIFFs of satellites, drones and microscopes, which Pillow refuses or gets wrong."""

import logging
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from owcd.photos.deep_pixels import to_eight_bits

#: Of one page, unpacked, with all its bands.
MAX_TIFF_BYTES = 2_000_000_000
_SIGNATURES = (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")
_PLAIN_BANDS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
# What programs put where there is no value, without always saying so in a tag.
_USUAL_NO_DATA = (-999, -9999, -32767, -32768, -99999, -999999, -(2**31))
_HUGE = 1e30
_PAGES_LOOKED_AT = 32  # which is more than any pyramid of smaller copies has

# It logs odd metadata, which does not harm the pixels.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class Tiff:
    """The first full-size page of a TIFF file."""

    def __init__(self, stream: IO[bytes]) -> None:
        file = tifffile.TiffFile(stream, _multifile=False)
        pages: list[Any] = list(islice(file.pages, _PAGES_LOOKED_AT))
        full = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
        self._page, self._is_first = full[0], full[0] is pages[0]
        self.size: tuple[int, int] = self._page.imagewidth, self._page.imagelength
        self.orientation = int(self._page.tags.valueof("Orientation", 1))
        self.num_bytes: int = self._page.nbytes
        self.has_further_pages = len(full) > 1 or self._page.imagedepth > 1
        ends = map(sum, zip(self._page.dataoffsets, self._page.databytecounts, strict=False))
        self.is_cut_short = max(ends, default=0) > file.filehandle.size

    @property
    def is_ordinary(self) -> bool:
        """Whether it is a picture that Pillow reads rightly."""
        page = self._page
        if page.photometric not in _PLAIN_BANDS or page.bitspersample < 8:
            return True
        colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
        has_sure_alpha = page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,) and colours == 3
        is_deep = page.bitspersample > 8
        return bool(
            self._is_first
            and page.sampleformat == tifffile.SAMPLEFORMAT.UINT
            and page.bitspersample in (8, 16)
            and page.samplesperpixel == colours + has_sure_alpha
            and not (is_deep and ("GDAL_NODATA" in page.tags or page.shaped[0] > 1))
        )

    @property
    def has_further_bands(self) -> bool:
        """Whether there are more than fit into a picture. One that says it is alpha may be so."""
        count = self._page.samplesperpixel - self._has_alpha_tag
        return self._page.photometric in _PLAIN_BANDS and count not in (1, 3)

    def read(self) -> Image.Image:
        """Return the first three bands, or else the first, as stored. It may have alpha."""
        page = self._page
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # [planes,H,W,bands in each]
        bands = np.moveaxis(planes, 0, 2).reshape(*planes.shape[1:3], -1)
        alpha = _alpha(bands[..., -1], page.bitspersample) if self._has_alpha_tag else None
        shown = bands[..., :3] if bands.shape[2] >= 3 else bands[..., 0]
        shown = np.abs(shown) if shown.dtype.kind == "c" else shown
        if shown.dtype == np.uint8:
            image = Image.fromarray(shown).convert("RGB")
        else:
            image = to_eight_bits(shown, self._missing(shown))
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            image = image.point(lambda value: 255 - value)
        if alpha is not None:
            image.putalpha(Image.fromarray(alpha))
        return image

    @property
    def _has_alpha_tag(self) -> bool:
        return self._page.extrasamples[-1:] in (
            (EXTRASAMPLE.ASSOCALPHA,),
            (EXTRASAMPLE.UNASSALPHA,),
        )

    def _missing(self, values: np.ndarray) -> np.ndarray:
        missing = np.isin(values, _USUAL_NO_DATA)
        # In a picture whose values lie around such a number, it is a value like any other.
        if missing.any() and (values < values[missing].min()).any():
            missing[:] = False
        if values.dtype.kind == "f":
            missing |= np.abs(values) > np.float64(_HUGE)
            missing |= np.isnan(values) & ("GDAL_NODATA" in self._page.tags)
        with suppress(ValueError), np.errstate(over="ignore"):
            missing |= values == float(str(self._page.tags.valueof("GDAL_NODATA")).strip("\0"))
        return missing


def open_tiff(stream: IO[bytes]) -> Tiff | None:
    """Return None for any other file, and for one whose header is left to Pillow to judge."""
    try:
        return Tiff(stream) if stream.read(4) in _SIGNATURES and not stream.seek(0) else None
    except Exception:  # The library raises all kinds of errors for a damaged header.
        return None
    finally:
        stream.seek(0)


def _alpha(band: np.ndarray, bits: int) -> np.ndarray | None:
    """Return ``band [H,W]`` as uint8, or None if it is a measurement that is tagged as alpha.

    Most of what can be seen in a real picture is quite opaque. An infrared band seldom is.
    """
    tops = (1, 255) if band.dtype.kind == "f" else (255, 2**bits - 1)
    top = next((each for each in tops if band.max() == each), None)
    if top is None or 2 * np.count_nonzero(band == top) < np.count_nonzero(band):
        return None
    return (band.clip(0) * (255 / top)).round().astype(np.uint8)
