"""Fill the marked tables of docs/results.md, and draw its figures, from the finished runs."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from results_experiments import CLAIMS, EXPERIMENTS, SEEDS, SWEEPS, WITH_CURVES
from sklearn.metrics import normalized_mutual_info_score

from owcd.comparison.formats import PARTS, gain_text, interval_text, markdown_table, spread_text
from owcd.comparison.spread import paired_difference, summarise
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_text
from owcd.fileio.runs import Run, read_record
from owcd.ops.matching import matched_hits
from owcd.visualization import plot_runs

TITLES = {name: experiment.title for name, experiment in EXPERIMENTS.items()} | {
    "auto_given": "`auto`, count given",
    "auto_estimated": "`auto`, count estimated",
}
# Each diagnostic's heading and decimals.
DIAGNOSTICS = {
    "num_classes": ("classes", 0),
    "pseudo_label_accuracy": ("pseudo-labels", 1),
    "pu_auroc": ("AUROC", 2),
    "pu_known_share": ("called known", 2),
    "pu_prior": ("prior", 2),
    "true_prior": ("truly known", 2),
    "subclass_accuracy": ("sub-classes", 1),
}


def number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def finished(self, name: str) -> list[Run]:
        runs = (Run(self.folder / name / f"seed_{seed}") for seed in EXPERIMENTS[name].seeds)
        return [run for run in runs if run.finished]

    def figures(self, name: str, key: str) -> dict[int, Any]:
        """Return a figure of ``metrics.json``, or a diagnostic, for each finished seed."""
        if name not in EXPERIMENTS:
            paths = {seed: self.folder / name / f"seed_{seed}.json" for seed in SEEDS}
            return {
                seed: read_record(path).get(key) for seed, path in paths.items() if path.exists()
            }
        return {
            run.seed: (run.history[-1] | run.metrics | run.metrics["diagnostics"]).get(key)
            for run in self.finished(name)
        }

    def gain(self, name: str, reference: str, key: str = "all") -> dict[str, Any] | None:
        return paired_difference(self.figures(name, key), self.figures(reference, key))

    def table(self, names: Sequence[str], *diagnostics: str) -> str:
        rows = []
        for name in names:
            cells = [spread_text(summarise(self.figures(name, part).values())) for part in PARTS]
            for key in diagnostics:
                mean = summarise(self.figures(name, key).values())["mean"]
                cells.append(number(mean, DIAGNOSTICS[key][1]))
            rows.append([TITLES[name], *cells])
        headings = [DIAGNOSTICS[key][0] for key in diagnostics]
        return markdown_table(["", *PARTS, *headings], rows)


def verdict(gain: dict[str, Any] | None) -> str:
    if gain is None or gain["within_noise"] is None:
        return "too few seeds"
    if gain["within_noise"]:
        return "within the noise"
    return "**holds**" if gain["mean"] > 0 else "**reversed**"


def claims_table(results: Results) -> str:
    rows = []
    for text, better, worse, published in CLAIMS:
        gain = results.gain(better, worse)
        rows.append([text, published, gain_text(gain), interval_text(gain), verdict(gain)])
    return markdown_table(
        ["claim", "published gain", "gain here", "95% interval", "verdict"], rows, left=2
    )


def sweep_table(results: Results, name: str) -> str:
    sweep = SWEEPS[name]
    runs = {value: f"{name}_{value}" for value in sweep.options} | {sweep.preset: sweep.method}
    runs = dict(sorted(runs.items()))
    spreads = (
        spread_text(summarise(results.figures(run, "all").values())) for run in runs.values()
    )
    in_use = [summarise(results.figures(run, "classes_in_use").values()) for run in runs.values()]
    rows = [["all", *spreads], ["classes in use", *(number(each["mean"], 0) for each in in_use)]]
    header = [f"{value:g}{' (preset)' * (value == sweep.preset)}" for value in runs]
    return markdown_table([sweep.symbol, *header], rows)


def superclass_ids(class_names: Sequence[str]) -> np.ndarray:
    """Return the superclass [100] of each of CIFAR-100's ``class_names``."""
    lines = (Path(__file__).parent / "cifar100_superclasses.txt").read_text().splitlines()
    members = [line.split()[1:] for line in lines if not line.startswith("#")]
    ids = {name: number for number, names in enumerate(members) for name in names}
    return np.array([ids[name] for name in class_names])


def coarse_agreement(truth: np.ndarray, coarse: np.ndarray, ids: np.ndarray) -> list[float]:
    """Return accuracy and NMI against the superclasses."""
    return [
        100 * float(matched_hits(ids[truth], coarse).mean()),
        100 * float(normalized_mutual_info_score(ids[truth], coarse)),
    ]


def superclass_table(results: Results) -> str:
    from sklearn.cluster import KMeans

    def agreement(run: Run) -> list[float]:
        outputs = run.outputs()
        if "levels" in outputs:
            coarse = outputs["levels"][:, 0]
        else:
            clusterer = KMeans(20, n_init=3, random_state=run.seed)
            coarse = clusterer.fit_predict(outputs["features"].astype(np.float32))
        return coarse_agreement(outputs["truth"], coarse, superclass_ids(run.class_names))

    rows, found = [], {}
    for name in ("kmeans", "tida", "no_alignment", "full_tida"):
        by_seed = {run.seed: agreement(run) for run in results.finished(name)}
        found[name] = [{seed: by_seed[seed][column] for seed in by_seed} for column in range(2)]
        title = "k-means with 20 clusters" if name == "kmeans" else TITLES[name]
        rows.append([title, *(spread_text(summarise(each.values())) for each in found[name])])
        if name.endswith("no_alignment"):
            pairs = zip(found[name.replace("no_alignment", "tida")], found[name], strict=True)
            gains = (paired_difference(*pair) for pair in pairs)
            rows.append(["*gain from alignment*", *map(gain_text, gains)])
    return markdown_table(["", "accuracy", "NMI"], rows)


def tables(results: Results) -> dict[str, str]:
    methods = ["guided_kmeans", "seeded_kmeans", "seeded_gcd", "auto_given", "auto_estimated"]
    refiners = ["no_refiner", "vpu", "nnpu", "dist_pu"]
    of_refiners = ["pu_auroc", "pu_known_share", "pu_prior", "true_prior"]
    levels = ["trssl", "tida", "full_tida", "algorithm_1"]
    return {
        "claims": claims_table(results),
        "methods": results.table(methods, "num_classes"),
        "refiners": results.table(
            ["trailer" if name == "vpu" else name for name in refiners], *of_refiners
        ),
        "clothing": results.table([f"clothing_{name}" for name in refiners], *of_refiners),
        "levels": results.table(levels, "pseudo_label_accuracy", "subclass_accuracy"),
        "superclasses": superclass_table(results),
        # The other sweeps are flat, so the figure is enough for them.
        **{name: sweep_table(results, name) for name in ("classes", "epsilon")},
    }


def fill(page: str, blocks: dict[str, str]) -> str:
    """Replace what stands between each ``<!-- table: NAME -->`` and the next ``<!-- end -->``."""
    for name, block in blocks.items():
        match = re.search(rf"<!-- table: {name} -->(.*?)<!-- end -->", page, re.DOTALL)
        if match is None:
            raise OwcdError(f"The page has no place for the table '{name}'.")
        page = f"{page[: match.start(1)]}\n\n{block}\n\n{page[match.end(1) :]}"
    return page


def draw_figures(results: Results, folder: Path) -> None:
    swept = [f"{name}_{value}" for name, sweep in SWEEPS.items() for value in sweep.options]

    def all_seeds(*names: str) -> list[Run]:
        return [run for name in names for run in results.finished(name)]

    def first_seeds(*names: str) -> list[Run]:
        return [run for name in names for run in results.finished(name)[:1]]

    figures = {
        "sensitivity": ("sensitivity", all_seeds("trailer", "tida", *swept)),
        "neural_collapse": ("neural_collapse", all_seeds(*WITH_CURVES)),
        "affinity": ("affinity", first_seeds("tida")),
        "affinity_without_alignment": ("affinity", first_seeds("no_alignment")),
        "superclasses": ("superclasses", first_seeds("tida")),
    }
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, (kind, runs) in figures.items():
            for path in plot_runs([run.folder for run in runs], scratch, [kind]) if runs else []:
                shutil.copyfile(path, folder / f"{name}.png")


def write_page(page: Path, work_dir: Path) -> None:
    results = Results(work_dir)
    write_text(page, fill(page.read_text(encoding="utf-8"), tables(results)))
    draw_figures(results, page.parent / "figures")
