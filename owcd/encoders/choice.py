"""Choose an encoder by the user's labels where they speak clearly, and otherwise by the photos."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from owcd.encoders.names import (
    CANDIDATES,
    DEFAULT_ENCODER,
    MOST_TRIED,
    PHOTOS_SAMPLED,
    SIGLIP,
    SUBJECT,
    download_encoder,
    fitting_size,
)
from owcd.encoders.pipeline import Progress, embed_files
from owcd.errors import OwcdError

LEAST_LABELS, LEAST_IN_A_CLASS = 20, 3
MOST_CLASSES_TRIED = 50
#: Labels speak clearly if the losses lie this far apart, beyond two standard errors.
MARGIN = 0.02
#: SigLIP places a photo by its caption. Above this mean cosine, one caption fits all of them.
MOST_LIKENESS = 0.78
# Crops that have missed the animal show all kinds of thing, and so mislead that rule.
_ON_SUBJECTS = "It is the better one on small subjects."


class Score(NamedTuple):
    """Both are of labels that the probe has not seen, with each class counting the same."""

    accuracy: float  # in percent
    losses: np.ndarray  # [N]: each label's weighted cross-entropy, which tells faultless ones apart


class Selection(NamedTuple):
    encoder: str
    reason: str
    scores: dict[str, dict[str, float]]  # each candidate's accuracy and loss, given enough labels
    labels: int | None = None  # that were there to choose by; None if nothing could be compared


def choose_encoder(
    files: Sequence[Path],
    labels: Sequence[str],
    groups: Sequence[str] | None = None,
    earlier: Selection | None = None,
    say: Callable[[str], None] = lambda text: None,
    on_progress: Progress | None = None,
    image_size: int | None = None,
    **options: Any,
) -> Selection:
    """Try each candidate on a sample of ``files``, whose ``labels`` are empty where there are none.

    Of each of ``groups``, one label counts. An ``earlier`` choice stands until the labels have
    doubled and speak clearly against it. The features stay in the cache, so the winner's share of
    the work is not done twice. ``options`` are those of `embed_files`.
    """
    rows = draw_sample(labels, groups)
    if earlier and not is_due(earlier, labels, groups):
        return earlier
    are_subjects = options.get("frame") == SUBJECT
    if are_subjects and not rows:  # nothing could overrule it, so the other is not even fetched
        return earlier or Selection(
            DEFAULT_ENCODER, f"The encoder is {DEFAULT_ENCODER}. {_ON_SUBJECTS}", {}, labels=0
        )
    at_hand, fault = [], None
    for name in CANDIDATES:
        try:
            download_encoder(name, say)
            at_hand.append(name)
        except OwcdError as error:
            fault = fault or error
    if fault and not at_hand:
        raise fault
    if fault:
        reason = (
            f"The encoder is {at_hand[0]}, since no other is on this computer or can be fetched."
        )
        return earlier or Selection(at_hand[0], reason, {})

    anywhere = random.Random(0).sample(range(len(files)), min(len(files), PHOTOS_SAMPLED))
    features = {}
    for place, name in enumerate(CANDIDATES):

        def report(done: int, total: int, place: int = place) -> None:
            if on_progress:
                on_progress(place * total + done, len(CANDIDATES) * total)

        sample = [files[row] for row in (*rows, *anywhere)]
        size = image_size and fitting_size(name, image_size)
        embedded = embed_files(sample, name, size, on_progress=report, **options)
        features[name] = embedded.features
    # Unreadable files go, and so do copies, which the probe would know by heart.
    names = ["" if at in embedded.problems else labels[row] for at, row in enumerate(rows)]
    kept = draw_sample(names, embedded.hashes)
    return choose_by_features(
        labelled={name: values[kept] for name, values in features.items()},
        labels=[names[at] for at in kept],
        anywhere=features[SIGLIP][len(rows) :],
        earlier=earlier.encoder if earlier and earlier.labels is not None else None,
        are_subjects=are_subjects,
    )._replace(labels=len(rows))


def is_due(earlier: Selection, labels: Sequence[str], groups: Sequence[str] | None = None) -> bool:
    """Tell whether there is enough to choose by again."""
    return earlier.labels is None or len(draw_sample(labels, groups)) >= max(2 * earlier.labels, 1)


def choose_by_features(
    labelled: Mapping[str, np.ndarray],
    labels: Sequence[str],
    anywhere: np.ndarray,
    earlier: str | None = None,
    are_subjects: bool = False,
) -> Selection:
    """Choose by each candidate's features ``labelled [N,D]``, and SigLIP's ``anywhere [M,D]``."""
    unit = [row / np.linalg.norm(row) for row in anywhere if row.any()]
    likeness = (np.square(np.sum(unit, axis=0)).sum() - len(unit)) / max(
        len(unit) ** 2 - len(unit), 1
    )
    if earlier:
        best, verdict = earlier, "The labels do not speak clearly for another."
    elif are_subjects:
        best, verdict = DEFAULT_ENCODER, _ON_SUBJECTS
    elif likeness < MOST_LIKENESS:
        best, verdict = SIGLIP, f"It sees many kinds of thing here (likeness {likeness:.2f})."
    else:
        best, verdict = (
            DEFAULT_ENCODER,
            f"To {SIGLIP} the photos look alike (likeness {likeness:.2f}).",
        )
    if not labels:
        return Selection(best, f"The encoder is {best}. {verdict}", {}, labels=0)

    truth = np.unique(labels, return_inverse=True)[1]
    scores = {name: probe(values, truth) for name, values in labelled.items()}
    leader, other = sorted(scores, key=lambda name: scores[name].losses.mean())
    lead = scores[other].losses - scores[leader].losses
    if lead.mean() > MARGIN + 2 * lead.std() / np.sqrt(len(lead)):
        best, verdict = leader, "Your labels speak clearly for it."
    figures = {
        name: {"accuracy": accuracy, "loss": round(float(losses.mean()), 4)}
        for name, (accuracy, losses) in scores.items()
    }
    told = ", ".join(f"{name} {score.accuracy:.0f}%" for name, score in scores.items())
    reason = f"The encoder is {best}. {verdict} Right on {len(truth)} hidden labels: {told}."
    return Selection(best, reason, figures, labels=len(truth))


def draw_sample(labels: Sequence[str], groups: Sequence[str] | None = None) -> list[int]:
    """Return rows that are spread evenly over the classes, or none if there are too few."""
    order = random.Random(0).sample(range(len(labels)), len(labels))
    by_class: dict[str, dict[object, int]] = defaultdict(dict)
    for row in filter(labels.__getitem__, order):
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
    losses = [
        -log_softmax(factor * scores, 1)[np.arange(len(rows)), labels] * weights / weights.mean()
        for factor in np.geomspace(1, 100, 30)
    ]
    return Score(round(100 * float(accuracy), 1), min(losses, key=np.mean))
