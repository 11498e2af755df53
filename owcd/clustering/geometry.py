"""All that `auto` learns about a collection before it looks at a label."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from owcd.clustering.bursts import REACH
from owcd.clustering.grain import TreeShape
from owcd.clustering.hierarchy import Hierarchy
from owcd.clustering.islands import island_cuts
from owcd.clustering.links import Links
from owcd.clustering.pieces import Pieces
from owcd.clustering.space import Space, centred_directions
from owcd.ops.kmeans import class_sums
from owcd.ops.neighbours import nearest_neighbours

SAMPLE_ROWS = 10_000  # from which the space is learned
NEAR_WEIGHT = 0.3  # of a row and of its neighbours, beside the rows that lie two steps away


class Geometry(NamedTuple):
    features: Tensor  # [N, D], as they were given
    space: Space
    directions: Tensor  # [N, W]: the rows in that space
    links: Links
    smooth: Tensor  # [N, W]: the directions, averaged with their neighbours
    hierarchy: Hierarchy
    shape: TreeShape
    islands: list[np.ndarray]  # each [N]: ways to cut the rows into clearly separate parts

    @classmethod
    def build(
        cls,
        features: Tensor,
        seed: int,
        say: Callable[[str], None],
        neighbours: Tensor | None = None,
    ) -> "Geometry":
        """Learn from at least two unit rows ``features [N, D]``.

        ``neighbours [N, k]`` among their `centred_directions` spare a search.
        """
        say("Learning in which directions the classes differ")
        generator = torch.Generator().manual_seed(seed)
        sample = torch.randperm(len(features), generator=generator)[:SAMPLE_ROWS].sort().values
        if neighbours is None or len(neighbours) != len(features) or len(sample) < len(features):
            neighbours = nearest_neighbours(centred_directions(features[sample]), REACH)
        space = Space.fit(features[sample], Links.between(neighbours), seed)
        directions = space(features)

        say("Linking each row to its neighbours")
        links = Links.build(directions)
        near = links.average(directions)
        smooth = F.normalize(NEAR_WEIGHT * (directions + near) + links.average(near), dim=1)

        say("Building the merge trees")
        hierarchy = Hierarchy.build(smooth, seed)
        shape = TreeShape.measure(hierarchy, directions, sample.numpy(), neighbours.numpy())
        # Whitening widens every gap, so gaps count as clear only if the given features have them.
        even = F.normalize(links.average(features, steps=2), dim=1)
        pieces = Pieces.gather(even, torch.from_numpy(hierarchy.trees[0].piece_of_row))
        islands = island_cuts(even, pieces)
        return cls(features, space, directions, links, smooth, hierarchy, shape, islands)

    def typicality(self, classes: Tensor) -> Tensor:
        """Return the share ``[N]`` of each row's class that lies no nearer to its middle."""
        sums, sizes = class_sums(self.smooth, classes, int(classes.max()) + 1)
        cosines = (self.smooth * F.normalize(sums, dim=1)[classes]).sum(dim=1)
        ranks = np.lexsort([cosines.numpy(), classes.numpy()]).argsort()
        return 1 - (sizes.cumsum(dim=0)[classes] - 1 - torch.from_numpy(ranks)) / sizes[classes]
