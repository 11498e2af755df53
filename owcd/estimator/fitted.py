"""What the estimator has learned, whichever method it used, and how that is stored."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from owcd.clustering.arrays import flatten, prefixed, restore, under
from owcd.clustering.auto import Study
from owcd.clustering.classifier import Classifier
from owcd.clustering.count import ClassCount
from owcd.clustering.earlier import Earlier
from owcd.clustering.familiarity import Familiarity
from owcd.clustering.solving import Wanted
from owcd.clustering.sphere import Sphere
from owcd.clustering.typicality import Typicality
from owcd.estimator.stored import FORMAT

LEAST_DOUBT = 0.002  # in a row that has no label
_PARTS = ("sphere", "classifier", "familiarity")
_FAMILIARITIES: dict[str, Any] = {"landscape": Familiarity, "typicality": Typicality}


class Fitted(NamedTuple):
    sphere: Sphere
    classifier: Any  # has `predict_proba` and `to_arrays`
    familiarity: Familiarity | Typicality
    classifier_kind: np.ndarray
    familiarity_kind: np.ndarray
    columns: np.ndarray  # [K]: the classifier's column of each class
    n_classes_range: np.ndarray  # [2]
    most_classes_borne: np.ndarray
    cohesion: np.ndarray  # [K]
    membership: np.ndarray  # [N, K]
    label_doubt: np.ndarray  # [N]
    groups: np.ndarray  # [N]
    questions: np.ndarray  # the unlabelled rows, the most useful to label first

    def classify(self, unit: np.ndarray) -> np.ndarray:
        """``[N, D] -> [N, K]``."""
        return self.classifier.predict_proba(unit)[:, self.columns]

    def score(self, unit: np.ndarray) -> np.ndarray:
        """``[N, D] -> [N]``."""
        if isinstance(self.familiarity, Typicality):
            return self.familiarity.score(unit, self.classify)
        remoteness = self.familiarity.landscape.remoteness(torch.from_numpy(unit))
        return self.familiarity.score(unit, remoteness)

    def for_rows(self, order: np.ndarray) -> "Fitted":
        """Return the model with its rows in another ``order [N]``."""
        return self._replace(
            membership=self.membership[order],
            label_doubt=self.label_doubt[order],
            groups=self.groups[order],
            questions=np.argsort(order)[self.questions],
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: value for name, value in self._asdict().items() if name not in _PARTS}
        arrays["version"] = np.array(FORMAT.version)
        arrays |= prefixed("sphere", self.sphere._asdict())
        arrays |= prefixed("classifier", self.classifier.to_arrays())
        return arrays | prefixed("familiarity", flatten(self.familiarity))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Fitted":
        """Rebuild a model from arrays of today's version."""
        familiarity_type = _FAMILIARITIES[str(arrays["familiarity_kind"])]
        classifier_type = _classifier_type(str(arrays["classifier_kind"]))
        return cls(
            sphere=Sphere(**under("sphere", arrays)),
            classifier=classifier_type.from_arrays(under("classifier", arrays)),
            familiarity=restore(familiarity_type, under("familiarity", arrays)),
            **{name: arrays[name] for name in cls._fields if name not in _PARTS},
        )


def fit_model(
    method: str,
    sphere: Sphere,
    study: Study,
    labels: np.ndarray,
    wanted: Wanted,
    earlier: Earlier | None = None,
) -> Fitted:
    """Run ``method`` on the subjects of a ``study``, whose rows have ``labels [N]``."""
    if earlier:
        earlier = earlier._replace(groups=study.subjects.commonest(earlier.groups))
    if method == "auto":
        solution = study.find_classes(wanted, earlier)
        count, classifier = solution.count, study.classifier(solution)
        of_subjects = study.calibrated(solution)
        most_borne, cohesion = solution.most_borne, study.cohesion(solution)
        membership = study.row_membership(of_subjects, classifier.without_vote().predict_proba)
    else:
        count, classifier = _fit_published(method, study, wanted, earlier)
        of_subjects = torch.tensor(classifier.predict_proba(study.geometry.features.numpy()))
        most_borne, cohesion = count.high, torch.full((count.count,), torch.nan)
        membership = study.row_membership(of_subjects, classifier.predict_proba)

    # Only a person's label is certain, even where there is no other class for a row to be in.
    rows = membership.mul_(1 - LEAST_DOUBT).add_(LEAST_DOUBT / count.count).numpy()
    np.minimum(rows, 1 - 1e-6, out=rows)
    given, num_named = labels >= 0, labels.max() + 1 + (earlier.num_kept if earlier else 0)
    rows[given] = 0
    rows[given, labels[given]] = 1
    sizes = np.bincount(rows.argmax(axis=1), minlength=count.count)
    new = num_named + np.argsort(-sizes[num_named:], kind="stable")
    columns = np.concatenate([np.arange(num_named), new])
    # Further frames of a burst teach least, so they come after one frame of every burst.
    first = study.questions(of_subjects).numpy()
    further = np.setdiff1d(np.flatnonzero(~given), first)
    further = further[np.argsort(rows[further].max(axis=1), kind="stable")]
    return Fitted(
        sphere=sphere,
        classifier=classifier,
        familiarity=study.familiarity(of_subjects),
        classifier_kind=np.array("auto" if method == "auto" else "adapter"),
        familiarity_kind=np.array("landscape"),
        columns=columns,
        n_classes_range=np.array([count.low, count.high]),
        most_classes_borne=np.array(most_borne),
        cohesion=cohesion.numpy()[columns],
        membership=rows[:, columns],
        label_doubt=np.where(given, study.known.doubt[study.subjects.of_row].numpy(), np.nan),
        groups=study.subjects.of_row.numpy(),
        questions=np.concatenate([first, further]),
    )


def _fit_published(
    method: str, study: Study, wanted: Wanted, earlier: Earlier | None
) -> tuple[ClassCount, Any]:
    from owcd.estimator.adapter import fit_adapter

    if wanted.exactly:
        count = ClassCount(wanted.exactly, wanted.exactly, wanted.exactly)
    else:
        count = study.find_classes(wanted, earlier if earlier and earlier.num_kept else None).count
    features, labels = study.geometry.features.numpy(), study.subjects.labels.numpy().copy()
    if earlier:  # half of a kept group's rows hold it, and the others show how sure that is
        random, num_known = np.random.default_rng(study.seed), labels.max() + 1
        for group in range(earlier.num_kept):
            rows = random.permutation(
                np.flatnonzero((earlier.groups.numpy() == group) & (labels < 0))
            )
            labels[rows[::2]] = num_known + group
    return count, fit_adapter(method, features, labels, count.count, study.seed)


def _classifier_type(kind: str) -> Any:
    if kind == "adapter":
        from owcd.estimator.adapter import FittedAdapter

        return FittedAdapter
    return Classifier
