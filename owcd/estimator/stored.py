"""The versions of a stored estimator, and what its arrays tell without torch."""

from collections.abc import Mapping

import numpy as np

from owcd.fileio.formats import Format


def _upgrade_version_1(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Version 1 knew of no groups and no doubts, and did not record which rows had labels."""
    membership = arrays["membership"]
    confidence = membership.max(axis=1)
    order = np.argsort(confidence, kind="stable")
    return {
        **arrays,
        "version": np.array(2),
        "classifier_kind": np.array("merge tree" if str(arrays["method"]) == "auto" else "adapter"),
        "most_classes_borne": arrays["n_classes_range"][1],
        "label_doubt": np.full(len(membership), np.nan),
        "groups": np.arange(len(membership)),
        "cohesion": np.full(membership.shape[1], np.nan),
        "questions": order[confidence[order] < 1],
    }


def _upgrade_version_2(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Version 2 carried the classifier and the scorer of a model of version 1 as they were.

    Its own models of `auto` did not hold the weights of their calibration.
    """
    upgraded = {key.replace("typicality.", "familiarity."): arrays[key] for key in arrays}
    kind = "typicality" if "typicality.means" in arrays else "landscape"
    upgraded |= {"version": np.array(3), "familiarity_kind": np.array(kind)}
    if arrays["classifier_kind"] == "merge tree":
        parts = {f"classifier.{key}": value for key, value in _as_auto_classifier(arrays).items()}
        upgraded |= {**parts, "classifier_kind": np.array("auto")}
    elif arrays["classifier_kind"] == "auto":
        upgraded["classifier.calibration.weights"] = _calibration_of_version_2(arrays)
    return upgraded


def _calibration_of_version_2(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    counts = arrays["classifier.calibration.label_counts"]
    lead = 3.38 / float(arrays["classifier.calibration.kernel_weight"])
    known = [(-3.83 + 0.43 * np.log(min(count, 100)), 0.17, -2.37, lead) for count in counts]
    new = (-0.94, 0.38, 0.79 if known else 0, 0)
    return np.array(known + [new] * (len(arrays["classifier.weights"]) - len(known)))


def _as_auto_classifier(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A softmax over whitened directions is `auto`'s classifier with all its other parts idle."""
    columns = len(arrays["classifier.centre"])
    width = columns + 1
    whitening = np.eye(width, dtype=np.float32)
    whitening[:-1, :-1] = arrays["classifier.matrix"]
    return {
        "space.centre": arrays["classifier.centre"],
        "space.height": arrays["classifier.height"],
        "space.matrix": whitening,
        # The mixture takes the directions as they come.
        "centre": np.zeros(width),
        "matrix": np.eye(width, dtype=np.float32),
        "height": np.zeros(()),
        "weights": np.pad(arrays["classifier.weights"], ((0, 0), (0, 1))),
        "known_biases": np.zeros(0),
        # There are no landmarks, the one neighbour has no vote, and nothing is calibrated.
        "kernel.features": np.zeros((0, columns)),
        "kernel.directions": np.zeros((0, width)),
        "kernel.centre": np.zeros(columns),
        "kernel.variance": np.ones(()),
        "kernel.coefficients": np.zeros((0, 0)),
        "neighbours.directions": np.zeros((1, width)),
        "neighbours.classes": np.zeros(1, np.int64),
        "neighbours.new_hints": np.zeros(1),
        "neighbours.vote": np.zeros(()),
        "calibration.weights": np.zeros((0, 4)),
        "calibration.is_clear": np.array(True),
    }


# An upgrade gets the arrays of `CategoryDiscovery.to_arrays`, which a pickle holds too.
FORMAT = Format("estimator", upgrades=(_upgrade_version_1, _upgrade_version_2))


def count_warning(arrays: Mapping[str, np.ndarray]) -> str | None:
    """Return a sentence if a model of today's version has more classes than its data bears."""
    borne, count = int(arrays["most_classes_borne"]), len(arrays["classes"])
    # A few dozen rows can bear or refute no count, and an estimate may be a tenth too low.
    if str(arrays["method"]) != "auto" or arrays["groups"].max() < 40 or count <= 1.1 * borne:
        return None
    return (
        f"The data does not bear {count} classes: it speaks for {borne} at most. Some of the "
        "new classes will be empty, or parts of another. Give a maximum instead, or no count."
    )
