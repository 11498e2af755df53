"""Find the clusters that a network has formed, whatever its head makes of them."""

from torch import Tensor

from owcd.algorithms.base import Algorithm
from owcd.algorithms.predictor import Outputs
from owcd.models.priors import BalancedPrior
from owcd.ops.distributed import from_first_process
from owcd.ops.kmeans import balanced_kmeans, draw_seed
from owcd.ops.neighbours import smooth_over_neighbours
from owcd.structures import TrainingData


def find_clusters(algorithm: Algorithm, data: TrainingData) -> tuple[Tensor, Tensor]:
    """Return every training row's feature [N,D] and its cluster [N], in classes of equal size.

    The projections are clustered, since the head's losses have cut the features along its own
    boundaries, right or wrong.
    """

    def encode(rows: Tensor, _ids: Tensor) -> Outputs:
        return algorithm.network.encode(algorithm.augmenter.plain(rows))._asdict()

    encoded = algorithm.sweep(data.inputs, encode)
    labels = data.padded_labels()
    class_size = len(labels) // algorithm.task.num_classes
    clusters = balanced_kmeans(
        smooth_over_neighbours(
            encoded["projections"], rounds=10, count=min(max(class_size // 20, 3), 30)
        ),
        labels,
        shares=BalancedPrior(algorithm.task).shares,
        seed=draw_seed(),
    )
    return encoded["features"], from_first_process(clusters)
