"""Class discovery on stored features, as a scikit-learn estimator."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from owcd.apis.labels import add_new_classes, encode_labels
from owcd.clustering import DEFAULT_COUNTER, ClassCount
from owcd.clustering.mixture import CosineClassifier
from owcd.clustering.recipe import discover_classes
from owcd.clustering.sphere import Sphere, content_order
from owcd.clustering.typicality import Typicality
from owcd.errors import OwcdError, suggest
from owcd.fileio.formats import Format
from owcd.registry import COUNTERS

METHODS = ("auto", "trailer", "tida", "trssl", "simgcd", "orca", "opencon", "gcd", "kmeans")
# An upgrade gets the arrays of `to_arrays`, which a pickle holds too.
FORMAT = Format("estimator")
FORMAT_VERSION = FORMAT.version
BATCH_ROWS = 8192
SETTINGS = ("n_classes", "random_state")  # stored only where they are numbers


class CategoryDiscovery(ClusterMixin, BaseEstimator):
    """Classify rows into the known classes, and group the rest into new ones.

    Parameters
    ----------
    method : str
        ``"auto"``, or a published method: ``"trailer"``, ``"tida"``, ``"trssl"``, ``"simgcd"``,
        ``"orca"``, ``"opencon"``, ``"gcd"`` or ``"kmeans"``.
    n_classes : int or None
        The number of classes, known and new together. None estimates it.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    labels_ : array [N]
        The class of each training row. Given labels are kept.
    classes_ : array [K]
        The known classes, sorted, and then the new ones, largest first.
    n_classes_, n_known_classes_ : int
        K, and how many of those classes had labels.
    n_classes_range_ : (int, int)
        The lowest and highest plausible count. Both equal ``n_classes`` where that is given.
    membership_ : array [N, K]
        Each training row's class probabilities. The largest is that of ``labels_``.
    """

    def __init__(
        self, method: str = "auto", n_classes: int | None = None, random_state: Any = 0
    ) -> None:
        self.method = method
        self.n_classes = n_classes
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from ``X [N, D]`` and ``y [N]``: numbers or text, with -1 or None for no label."""
        if self.method not in METHODS:
            raise OwcdError(
                f"There is no method {self.method!r}. {suggest(str(self.method), METHODS)}"
            )
        features = self._validate(X, reset=True)
        known, labels = encode_labels(y, len(features))
        self._check_count(len(known), labels)
        if (features == features[0]).all():
            raise OwcdError("The features are constant: every row of X is the same.")

        order = content_order(features, labels)
        features, labels = features[order], labels[order]
        sphere = Sphere.fit(features)
        features = sphere.project(features).astype(np.float32, copy=False)
        membership, classifier, count = self._discover(features, labels)

        given = labels >= 0
        membership[given] = 0
        membership[given, labels[given]] = 1
        sizes = np.bincount(membership.argmax(axis=1), minlength=count.count)
        new = len(known) + np.argsort(-sizes[len(known) :], kind="stable")
        self._columns = np.concatenate([np.arange(len(known)), new])
        self._sphere, self._classifier = sphere, classifier
        membership = membership[:, self._columns]
        self._typicality = Typicality.fit(features, membership.argmax(axis=1), count.count)
        classes = add_new_classes(known, count.count)
        self._publish(classes, len(known), (count.low, count.high), membership[np.argsort(order)])
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit with the labels ``y``, and return ``labels_``."""
        return self.fit(X, y).labels_

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of ``classes_``: ``[N, K]``. Rows are judged alone."""
        return np.concatenate([self._classify(batch) for batch in self._batches(X)])

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class: ``[N]``."""
        best = [self._classify(batch).argmax(axis=1) for batch in self._batches(X)]
        return self.classes_[np.concatenate(best)]

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how typical each row is of its class, as a quantile of the training rows' own.

        The result ``[N]`` lies between 0 and 1. A row below about 0.01 fits no class.
        """
        scores = [
            self._typicality.score(batch, self._classify(batch).argmax(axis=1))
            for batch in self._batches(X)
        ]
        return np.concatenate(scores)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fitted model as plain arrays, which ``np.savez`` stores without pickle."""
        check_is_fitted(self)
        return _arrays_of(vars(self), FORMAT.version)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a model from what ``to_arrays`` returned."""

        def part(name: str) -> dict[str, np.ndarray]:
            keys = [key for key in arrays if key.startswith(f"{name}.")]
            return {key.removeprefix(f"{name}."): arrays[key] for key in keys}

        try:
            arrays = FORMAT.upgrade(arrays, arrays["version"], "This model")
            settings = [int(arrays[k]) if k in arrays else None for k in SETTINGS]
            model = cls(str(arrays["method"]), *settings)
            model._sphere = Sphere(**part("sphere"))
            model._typicality = Typicality(**part("typicality"))
            model._classifier = _classifier_type(model.method).from_arrays(part("classifier"))
            model._columns, classes = arrays["columns"], arrays["classes"]
            low, high = arrays["n_classes_range"].tolist()
            model._publish(
                classes.astype(object) if classes.dtype.kind == "U" else classes,
                int(arrays["n_known_classes"]),
                (low, high),
                arrays["membership"],
            )
        except (KeyError, TypeError) as error:
            raise OwcdError(f"These arrays are not a whole saved model: {error}.") from error
        model.n_features_in_ = len(model._sphere.centre)
        if "feature_names" in arrays:
            model.feature_names_in_ = arrays["feature_names"].astype(object)
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Pickle a fitted model as its arrays, so that no pickle depends on our inner classes."""
        state = super().__getstate__()
        if not self.__sklearn_is_fitted__():
            return state
        public = {name: value for name, value in state.items() if not name.startswith("_")}
        return {**public, "_arrays": self.to_arrays()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_sphere" in state:  # the first release pickled the inner objects themselves
            state["_arrays"] = _arrays_of(state, version=1)
        arrays = state.pop("_arrays", None)
        fitted = {} if arrays is None else vars(CategoryDiscovery.from_arrays(arrays))
        public = {name: value for name, value in state.items() if not name.startswith("_")}
        self.__dict__.update({**vars(CategoryDiscovery()), **fitted, **public})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _validate(self, X: Any, reset: bool) -> np.ndarray:
        try:
            features = validate_data(
                self,
                X,
                reset=reset,
                dtype=[np.float32, np.float64],
                ensure_all_finite=False,
                ensure_min_samples=2 if reset else 1,
            )
        except ValueError as error:
            raise OwcdError(str(error)) from error
        bad = np.flatnonzero(~np.isfinite(features).all(axis=1))
        if len(bad):
            raise OwcdError(
                f"The features hold NaN or inf in {len(bad)} of {len(features)} rows, "
                f"first in row {bad[0]}."
            )
        return features

    def _check_count(self, num_known: int, labels: np.ndarray) -> None:
        count, unlabelled = self.n_classes, int((labels < 0).sum())
        if count is None:
            return
        if not isinstance(count, Integral) or isinstance(count, bool) or count < 1:
            raise OwcdError(f"n_classes is a whole number from 1 up, or None, not {count!r}.")
        if count < num_known:
            raise OwcdError(
                f"{count} classes were asked for, but the labels already name {num_known}. "
                "The count covers known and new classes together."
            )
        if count > num_known + unlabelled:
            raise OwcdError(
                f"There are too few rows for {count} classes: {num_known} classes have labels, "
                f"and only {unlabelled} rows have none."
            )

    def _discover(
        self, features: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, Any, ClassCount]:
        """Return the rows' probabilities ``[N, K]``, a classifier for later rows, and the count."""
        if isinstance(self.random_state, Integral):
            seed = int(self.random_state)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        given = None if self.n_classes is None else int(self.n_classes)
        tensors = torch.from_numpy(features), torch.from_numpy(labels)
        if self.method == "auto":
            found = discover_classes(*tensors, given, seed)
            return found.membership.numpy(), found.classifier, found.count

        from owcd.apis.adapter import fit_adapter

        if given is None:
            count = COUNTERS.build(DEFAULT_COUNTER)(*tensors, seed)
        else:
            count = ClassCount(given, given, given)
        adapter = fit_adapter(self.method, features, labels, count.count, seed)
        return np.array(adapter.predict_proba(features), dtype=np.float32), adapter, count

    def _publish(
        self, classes: np.ndarray, num_known: int, span: tuple[int, int], membership: np.ndarray
    ) -> None:
        self.classes_, self.n_classes_ = classes, len(classes)
        self.n_known_classes_, self.n_classes_range_ = num_known, span
        self.membership_ = membership
        self.labels_ = classes[membership.argmax(axis=1)]

    def _batches(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        features = self._validate(X, reset=False)
        for rows in gen_batches(len(features), BATCH_ROWS):
            # In double precision, the size of a batch does not show in a row's result.
            yield self._sphere.project(features[rows].astype(np.float64))

    def _classify(self, batch: np.ndarray) -> np.ndarray:
        rows = batch if self.method == "auto" else batch.astype(np.float32)
        return self._classifier.predict_proba(rows)[:, self._columns]


def _classifier_type(method: str) -> Any:
    if method == "auto":
        return CosineClassifier
    from owcd.apis.adapter import FittedAdapter

    return FittedAdapter


def _arrays_of(state: Mapping[str, Any], version: int) -> dict[str, np.ndarray]:
    """Turn the attributes of a fitted estimator into plain arrays."""
    arrays = dict(
        version=version,
        method=state["method"],
        classes=state["classes_"].tolist(),
        n_known_classes=state["n_known_classes_"],
        n_classes_range=state["n_classes_range_"],
        membership=state["membership_"],
        columns=state["_columns"],
    )
    arrays.update({name: state[name] for name in SETTINGS if isinstance(state[name], Integral)})
    if "feature_names_in_" in state:
        arrays["feature_names"] = state["feature_names_in_"].tolist()
    for part, content in (
        ("sphere", state["_sphere"]._asdict()),
        ("typicality", state["_typicality"]._asdict()),
        ("classifier", state["_classifier"].to_arrays()),
    ):
        arrays.update({f"{part}.{name}": value for name, value in content.items()})
    return {name: np.asarray(value) for name, value in arrays.items()}
