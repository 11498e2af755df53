"""Choose an encoder by how well a linear probe on its features tells the user's labels apart."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from owcd.encoders.names import CANDIDATES, DEFAULT_ENCODER, MOST_TRIED, SIGLIP, fitting_size
from owcd.encoders.pipeline import embed_files
from owcd.encoders.text import embed_names
from owcd.errors import OwcdError

LEAST_LABELS, LEAST_IN_A_CLASS = 20, 3
MOST_CLASSES_TRIED = 50
#: By which another encoder's loss must beat that of the default, which is three times as quick.
MARGIN = 0.02
#: Under this loss the known classes are too easy to tell encoders apart by.
EASY_LOSS = 0.15
LEAST_NAMED = 0.75


class Score(NamedTuple):
    """Both are of labels that the probe has not seen, with each class counting the same."""

    accuracy: float  # in percent
    loss: float  # cross-entropy, which also tells two faultless encoders apart


class Selection(NamedTuple):
    encoder: str
    reason: str
    scores: dict[str, dict[str, float]]  # each candidate's `Score`; empty with too few labels


def choose_encoder(
    files: Sequence[Path],
    labels: Sequence[str],
    groups: Sequence[str] | None = None,
    image_size: int | None = None,
    precision: str | None = None,
    frame: str | None = None,
    cache_dir: Path | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Selection:
    """Try each candidate on a sample of the labelled ``files``, with one from each of ``groups``.

    The features stay in the cache, so the winner's share of the work is not done twice.
    """
    rows = draw_sample(labels, groups)
    features = {}
    for place, name in enumerate(CANDIDATES if rows else ()):

        def report(done: int, total: int, place: int = place) -> None:
            if on_progress:
                on_progress(place * total + done, len(CANDIDATES) * total)

        size = image_size and fitting_size(name, image_size)
        sample = [files[row] for row in rows]
        embedded = embed_files(sample, name, size, 0, cache_dir, report, precision, frame)
        features[name] = embedded.features
    if rows:  # Unreadable files go, and so do copies, which the probe would know by heart.
        readable = [at for at in range(len(rows)) if at not in embedded.problems]
        again = draw_sample(
            [labels[rows[at]] for at in readable], [embedded.hashes[at] for at in readable]
        )
        kept = [readable[at] for at in again]
        features = {name: values[kept] for name, values in features.items()}
        rows = [rows[at] for at in kept]
    if not rows:
        reason = (
            f"There are too few labels to choose an encoder by, so it is {DEFAULT_ENCODER}. "
            f"It takes {LEAST_LABELS}, in at least two classes of {LEAST_IN_A_CLASS} or more each."
        )
        return Selection(DEFAULT_ENCODER, reason, {})
    return choose_by_features(features, [labels[row] for row in rows])


def choose_by_features(features: Mapping[str, np.ndarray], labels: Sequence[str]) -> Selection:
    """Choose between the candidates, given each one's ``features [N,D]`` of the same photos."""
    names, truth = np.unique(labels, return_inverse=True)
    scores = {name: probe(values, truth) for name, values in features.items()}
    best, other, *_ = sorted(
        scores, key=lambda name: scores[name].loss + MARGIN * (name != DEFAULT_ENCODER)
    )
    is_clear = scores[best].loss + MARGIN < scores[other].loss
    verdict = "The lower loss decides." if is_clear else "That is close, so the quicker is taken."
    is_close = other == SIGLIP and scores[other].loss < scores[best].loss + MARGIN
    is_easy = scores[best].loss < EASY_LOSS
    if is_close and is_easy and knows_names(features[other], truth, names.tolist()):
        best, other = other, best
        verdict = "That is close, but it also tells your classes apart by their names alone."
    told = [
        f"{scores[name].accuracy:.0f}% (loss {scores[name].loss:.2f})" for name in (best, other)
    ]
    reason = (
        f"The encoder is {best}. On {len(truth)} of your labels, hidden in turns, it got {told[0]} "
        f"right, and {other} {told[1]}. {verdict}"
    )
    return Selection(best, reason, {name: score._asdict() for name, score in scores.items()})


def knows_names(features: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> bool:
    """Tell whether SigLIP's text tower gives most of its ``features [N,D]`` their ``labels [N]``.

    A few easy classes leave both probes nearly faultless. If SigLIP knows those classes by name,
    it is likely to know their new neighbours too.
    """
    from sklearn.preprocessing import normalize

    try:
        texts = embed_names(names)
    except OwcdError:  # the choice can do without it
        return False
    rows = normalize(features)
    is_right = ((rows - rows.mean(axis=0)) @ texts.T).argmax(axis=1) == labels
    return bool(np.average(is_right, weights=1 / np.bincount(labels)[labels]) >= LEAST_NAMED)


def draw_sample(labels: Sequence[str], groups: Sequence[str] | None = None) -> list[int]:
    """Return rows that are spread evenly over the classes, or none if there are too few."""
    order = random.Random(0).sample(range(len(labels)), len(labels))
    by_class: dict[str, dict[object, int]] = defaultdict(dict)
    for row in order:
        by_class[labels[row]].setdefault(groups[row] if groups else row, row)
    sizes = Counter({name: len(rows) for name, rows in by_class.items()})
    classes = [
        by_class[name].values()
        for name, size in sizes.most_common(MOST_CLASSES_TRIED)
        if size >= LEAST_IN_A_CLASS
    ]
    rows = [row for row in chain(*zip_longest(*classes)) if row is not None][:MOST_TRIED]
    return rows if len(classes) >= 2 and len(rows) >= LEAST_LABELS else []


def probe(features: np.ndarray, labels: np.ndarray) -> Score:
    """Predict each of ``labels [N]`` by a ridge regression on all other ``features [N,D]``."""
    from scipy.special import log_softmax
    from sklearn.preprocessing import normalize

    # SigLIP's features share a large common part, which would count as regularisation.
    rows = normalize(features.astype(np.float64))
    rows -= rows.mean(axis=0)
    rows /= max(np.sqrt(np.square(rows).sum(axis=1).mean()), 1e-12)
    targets = np.eye(labels.max() + 1)[labels]
    targets -= targets.mean(axis=0)
    # Leaving one row out has a closed form, so no folds are drawn, and they add no noise.
    kernel = rows @ rows.T
    influence = np.linalg.solve(kernel + np.eye(len(rows)), kernel)
    own = np.diag(influence)[:, None]
    scores = (influence @ targets - own * targets) / (1 - own)

    weights = 1 / np.bincount(labels)[labels]
    accuracy = np.average(scores.argmax(axis=1) == labels, weights=weights)
    # At each encoder's best sharpness, or the loss would tell how bold its scores happen to be.
    loss = min(
        np.average(-log_softmax(factor * scores, 1)[np.arange(len(rows)), labels], weights=weights)
        for factor in np.geomspace(1, 100, 30)
    )
    return Score(round(100 * float(accuracy), 1), round(float(loss), 4))
