"""Draw a small, made-up survey, for someone who wants to try owcd and has no photos at hand."""

import colorsys
import io
import random
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFilter

from owcd.fileio.atomic import write_bytes
from owcd.fileio.tables import write_csv

LABELLED_KINDS = ("butterfly", "fish", "flower")
LABELS_EACH = 8
_SITES = {"beach": (205, 190, 150), "meadow": (150, 175, 130), "pond": (140, 170, 190)}
_COLUMNS = (
    "site",
    "start",
    "end",
    "outage_from",
    "outage_to",
    "latitude",
    "longitude",
    "utc_offset",
)
_DEPLOYMENTS = [
    ("beach", "2026-06-01", "2026-06-28", "", "", 54.47, 12.5, 2),
    ("meadow", "2026-06-01", "2026-06-28", "", "", 54.45, 12.54, 2),
    ("pond", "2026-06-01", "2026-06-28", "2026-06-15", "2026-06-28", 54.44, 12.52, 2),
]
_SIDE = 224
_TURN = np.linspace(0, 2 * np.pi, 200)

Outline = np.ndarray  # complex points within about 1 of the origin
Shot = tuple[str, str, datetime, str]  # the kind, the site, the time and the path
Layers = list[tuple[Outline, float]]  # each with its lightness


def _oval(centre: complex, width: float, height: float, angle: float = 0) -> Outline:
    return centre + (width * np.cos(_TURN) + 1j * height * np.sin(_TURN)) * np.exp(1j * angle)


def _butterfly() -> Layers:
    layers = []
    for side in (-1, 1):
        layers += [(_oval(side * 0.4 + 0.4j, 0.42, 0.27, side * 0.8), 0.4)]
        layers += [(_oval(side * 0.5 - 0.25j, 0.58, 0.34, -side * 0.6), 0.55)]
        layers += [(_oval(side * 0.65 - 0.35j, 0.12, 0.12), 0.9)]
        layers += [(_oval(side * 0.1 - 0.65j, 0.01, 0.22, side * 0.4), 0.1)]
    return [*layers, (_oval(0, 0.07, 0.52), 0.12)]


def _fish() -> Layers:
    tail, fin = (
        np.array([-0.4, -1 - 0.42j, -0.85, -1 + 0.42j]),
        np.array([-0.2, -0.25 - 0.62j, 0.6]),
    )
    eye = [(_oval(0.58 - 0.08j, 0.09, 0.09), 0.95), (_oval(0.6 - 0.08j, 0.04, 0.04), 0.05)]
    return [(tail, 0.35), (fin, 0.35), (_oval(0.15, 0.75, 0.38), 0.55), *eye]


def _flower() -> Layers:
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    petals = [(_oval(0.58 * np.exp(1j * angle), 0.4, 0.13, angle), 0.75) for angle in angles]
    return [*petals, (_oval(0, 0.26, 0.26), 0.25)]


def _starfish() -> Layers:
    corners = np.exp(1j * np.pi * np.arange(10) / 5) * np.tile([1, 0.36], 5)
    spots = [_oval(tip * share, 0.04, 0.04) for tip in corners[::2] for share in (0.2, 0.4, 0.6)]
    return [(corners, 0.5), *((spot, 0.85) for spot in spots)]


def _mushroom() -> Layers:
    cap = _oval(0, 0.9, 0.75)[len(_TURN) // 2 :]
    spots = [_oval(place, 0.11, 0.08) for place in (-0.5 - 0.22j, -0.52j, 0.45 - 0.28j, -0.18j)]
    return [(_oval(0.3j, 0.22, 0.6), 0.88), (cap, 0.42), *((spot, 0.95) for spot in spots)]


def _snail() -> Layers:
    body = [_oval(0.5j, 0.95, 0.16), _oval(0.75 + 0.25j, 0.17, 0.32)]
    body += [_oval(0.75 + side * 0.1 - 0.2j, 0.02, 0.22, side * 0.35) for side in (-1, 1)]
    whorls = [
        _oval(-0.15 + 0.05 * 1j**turn, size, size)
        for turn, size in enumerate((0.58, 0.42, 0.27, 0.12))
    ]
    return [*((part, 0.7) for part in body), *((whorl, 0.45) for whorl in whorls)]


# How to draw each kind, and its number of photos.
KINDS: dict[str, tuple[Callable[[], Layers], int]] = {
    "butterfly": (_butterfly, 48),
    "fish": (_fish, 42),
    "flower": (_flower, 36),
    "mushroom": (_mushroom, 42),
    "snail": (_snail, 33),
    "starfish": (_starfish, 39),
}


def write_survey(folder: Path, as_cards: bool = False) -> None:
    """Write ``photos``, a sheet that labels a few, and one with the right answer for each.

    ``as_cards``, they are a month of camera traps' memory cards, with a sheet of deployments.
    """
    draw = random.Random(0)
    kinds = [kind for kind, (_, count) in KINDS.items() for _ in range(count)]
    draw.shuffle(kinds)
    truth = {}
    shots = _on_cards(kinds, draw) if as_cards else _in_folders(kinds, draw)
    for kind, site, moment, path in shots:
        exif, stream = Image.Exif(), io.BytesIO()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"{moment:%Y:%m:%d %H:%M:%S}"
        )
        _picture(kind, site, draw).save(stream, "JPEG", quality=88, exif=exif)
        truth[path] = kind
        write_bytes(folder / "photos" / path, stream.getvalue())
    labels = [
        row
        for kind in LABELLED_KINDS
        for row in [each for each in truth.items() if each[1] == kind][:LABELS_EACH]
    ]
    if as_cards:
        write_csv(folder / "deployments.csv", _COLUMNS, _DEPLOYMENTS)
    write_csv(folder / "answers.csv", ("file", "species"), sorted(truth.items()))
    write_csv(folder / "labels.csv", ("file", "species"), sorted(labels))


def _in_folders(kinds: list[str], draw: random.Random) -> Iterator[Shot]:
    moment = datetime(2026, 6, 1, 6)
    for number, kind in enumerate(kinds, 1):
        site = draw.choice(list(_SITES))
        moment += timedelta(minutes=draw.choice([2, 5, 8, 40]))
        yield kind, site, moment, f"{site}/IMG_{number:04}.jpg"


def _on_cards(kinds: list[str], draw: random.Random) -> Iterator[Shot]:
    """Each visit gives three frames. Each kind has its hour, and avoids one of the sites."""
    visits = []
    for kind in sorted(kinds)[::3]:
        place = list(KINDS).index(kind)
        site = draw.choice([each for at, each in enumerate(_SITES) if at != place % 3])
        day = draw.randrange(2, 14 if site == "pond" else 28)
        hours = draw.gauss(4 * place, 2) % 24
        visits.append((site, datetime(2026, 6, day) + timedelta(hours=hours), kind))
    for number, (site, moment, kind) in enumerate(sorted(visits * 3), 1):
        card = f"{site}/visit {1 + moment.day // 15}/DCIM/100MEDIA"
        yield kind, site, moment + timedelta(seconds=10 * number), f"{card}/IMG_{number:04}.jpg"


def _picture(kind: str, site: str, draw: random.Random) -> Image.Image:
    side = 2 * _SIDE  # halved at the end, for smooth edges
    patches = np.random.default_rng(draw.getrandbits(32)).normal(0, 10, (8, 8, 1)) + _SITES[site]
    image = Image.fromarray(patches.clip(0, 255).astype(np.uint8))
    image = image.resize((side, side), Image.Resampling.BICUBIC)
    centre = side * complex(draw.uniform(0.4, 0.6), draw.uniform(0.4, 0.6))
    scale = side * draw.uniform(0.24, 0.38) * np.exp(1j * draw.gauss(0, 0.35))
    hue, stretch = draw.random(), draw.choice([-1, 1]) * draw.uniform(0.85, 1.15)
    pen = ImageDraw.Draw(image)
    for outline, lightness in KINDS[kind][0]():
        points = centre + scale * (stretch * outline.real + 1j * outline.imag)
        red, green, blue = (round(255 * each) for each in colorsys.hls_to_rgb(hue, lightness, 0.7))
        corners = [(point.real, point.imag) for point in points]
        pen.polygon(corners, fill=(red, green, blue), outline=(40, 35, 30), width=2)
    return image.filter(ImageFilter.GaussianBlur(draw.uniform(0, 2))).reduce(2)
