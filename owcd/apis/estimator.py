"""Class discovery on stored features, as a scikit-learn estimator."""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from owcd.clustering.auto import Collection
from owcd.clustering.checks import require_few_columns, require_finite, require_varied
from owcd.clustering.earlier import Earlier
from owcd.clustering.familiarity import Familiarity
from owcd.clustering.solving import Wanted
from owcd.clustering.sphere import content_order
from owcd.errors import OwcdError, OwcdWarning
from owcd.estimator.first_pickles import arrays_of_first_pickle
from owcd.estimator.fitted import Fitted, fit_model
from owcd.estimator.labels import add_new_classes, encode_earlier, encode_groups, encode_labels
from owcd.estimator.methods import LABEL_PREFIX, admit_method
from owcd.estimator.seeds import choose_seed
from owcd.estimator.stored import FORMAT, count_warning
from owcd.estimator.warm import Warm, fingerprint
from owcd.fileio.problems import count_of

BATCH_ROWS = 8192
SETTINGS = ("n_classes", "random_state", "max_classes")  # stored only where they are numbers


class CategoryDiscovery(ClusterMixin, BaseEstimator):
    """Classify rows into the known classes, and group the rest into new ones.

    Parameters
    ----------
    method : str
        ``"auto"``, or a published method that has a preset for features, such as ``"trailer"`` or
        ``"uno"``; the page on embedding mode lists them. Or the path of a config of your own,
        which ends in ``.py`` and builds on one of those presets.
    n_classes : int or None
        The number of classes, known and new together. None estimates it.
    random_state : int, RandomState or None
        The seed.
    max_classes : int or None
        The most classes that an estimate may come to, known and new together.
    warm_start : bool
        Keep what was learned without labels, so that a further fit to the same ``X`` is quick. It
        also starts from the last fit's classes, as long as that fit's labels and count still stand.
    verbose : bool or callable
        Print each step of a fit to stderr, or hand its description to this function.

    Attributes
    ----------
    labels_ : array [N]
        The class of each training row. Given labels are kept.
    classes_ : array [K]
        The known classes, sorted, and then the new ones: those that were kept, and the others
        from the largest down.
    n_classes_, n_known_classes_ : int
        K, and how many of those classes had labels.
    n_classes_range_ : (int, int)
        The lowest and highest plausible count. Both equal ``n_classes`` where that is given.
    membership_ : array [N, K]
        Each training row's class probabilities. The largest is that of ``labels_``.
    label_doubt_ : array [N]
        The higher, the likelier that a row's given label is wrong. Above 0, the other labels speak
        for another class. It is NaN for a row without a label.
    groups_ : array [N]
        Rows with the same number counted as one observation.
    cohesion_ : array [K]
        From 0 to 1, how firmly each class holds together. A low value suggests a mixed group.
    most_classes_borne_ : int
        The highest count that the data speaks for, whatever was asked for.
    """

    def __init__(
        self,
        method: str = "auto",
        n_classes: int | None = None,
        random_state: Any = 0,
        max_classes: int | None = None,
        warm_start: bool = False,
        verbose: bool | Callable[[str], None] = False,
    ) -> None:
        self.method = method
        self.n_classes = n_classes
        self.random_state = random_state
        self.max_classes = max_classes
        self.warm_start = warm_start
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any = None, groups: Any = None, earlier: Any = None, kept: Any = ()
    ) -> Self:
        """Learn from ``X [N, D]`` and ``y [N]``: numbers or text, with -1 or None for no label.

        ``groups [N]`` gives the rows of one burst, sequence or object the same value. Without it,
        ``"auto"`` looks for bursts itself; ``np.arange(N)`` says that there are none.

        ``earlier [N]`` numbers the groups or classes that the last fit found, with -1 for a new
        row. The fit starts from those, and changes them only on clear evidence. ``kept`` lists the
        ones that a person has named. They stay classes of their own, and come first among the new
        classes, in that order.
        """
        method = admit_method(self.method)
        seed = choose_seed(self.random_state)
        # The last model stays usable if this fit is refused or interrupted.
        features = CategoryDiscovery()._validate(X, reset=True)
        known, labels = encode_labels(y, len(features))
        if groups is not None:
            groups = encode_groups(groups, len(features))
        elif self.method != "auto":  # the published methods take every row as it comes
            groups = np.arange(len(features))
        has_earlier = earlier is not None
        earlier, num_kept = encode_earlier(earlier, () if kept is None else kept, len(features))
        wanted = self._wanted(len(known), num_kept, labels)
        require_varied(features)
        if self.method == "auto" or self.n_classes is None:
            require_few_columns(features)

        order = content_order(features, labels)
        warm, settings = self._warm_up(features, order, seed), (method, wanted)
        if not has_earlier and (last := warm.earlier(settings, known, labels)) is not None:
            earlier = encode_earlier(last, (), len(features))[0]
        start = None
        if earlier.max() >= 0:
            start = Earlier(torch.from_numpy(earlier[order]), num_kept)
        study = warm.collection.study(
            labels=labels[order],
            groups=None if groups is None else groups[order],
            least_classes=wanted.exactly or 1,
            say=self._say,
        )
        self._say("Sorting the rows into classes")
        fitted = fit_model(method, warm.collection.sphere, study, labels[order], wanted, start)
        fitted = fitted.for_rows(np.argsort(order))
        validate_data(self, X, skip_check_array=True)  # records the columns' number and names
        self._publish(fitted, add_new_classes(known, fitted.membership.shape[1]), len(known))
        warm.remember(settings, known, labels, fitted.membership.argmax(axis=1))
        if doubt := self.count_warning():
            warnings.warn(doubt, OwcdWarning, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Fit with the labels ``y``, and return ``labels_``."""
        return self.fit(X, y, groups).labels_

    def suggest(self, n: int) -> np.ndarray:
        """Return the indices of ``n`` unlabelled training rows, the most useful to label first.

        Fewer come back only where fewer rows lack a label.
        """
        check_is_fitted(self)
        require_count(n)
        return self._fitted.questions[:n].copy()

    def count_warning(self) -> str | None:
        """Return a sentence if ``n_classes`` is more than the data bears, and otherwise None."""
        check_is_fitted(self)
        return count_warning(_public_arrays(vars(self)) | self._fitted._asdict())

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of ``classes_``: ``[N, K]``. Rows are judged alone."""
        return np.concatenate([self._fitted.classify(batch) for batch in self._batches(X)])

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class: ``[N]``."""
        best = [self._fitted.classify(batch).argmax(axis=1) for batch in self._batches(X)]
        return self.classes_[np.concatenate(best)]

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how familiar each row looks, as the share of training rows that look stranger.

        The result ``[N]`` lies between 0 and 1. A row below about 0.02 fits no class.
        """
        check_is_fitted(self)
        warm, familiarity = self.__dict__.get("_warm"), self._fitted.familiarity
        is_warm = warm and warm.key[0] == fingerprint(self._validate(X, reset=False))
        if not (warm and is_warm and isinstance(familiarity, Familiarity)):
            return np.concatenate([self._fitted.score(batch) for batch in self._batches(X)])
        # Nearly all of the work needs no labels, so it is done once for the training rows.
        if warm.landscape is not familiarity.landscape:
            batches = map(torch.from_numpy, self._batches(X))
            warm.remoteness = [familiarity.landscape.remoteness(batch) for batch in batches]
            warm.landscape = familiarity.landscape
        return np.concatenate(list(map(familiarity.score, self._batches(X), warm.remoteness)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fitted model as plain arrays, which ``np.savez`` stores without pickle."""
        check_is_fitted(self)
        return _public_arrays(vars(self)) | self._fitted.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a model from what ``to_arrays`` returned."""
        try:
            arrays = FORMAT.upgrade(arrays, arrays["version"], "This model")
            settings: dict[str, Any] = dict.fromkeys(SETTINGS)
            settings.update({name: int(arrays[name]) for name in SETTINGS if name in arrays})
            model = cls(_inert(arrays["method"]), **settings)
            classes = arrays["classes"]
            model._publish(
                Fitted.from_arrays(arrays),
                classes.astype(object) if classes.dtype.kind == "U" else classes,
                int(arrays["n_known_classes"]),
            )
        except (KeyError, TypeError) as error:
            raise OwcdError(f"These arrays are not a whole saved model: {error}.") from error
        model.n_features_in_ = len(model._fitted.sphere.centre)
        if "feature_names" in arrays:
            model.feature_names_in_ = arrays["feature_names"].astype(object)
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Pickle a fitted model as its arrays, so that no pickle depends on our inner classes."""
        state = super().__getstate__()
        if not self.__sklearn_is_fitted__():
            return {name: value for name, value in state.items() if name != "_warm"}
        public = {name: value for name, value in state.items() if not name.startswith("_")}
        return {**public, "_arrays": self.to_arrays()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_sphere" in state:  # the first release pickled the inner objects themselves
            state["_arrays"] = _public_arrays(state) | arrays_of_first_pickle(state)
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
        require_finite(features)
        return features

    def _wanted(self, num_known: int, num_kept: int, labels: np.ndarray) -> Wanted:
        count, most, unlabelled = self.n_classes, self.max_classes, int((labels < 0).sum())
        for name, value in (("n_classes", count), ("max_classes", most)):
            if value is not None and not _is_whole_number(value, least=1):
                raise OwcdError(f"{name} is a whole number from 1 up, or None, not {value!r}.")
            if value is not None and value < num_known + num_kept:
                asked = count_of(value, "class was", "classes were")
                raise OwcdError(
                    f"{'At most ' if name == 'max_classes' else ''}{asked} asked for, "
                    f"but the labels{' and the kept groups' if num_kept else ''} already name "
                    f"{num_known + num_kept}. "
                    "The count covers known and new classes together."
                )
        if count and most and count > most:
            raise OwcdError(f"n_classes is {count}, which is more than max_classes, {most}.")
        if count and count > num_known + max(unlabelled, num_kept):
            raise OwcdError(
                f"There are too few rows for {count} classes: the labels name "
                f"{count_of(num_known, 'class', 'classes')}, and a label is missing on only "
                f"{count_of(unlabelled, 'row')}."
            )
        return Wanted(exactly=count and int(count), at_most=most and int(most))

    def _warm_up(self, features: np.ndarray, order: np.ndarray, seed: int) -> Warm:
        """Collect the rows in that ``order [N]``. A warm start takes the last fit's, if it can."""
        given_seed = seed if isinstance(self.random_state, Integral) else None
        key = (fingerprint(features), given_seed) if self.warm_start else None
        warm = self.__dict__.pop("_warm", None)
        if warm is None or warm.key != key:
            warm = Warm(key, Collection(features[order], seed))
        if self.warm_start:
            self._warm = warm
        return warm

    def _say(self, step: str) -> None:
        if callable(self.verbose):
            self.verbose(step)
        elif self.verbose:
            print(step, file=sys.stderr, flush=True)

    def _publish(self, fitted: Fitted, classes: np.ndarray, num_known: int) -> None:
        self._fitted = fitted
        self.classes_, self.n_classes_, self.n_known_classes_ = classes, len(classes), num_known
        low, high = fitted.n_classes_range.tolist()
        self.n_classes_range_ = low, high
        self.most_classes_borne_ = int(fitted.most_classes_borne)
        self.membership_, self.label_doubt_ = fitted.membership, fitted.label_doubt
        self.groups_, self.cohesion_ = fitted.groups, fitted.cohesion
        self.labels_ = classes[fitted.membership.argmax(axis=1)]

    def _batches(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        features = self._validate(X, reset=False)
        for rows in gen_batches(len(features), BATCH_ROWS):
            # In double precision, the size of a batch does not show in a row's result.
            yield self._fitted.sphere.project(features[rows].astype(np.float64))


def require_count(n: Any) -> None:
    if not _is_whole_number(n, least=0):
        raise OwcdError(f"The number of rows to suggest is a whole number from 0 up, not {n!r}.")


def _inert(method: Any) -> str:
    """Return a method's name, but for a config's path a label that a later fit will not run."""
    name = str(method)
    return f"{LABEL_PREFIX}{Path(name).name} (stored)" if name.endswith(".py") else name


def _is_whole_number(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _public_arrays(state: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return the settings and the names among an estimator's attributes, as arrays."""
    arrays = dict(
        method=_inert(state["method"]),
        classes=state["classes_"].tolist(),
        n_known_classes=state["n_known_classes_"],
    )
    arrays.update({name: state[name] for name in SETTINGS if isinstance(state.get(name), Integral)})
    if "feature_names_in_" in state:
        arrays["feature_names"] = state["feature_names_in_"].tolist()
    return {name: np.asarray(value) for name, value in arrays.items()}
