"""Stand one row in for each burst while fitting, and hand the result back to its frames."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.bursts import join_groups, members_by_group, num_alike
from owcd.ops.kmeans import class_sums

ODD_FRAME = 0.003  # the chance that a frame is not of its burst's class, before one has seen it


class Subjects(NamedTuple):
    of_row: Tensor  # [N], numbered in the order of their first rows
    labels: Tensor  # [S]

    @classmethod
    def form(cls, features: Tensor, groups: np.ndarray, labels: np.ndarray) -> "Subjects":
        """Make one subject of each of ``groups [N]``, or one for each label that it holds."""
        parts = groups * (labels.max() + 2)
        for members in members_by_group(groups):
            given = members[labels[members] >= 0]
            if len(set(labels[given])) > 1:
                nearest = torch.cdist(features[members], features[given]).argmin(dim=1).numpy()
                own = labels[members]
                parts[members] += np.where(own >= 0, own, labels[given][nearest])
        of_row = join_groups(parts)
        subject_labels = np.full(of_row.max() + 1, -1)
        np.maximum.at(subject_labels, of_row, labels)
        return cls(torch.from_numpy(of_row), torch.from_numpy(subject_labels))

    @property
    def sizes(self) -> Tensor:
        return torch.bincount(self.of_row)

    def average(self, features: Tensor) -> Tensor:
        """Return each subject's unit mean: ``[N, D] -> [S, D]``."""
        if len(self.labels) == len(features):
            return features
        return F.normalize(class_sums(features, self.of_row, len(self.labels))[0], dim=1)

    def commonest(self, values: Tensor) -> Tensor:
        """Return each subject's commonest of ``values [N]``, and -1 only where it has no other."""
        votes = num_alike(self.of_row.numpy(), values.numpy()) * (values.numpy() >= 0)
        return values[self._best_rows(torch.from_numpy(votes))]

    def typical_rows(self, features: Tensor, means: Tensor) -> Tensor:
        """Return the row ``[S]`` that lies nearest to each of the subjects' ``means [S, D]``."""
        if len(means) == len(features):
            return torch.arange(len(features))
        return self._best_rows((features * means[self.of_row]).sum(dim=1))

    def _best_rows(self, merits: Tensor) -> Tensor:
        order = merits.argsort(descending=True, stable=True)
        return order[np.unique(self.of_row[order].numpy(), return_index=True)[1]]


def frame_membership(of_burst: Tensor, alone: Tensor) -> Tensor:
    """Join frames' bursts' probabilities ``[N, K]`` with those that they get ``alone [N, K]``.

    A frame follows its burst unless the two all but rule each other out.
    """
    # Calibration hedges against errors that a frame shares with its burst. Cubing undoes that.
    firm = [F.normalize(each**3, p=1, dim=1) for each in (of_burst, alone)]
    agreement = (firm[0] * firm[1]).sum(dim=1, keepdim=True)
    return of_burst.lerp(alone, ODD_FRAME / (ODD_FRAME + agreement))
