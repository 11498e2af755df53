"""The versions of a stored estimator. Reading its arrays needs no torch."""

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
        "classifier_kind": np.array("merge tree" if str(arrays["method"]) == "auto" else "adapter"),
        "most_classes_borne": arrays["n_classes_range"][1],
        "label_doubt": np.full(len(membership), np.nan),
        "groups": np.arange(len(membership)),
        "cohesion": np.full(membership.shape[1], np.nan),
        "questions": order[confidence[order] < 1],
    }


# An upgrade gets the arrays of `CategoryDiscovery.to_arrays`, which a pickle holds too.
FORMAT = Format("estimator", upgrades=(_upgrade_version_1,))
