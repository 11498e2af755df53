"""Choose between the whole photo and its subject, from a sample. It needs no labels."""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from owcd.encoders.cache import open_cache
from owcd.encoders.names import FINDER, FINDER_SIZE, PRESETS, SUBJECT, download_encoder
from owcd.errors import OwcdError
from owcd.fileio.hub import cache_folder
from owcd.photos.images import UnreadableImage, read_geometry, read_image
from owcd.photos.regions import split_box
from owcd.photos.scan import is_video
from owcd.photos.scenes import show_fixed_scenes

PHOTOS_SAMPLED = 24
#: The share of the frame below which the median subject is a small one.
SMALL = 0.14


class Choice(NamedTuple):
    frame: str
    reason: str

    def __str__(self) -> str:
        seen = "each photo's subject" if self.frame == SUBJECT else "the whole photo"
        return f"The encoder sees {seen} (--frame {self.frame}), since {self.reason}."


def choose_frame(
    files: Sequence[Path],
    encoder: str,
    cache_dir: Path | None = None,
    say: Callable[[str], None] = lambda text: None,
) -> Choice:
    """The cheap signs come first, so that most photos of single things never meet the finder."""
    choice = choose_by_cheap_signs(files, encoder)
    if choice and choice.frame != SUBJECT:
        return choice
    try:
        download_encoder(FINDER, say)
    except OwcdError:
        return Choice("whole", f"{FINDER}, which finds subjects, cannot be fetched")
    return choice or _choose_by_attention(files, Path(cache_dir or cache_folder()))


def choose_by_cheap_signs(files: Sequence[Path], encoder: str) -> Choice | None:
    """Return None if only the finder can tell. This needs no torch."""
    if any(split_box(file)[1] for file in files):
        return Choice("whole", "the boxes are the subjects")
    sizes = _sample_sizes(files).values()
    if not sizes or median(width for width, _ in sizes) <= PRESETS["default"]:
        return Choice("whole", "the photos are small")
    shape = median(width / height for width, height in sizes)
    if shape >= 1 and show_fixed_scenes([file for file in files if not is_video(file)]):
        return Choice(SUBJECT, "the photos come from fixed cameras")
    if shape < 1.2:
        return Choice("whole", "the photos are no wide scenes")
    if Path(encoder).exists():  # his computer may well be without a network
        return Choice("whole", "the encoder is your own")
    return None


def _choose_by_attention(files: Sequence[Path], cache_dir: Path) -> Choice:
    from owcd.encoders.subject import Finder, attended_share

    with open_cache(cache_dir) as cache:
        finder = Finder("float32", cache, cache_dir)  # too few photos to repay an export
    shares = []
    for file in _sample_sizes(files):
        with suppress(UnreadableImage):
            shares.append(attended_share(finder.look_at(read_image(file, FINDER_SIZE[0]))))
    share = median(shares or [1])
    return Choice(
        frame=SUBJECT if share < SMALL else "whole",
        reason=f"a typical subject fills {share:.0%} of the frame",
    )


def _sample_sizes(files: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    """Return the upright width and height of a few readable ``files``, always of the same ones."""
    sizes = {}
    for file in random.Random(0).sample(files, min(len(files), PHOTOS_SAMPLED)):
        with suppress(UnreadableImage):
            size, turn = read_geometry(file)
            sizes[file] = size[::-1] if turn >= 5 else size
    return sizes
