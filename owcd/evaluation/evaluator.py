"""One evaluator for every method."""

from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from owcd.errors import OwcdError, suggest
from owcd.evaluation.accuracy import PROTOCOLS, check_protocol, open_world_accuracy
from owcd.registry import EVALUATORS

SCORED_SETS = ("unlabelled", "test", "validation")


@EVALUATORS.register_module()
class OpenWorldEvaluator:
    """Scores every set under every protocol. The two settings only choose the headline."""

    def __init__(self, protocol: str = "trssl", scored_on: str = "unlabelled") -> None:
        check_protocol(protocol)
        if scored_on not in SCORED_SETS:
            raise OwcdError(f"Cannot score on '{scored_on}'. {suggest(scored_on, SCORED_SETS)}")
        self.protocol, self.scored_on = protocol, scored_on

    def score(self, truth: np.ndarray, predicted: np.ndarray, num_known: int) -> dict[str, Any]:
        """Score one set [N]. Rows whose truth is -1 are left out."""
        truth, predicted = truth[truth >= 0], predicted[truth >= 0]
        scores: dict[str, Any] = {
            protocol: open_world_accuracy(truth, predicted, num_known, protocol)
            for protocol in PROTOCOLS
        }
        for name, measure in (("nmi", normalized_mutual_info_score), ("ari", adjusted_rand_score)):
            scores[name] = 100 * float(measure(truth, predicted)) if len(truth) else float("nan")
        return {**scores, "rows": len(truth)}

    def headline(self, scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """Pick the reported figures from the ``scores`` of each set."""
        chosen = scores[self.scored_on]
        return {
            **chosen[self.protocol],
            "nmi": chosen["nmi"],
            "ari": chosen["ari"],
            "protocol": self.protocol,
            "scored_on": self.scored_on,
        }
