"""Start from the groups that a person is looking at, and change them only on clear evidence."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from owcd.clustering.geometry import Geometry
from owcd.clustering.tree import squared_distances, ward_tree
from owcd.ops.kmeans import class_sums, semi_supervised_kmeans

HOLD = 4.0  # the lead in log-odds that takes a row out of a group which no label contradicts
TYPICAL = 0.8  # the support of labels on which a group joins a class that lies elsewhere


class Earlier(NamedTuple):
    groups: Tensor  # [N]: -1 for a new row; the kept groups come first
    num_kept: int
    were_shown: bool = True  # to the person, who may then have picked out their strays


class Held(NamedTuple):
    """The known classes come first, then the kept groups, and then the other groups."""

    classes: Tensor  # [N]; -1 for a row that is left open
    num_named: int  # known classes and kept groups
    holds: Tensor  # [N]: the lead in log-odds that another class needs in order to take a row

    @property
    def num_classes(self) -> int:
        return max(self.num_named, int(self.classes.max()) + 1)

    def moved_to(self, classes: Tensor) -> "Held":
        """Close the gaps among the unnamed ``classes [N]``. A row that moves loses its hold."""
        numbers = torch.cat([torch.arange(self.num_named), classes]).unique(return_inverse=True)[1]
        holds = self.holds * (classes == self.classes)
        return Held(numbers[self.num_named :], self.num_named, holds)


def resume(geometry: Geometry, labels: Tensor, scores: Tensor, earlier: Earlier) -> Held:
    """Name the ``earlier`` groups by ``labels [N]``, whose classifier gives ``scores [N, K_o]``."""
    groups, num_known = earlier.groups, scores.shape[1]
    num_groups = max(earlier.num_kept, int(groups.max()) + 1)
    # A label on a typical row speaks for its group. One on a stray speaks for little but itself.
    votes = (labels >= 0) & (groups >= earlier.num_kept)
    weights = geometry.typicality(groups + 1)[votes] ** 4 + 0.01
    support = np.zeros((num_groups, num_known))
    np.add.at(support, (groups[votes].numpy(), labels[votes].numpy()), weights.numpy())

    names = np.full(num_groups, -1)
    clear, classes = np.nonzero(
        support > np.maximum(support.sum(axis=1, keepdims=True) / 2, TYPICAL * earlier.were_shown)
    )
    names[clear] = classes
    homes, classes = linear_sum_assignment(np.sqrt(support), maximize=True)
    names[homes] = np.where(support[homes, classes] > 0, classes, names[homes])
    count = num_known + int((names < 0).sum())
    names[names < 0] = np.arange(num_known, count)
    named = torch.from_numpy(np.append(names, -1))[groups]

    # A new row among old ones starts in their class. The others may form classes of their own.
    share, nearest = geometry.links.average(torch.eye(count + 1)[named])[:, :count].max(dim=1)
    start = placed = torch.where((named < 0) & (labels < 0) & (share > 0.5), nearest, named)
    if num_known:  # a class that has no group takes the rows that look most like its labels
        likeliest = scores.argmax(dim=1)
        is_homeless = torch.from_numpy(~np.isin(likeliest, names))
        start = torch.where(is_homeless & (placed < num_known), likeliest, placed)

    # The more labels object, in its own group above all, the less a row's earlier place is worth.
    objections = torch.bincount(named[(labels >= 0) & (labels != named)] + 1, minlength=count + 1)
    holds = HOLD / (1 + objections[placed + 1] + objections[1:].sum() / 10)
    holds[(placed < 0) | (start != placed)] = 0
    holds[(groups >= 0) & (groups < earlier.num_kept)] = HOLD
    return Held(torch.where(labels >= 0, labels, start), num_known + earlier.num_kept, holds)


def adopt(held: Held, fresh: Tensor, is_free: Tensor, num_known: int) -> Held:
    """Take up those new classes of a ``fresh [N]`` start in which most rows are free ``[N]``.

    Any other open row goes where the rest of its fresh class is held.
    """
    places = torch.zeros(int(fresh.max()) + 1, max(1, held.num_classes))
    places.index_put_((fresh[~is_free], held.classes[~is_free]), torch.ones(()), accumulate=True)
    is_adopted = (fresh >= num_known) & (2 * places.sum(dim=1) < fresh.bincount())[fresh]
    usual = torch.where(fresh < num_known, fresh, places.argmax(dim=1)[fresh])
    classes = torch.where(held.classes < 0, usual, held.classes)
    return held.moved_to(torch.where(is_free & is_adopted, held.num_classes + fresh, classes))


def with_count(geometry: Geometry, labels: Tensor, held: Held, count: int) -> Held:
    """Merge the closest classes, or halve the largest, until there are ``count``."""
    if count < held.num_classes:
        sums, sizes = class_sums(geometry.smooth, held.classes, held.num_classes)
        sizes = sizes.clamp_min(1)
        squares = squared_distances((sums / sizes[:, None]).numpy())
        owners = ward_tree(squares, sizes.numpy(), held.num_named).cut(count)
        return held._replace(classes=torch.from_numpy(owners)[held.classes])
    classes, holds = held.classes.clone(), held.holds.clone()
    for new in range(held.num_classes, count):
        rows = (classes == classes[labels < 0].mode().values).nonzero().flatten()
        halves = semi_supervised_kmeans(geometry.smooth[rows], labels[rows].clamp_max(0), 2)[1]
        classes[rows[halves == 1]], holds[rows] = new, 0
    return Held(classes, held.num_named, holds)
