"""The semi-supervised k-means of GCD (Vaze et al., 2022), and a form with given class sizes."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.errors import OwcdError
from owcd.ops import pooling
from owcd.ops.row_buffer import RowBuffer

TOLERANCE = 1e-4
CHUNK_ELEMENTS = 2**22


def draw_seed() -> int:
    """Return a seed from torch's global generator, which the runner sets for each epoch."""
    return int(torch.randint(2**31, ()))


def class_means(features: Tensor, labels: Tensor, num_classes: int) -> Tensor:
    """Return each class's mean ``[K, D]``, which is zero for a class without rows."""
    sums, sizes = class_sums(features, labels, num_classes)
    return sums / sizes.clamp_min(1)[:, None]


def centre_logits(features: Tensor, centres: Tensor) -> Tensor:
    """Return minus half the squared distances [B,K], but for a term that all centres share."""
    return features @ centres.T - centres.square().sum(1) / 2


def class_sums(features: Tensor, labels: Tensor, num_classes: int) -> tuple[Tensor, Tensor]:
    """Return each class's sum ``[K, D]`` and size ``[K]``. Rows labelled -1 count for none."""
    sums = pooling.class_sums(features, labels + 1, num_classes + 1)
    return sums[1:], torch.bincount(labels + 1, minlength=num_classes + 1)[1:]


def nearest_centre(features: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Return each row's squared distance to its nearest centre ``[N]``, and which it is ``[N]``."""
    lengths = centres.square().sum(dim=1)
    least, nearest = RowBuffer(len(features)), RowBuffer(len(features))
    for chunk in features.split(max(1, CHUNK_ELEMENTS // len(centres))):
        values, indices = torch.addmm(lengths, chunk, centres.T, alpha=-2).min(dim=1)
        least.append(values)
        nearest.append(indices)
    distances = least.joined() + features.norm(dim=1).square()
    return distances.clamp_min(0), nearest.joined()


@torch.no_grad()
def semi_supervised_kmeans(
    features: Tensor,
    labels: Tensor,
    num_classes: int,
    seed: int = 0,
    restarts: int = 10,
    max_iters: int = 100,
    seed_neighbours: int = 1,
    start: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Cluster ``features [N, D]``, holding each labelled row in its class.

    ``labels [N]`` is -1 for none; with no label at all this is plain k-means. Distances are
    Euclidean, so normalise the features first for cosines. Return the centres ``[K, D]`` and the
    assignment ``[N]`` of the restart with the least total squared distance.

    A new centre starts at the mean of the ``seed_neighbours`` rows nearest to the one drawn. In
    many dimensions a single row is nearer to no other row than a known class's mean is, and so
    stays alone. Given the centres ``start [K, D]``, it runs once, from those.
    """
    if len(features) == 0:
        raise OwcdError("k-means needs at least one row.")
    needed = max(1, int(labels.max()) + 1)
    if num_classes < needed:
        raise OwcdError(f"k-means needs at least {needed} classes here, not {num_classes}.")
    features, labels = features.float(), labels.to(features.device, torch.long)
    generator = torch.Generator().manual_seed(seed)
    unlabelled = labels < 0
    free = features[unlabelled]
    given_sums, given_sizes = class_sums(features, labels, num_classes)
    if given_sizes.all() or len(free) == 0 or start is not None:
        restarts = 1  # nothing is drawn at random

    best_gain, best = -math.inf, (given_sums, labels)
    for _ in range(max(1, restarts)):
        if (centres := start) is None:
            centres = seed_centres(free, given_sums, given_sizes, generator, seed_neighbours)
        for _ in range(max(1, max_iters)):
            chosen = nearest_centre(free, centres)[1]
            sums, sizes = class_sums(free, chosen, num_classes)
            sums, sizes = sums + given_sums, (sizes + given_sizes)[:, None]
            # An empty cluster keeps its place.
            moved = torch.where(sizes > 0, sums / sizes.clamp_min(1), centres)
            shift = (moved - centres).norm(dim=1).sum().square()
            centres = moved
            if shift < TOLERANCE:
                break
        # The total squared distance is a constant less this sum.
        gain = float((sizes * centres.double().square()).sum())
        if gain > best_gain:
            best_gain, best = gain, (centres, labels.masked_scatter(unlabelled, chosen))
    return best


@torch.no_grad()
def balanced_kmeans(
    features: Tensor,
    labels: Tensor,
    shares: Tensor,
    seed: int = 0,
    restarts: int = 10,
    temperature: float = 0.05,
    rounds: int = 40,
) -> Tensor:
    """Cluster unit ``features [N, D]`` so that the unlabelled rows fall into ``shares [K]``.

    ``labels [N]`` is -1 for none. Return the assignment ``[N]`` of the tightest restart.
    """
    features, labels = features.float(), labels.to(features.device, torch.long)
    generator = torch.Generator().manual_seed(seed)
    free = features[labels < 0]
    given_sums, given_sizes = class_sums(features, labels, len(shares))
    wanted = (len(free) * shares / shares.sum()).to(features)[:, None]
    best_gain, best = -math.inf, labels
    for _ in range(max(1, restarts)):
        sums = seed_centres(free, given_sums, given_sizes, generator, neighbours=10)
        # Sinkhorn's class factors, which carry over from round to round as the centres settle.
        offsets = torch.zeros_like(wanted)
        for _ in range(rounds):
            logits = normalize(sums) @ free.T / temperature  # [K,N]
            for _ in range(3):
                plan = (logits + offsets).softmax(0)
                offsets += (wanted / plan.sum(1, keepdim=True).clamp_min(1e-6)).log()
            sums = given_sums + plan @ free
        gain = float(sums.norm(dim=1).sum())  # the total cosine of the rows to their centres
        if gain > best_gain:
            best_gain, best = gain, labels.masked_scatter(labels < 0, plan.argmax(0))
    return best


def plain_kmeans(features: Tensor, count: int, restarts: int = 10) -> tuple[Tensor, Tensor]:
    """Return the centres ``[K, D]`` and the assignment ``[N]`` that no label has shaped."""
    labels = torch.full((len(features),), -1)
    return semi_supervised_kmeans(features, labels, count, draw_seed(), restarts)


def seed_centres(
    free: Tensor, sums: Tensor, sizes: Tensor, generator: torch.Generator, neighbours: int = 1
) -> Tensor:
    """Start known classes at their means and the rest by k-means++ over the unlabelled rows."""
    centres = sums / sizes.clamp_min(1)[:, None]
    if len(free) == 0:
        return centres
    lengths = free.square().sum(dim=1)
    distances = nearest_centre(free, centres[sizes > 0])[0] if sizes.any() else None
    for index in (sizes == 0).nonzero().flatten().tolist():
        odds = distances if distances is not None and distances.any() else torch.ones(len(free))
        row = int(torch.multinomial(odds.cpu(), 1, generator=generator))
        centres[index] = free[row]
        to_new = (lengths - 2 * (free @ free[row]) + lengths[row]).clamp_min(0)
        if neighbours > 1:
            nearest = to_new.topk(min(neighbours, len(free)), largest=False).indices
            centres[index] = free[nearest].mean(0)
            to_new = nearest_centre(free, centres[index, None])[0]
        distances = to_new if distances is None else torch.minimum(distances, to_new)
    return centres
