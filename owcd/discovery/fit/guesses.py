"""Guess each new group's name from a list, by how well SigLIP finds its photos described.

The guesses are only ever shown. They are first tried on the known classes, where the right names
are known, and are withheld if they fail there.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from owcd.discovery.fit.intake import Reporter
from owcd.discovery.fit.rows import given_classes, unit_length
from owcd.discovery.settings import Encoder
from owcd.discovery.table import Table
from owcd.encoders.names import SIGLIP
from owcd.encoders.text import embed_names
from owcd.fileio.cells import name_key

PHOTOS_EACH, LEAST_PHOTOS_EACH, PHOTOS_IN_ALL = 32, 4, 1000
MOST_CLASSES_CHECKED = 40
GUESSES_EACH = 3
LEAST_SHARE = 0.05  # that a second or third guess needs
_SHARPNESS = 117  # the factor on cosines that SigLIP-base learned

Ranking = list[tuple[str, float]]  # names and their shares, the best first


def guess_names(
    table: Table, names: Sequence[str], root: Path, progress: Reporter
) -> dict[str, Any]:
    """Return the check on the known classes, and each group's guesses among the ``names``."""
    encoder = table.settings.encoder
    listed = {name_key(name) for name in names}
    # The user's labels may be codes. If the list has some of them, those alone are tried.
    known = [name for name in table.known if name_key(name) in listed]
    known = (known if len(known) >= 2 else table.known)[:MOST_CLASSES_CHECKED]
    rivals = [*names, *(name for name in known if name_key(name) not in listed)]
    texts = embed_names(rivals)

    given = given_classes(table)
    labelled = {name: given == table.known.index(name) for name in known}
    members = {
        group: (table.model.columns == column) & (given < 0)
        for column, group in enumerate(table.state.grouping.groups, len(table.model.known))
    }
    each = photos_for_each(len(known) + len(members))
    if encoder.name != SIGLIP:  # or else the features are in the cache
        encoder = Encoder(SIGLIP, image_size=None, precision=encoder.precision)

    def embed(chosen: Sequence[int]) -> np.ndarray:
        files = [root / table.catalogue.paths[row] for row in chosen]
        with progress("Guessing names") as on_progress:
            return encoder.embed(files, on_progress).features

    of_classes, of_groups = (_centres(masks, each, embed) for masks in (labelled, members))
    common = common_part([*of_classes.values(), *of_groups.values()])
    tried = {
        name: rank_names(centre - common, texts, rivals)[0][0]
        for name, centre in of_classes.items()
    }
    right = sum(name_key(name) == name_key(guess) for name, guess in tried.items())
    is_withheld = 2 * right < len(tried)
    own_texts = texts[: len(names)]
    return {
        "check": tried,
        "right": right,
        "withheld": is_withheld,
        "verdict": _verdict(right, len(tried), is_withheld),
        "groups": {
            group: rank_names(centre - common, own_texts, names)
            for group, centre in ({} if is_withheld else of_groups).items()
        },
    }


def photos_for_each(num_groups: int) -> int:
    return int(np.clip(PHOTOS_IN_ALL // max(num_groups, 1), LEAST_PHOTOS_EACH, PHOTOS_EACH))


def common_part(centres: Sequence[np.ndarray]) -> np.ndarray | float:
    """Return what all groups share, such as the look of the night, which favours some names.

    It is a little less than their mean, so that a lone group keeps half of itself.
    """
    return sum(centres) / (len(centres) + 1)


def rank_names(centre: np.ndarray, texts: np.ndarray, names: Sequence[str]) -> Ranking:
    """Share a group ``[D]`` out among the ``names``, whose features are ``texts [M,D]``."""
    scores = _SHARPNESS * (texts @ centre).astype(np.float64)
    shares = np.exp(scores - scores.max())
    shares /= shares.sum()
    best, *others = np.argsort(-shares, kind="stable")[:GUESSES_EACH]
    shown = [best, *(at for at in others if shares[at] >= LEAST_SHARE)]
    return [(names[at], round(float(shares[at]), 2)) for at in shown]


def _centres(
    members: Mapping[str, np.ndarray], each: int, embed: Callable[[Sequence[int]], np.ndarray]
) -> dict[str, np.ndarray]:
    """Average a few rows of each mask. The first are a random few, and stay so from fit to fit."""
    chosen = {key: np.flatnonzero(mask)[:each].tolist() for key, mask in members.items()}
    if not (rows := sorted({row for own in chosen.values() for row in own})):
        return {}
    features = dict(zip(rows, unit_length(embed(rows)), strict=True))
    return {
        key: np.mean(readable, axis=0)
        for key, own in chosen.items()
        if (readable := [features[row] for row in own if features[row].any()])
    }


def _verdict(right: int, tried: int, is_withheld: bool) -> str:
    if not tried:
        return "These guesses are unchecked, since there is no known class to try them on."
    result = f"Tried on your known classes, the guesses named {right} of {tried} rightly"
    if is_withheld:
        return (
            f"{result}, so none is offered for the new groups. They work for plain English names "
            "of everyday things and animals, and seldom for codes or microscope images."
        )
    return f"{result}. A guess is the best name on your list, even if the right one is missing."
