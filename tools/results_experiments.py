"""The experiments behind docs/results.md, and the papers' claims that they test."""

from typing import Any, NamedTuple

# No preset was tuned on these.
SEEDS = (10, 11, 12, 13, 14)
# These are scored as they train, for the neural-collapse figure; the others only at the end.
WITH_CURVES = ("trailer", "learnable", "trssl", "tida")
TEMPERATURES = [f"model.{loss}_loss.temperature" for loss in ("supervised", "prototype", "etf")]


class Experiment(NamedTuple):
    title: str
    method: str
    options: dict[str, Any] = {}
    seeds: tuple[int, ...] = SEEDS


EXPERIMENTS = {
    "trailer": Experiment("TRAILER", "trailer"),
    "trssl": Experiment("TRSSL", "trssl"),
    "tida": Experiment("TIDA", "tida"),
    "kmeans": Experiment("k-means", "kmeans"),
    "guided_kmeans": Experiment(
        "Semi-supervised k-means", "kmeans", {"model.semi_supervised": True}
    ),
    "seeded_kmeans": Experiment(
        "The same, `seed_neighbours=10`",
        "kmeans",
        {"model.semi_supervised": True, "model.seed_neighbours": 10},
    ),
    "gcd": Experiment("GCD", "gcd"),
    "seeded_gcd": Experiment("GCD, `seed_neighbours=10`", "gcd", {"model.seed_neighbours": 10}),
    "orca": Experiment("ORCA", "orca"),
    "reallocate": Experiment("ETF, reallocate", "trailer", {"model.head.variant": "reallocate"}),
    "rotation": Experiment("ETF, rotation", "trailer", {"model.head.variant": "rotation"}),
    "learnable": Experiment("learnable head", "trailer", {"model.head": "LearnableHead"}),
    "softmax": Experiment("softmax assigner", "trailer", {"model.assigner": "SoftmaxAssigner"}),
    "no_calibration": Experiment("no calibration", "trailer", {"model.prototype_loss": None}),
    "no_alignment": Experiment("no alignment loss", "tida", {"model.alignment_loss": None}),
    "two_fine": Experiment("4 levels, two fine", "tida", {"model.head.ratios": [0.2, 1, 2, 3]}),
    "two_coarse": Experiment(
        "4 levels, two coarse", "tida", {"model.head.ratios": [0.2, 0.4, 1, 2]}
    ),
    "five_levels": Experiment("5 levels", "tida", {"model.head.ratios": [0.2, 0.4, 1, 2, 3]}),
}
REFINERS = {
    "no_refiner": Experiment("no refiner", "trailer", {"model.refiner": None}),
    "nnpu": Experiment("nnPU", "trailer", {"model.refiner": "NNPURefiner"}),
    "dist_pu": Experiment("Dist-PU", "trailer", {"model.refiner": "DistPURefiner"}),
}
# Classes of unequal size, for which Sinkhorn's prior is wrong.
CLOTHING = {"train_dataloader.dataset.file": "clothing.npz", "split.known_classes": 5}
EXPERIMENTS |= REFINERS | {
    f"clothing_{name}": experiment._replace(options=experiment.options | CLOTHING)
    for name, experiment in {**REFINERS, "vpu": EXPERIMENTS["trailer"]}.items()
}
# The preset tones TIDA's other levels down, which could hide what they do.
FULL_WEIGHT = {"model.taxonomy_loss.weight": 1.0, "model.alignment_loss.weight": 1.0}
ALGORITHM_1 = {"model.aligned_levels": "all", "model.labelled_targets": "assigner"}
EXPERIMENTS |= {
    "full_tida": Experiment("TIDA, full weights", "tida", FULL_WEIGHT),
    "algorithm_1": Experiment("Algorithm 1, full weights", "tida", FULL_WEIGHT | ALGORITHM_1),
}


class Sweep(NamedTuple):
    symbol: str
    method: str
    preset: float  # the value of the method's own run, which is not trained twice
    options: dict[float, dict[str, Any]]


SWEEPS = {
    "classes": Sweep(
        "K",
        "trailer",
        100,
        {count: {"model.num_classes": count} for count in (80, 90, 110, 120, 130)},
    ),
    "tau": Sweep(
        "τ",
        "trailer",
        0.1,
        {tau: dict.fromkeys(TEMPERATURES, tau) for tau in (0.05, 0.3, 0.5, 1.0)},
    ),
    "epsilon": Sweep(
        "ε",
        "trailer",
        0.05,
        {epsilon: {"model.assigner.epsilon": epsilon} for epsilon in (0.02, 0.03, 0.07, 0.09)},
    ),
    "alpha": Sweep(
        "α",
        "tida",
        0.2,
        {alpha: {"model.head.ratios": [alpha, 1, 2]} for alpha in (0.1, 0.4, 0.6, 0.8)},
    ),
    "beta": Sweep(
        "β",
        "tida",
        2,
        {beta: {"model.head.ratios": [0.2, 1, beta]} for beta in (1.25, 1.5, 1.75, 2.5, 3)},
    ),
}
for _name, _sweep in SWEEPS.items():
    for _value, _options in _sweep.options.items():
        EXPERIMENTS[f"{_name}_{_value}"] = Experiment(
            f"{_sweep.symbol} = {_value}", _sweep.method, _options
        )


class Claim(NamedTuple):
    """That ``better`` scores higher on all classes than ``worse``."""

    text: str
    better: str
    worse: str
    published: str = "-"  # the gain on CIFAR-100 in the paper's supplement, where it gives one


CLAIMS = [
    Claim("VPU beats no refiner", "trailer", "no_refiner", "+1.9 (Table 7)"),
    Claim("nnPU beats no refiner", "nnpu", "no_refiner", "+2.0 (Table 7)"),
    Claim("Dist-PU beats no refiner", "dist_pu", "no_refiner", "+0.6 (Table 7)"),
    Claim("VPU beats no refiner, on clothes", "clothing_vpu", "clothing_no_refiner"),
    Claim("nnPU beats no refiner, on clothes", "clothing_nnpu", "clothing_no_refiner"),
    Claim("Dist-PU beats no refiner, on clothes", "clothing_dist_pu", "clothing_no_refiner"),
    Claim("The fixed ETF beats reallocating it", "trailer", "reallocate", "+0.7 (Table 8)"),
    Claim("The fixed ETF beats rotating it", "trailer", "rotation", "+1.5 (Table 8)"),
    Claim("The fixed ETF beats a learnable head", "trailer", "learnable"),
    Claim("Sinkhorn beats softmax", "trailer", "softmax"),
    Claim("The prototype calibration helps", "trailer", "no_calibration"),
    Claim("TRAILER beats ORCA", "trailer", "orca", "+9.6 (Table 5, 10% labelled)"),
    Claim("TRAILER beats GCD", "trailer", "gcd", "+7.5 (Table 6, 80 known)"),
    Claim("TIDA beats TRSSL", "tida", "trssl", "+5.9 (Table XI, count estimated)"),
    Claim("TIDA at full weights beats TRSSL", "full_tida", "trssl", "+5.9 (the same)"),
    Claim("At full weights, TIDA's code beats its Algorithm 1", "full_tida", "algorithm_1"),
    Claim("The alignment loss helps", "tida", "no_alignment"),
    Claim("3 levels beat 4 with two fine ones", "tida", "two_fine", "+6.1 (Table VII)"),
    Claim("3 levels beat 4 with two coarse ones", "tida", "two_coarse", "+4.3 (Table VII)"),
    Claim("3 levels beat 5", "tida", "five_levels", "+3.3 (Table VII)"),
]
