"""Build the algorithm of a new run: its class count, its starting weights, and early warnings."""

import tempfile
from typing import Any

import torch
from torch.nn.functional import adaptive_avg_pool2d

from owcd.algorithms import Algorithm
from owcd.clustering.counters import build_counter
from owcd.datasets import Split
from owcd.engine import OpenWorldRunner, Reporter
from owcd.engine.build import build_algorithm, build_loader
from owcd.engine.provenance import plugin_hash
from owcd.engine.reporter import SilentReporter
from owcd.engine.scoring import Scorer
from owcd.errors import OwcdError
from owcd.fileio.config_names import shipped_names
from owcd.fileio.problems import count_of
from owcd.models import SinkhornAssigner
from owcd.ops.devices import pick_device
from owcd.ops.distributed import all_gather, world_size
from owcd.registry import EVALUATORS
from owcd.structures import Config, Task, TrainingData
from owcd.training.benchmark import seconds_per_row
from owcd.training.prelude import prelude_config
from owcd.training.pretraining import load_starting_weights, starts_from_scratch

SLOW_RUN_HOURS = 2
COUNTED_PIXELS = 16  # the side to which images shrink when their pixels stand in for features


def start_algorithm(
    cfg: Config, split: Split, reporter: Reporter
) -> tuple[Algorithm, dict[str, Any]]:
    """Build a new algorithm with its starting weights, and the notes that its checkpoints keep."""
    task, is_counted = _first_task(cfg, split)
    counter = build_counter(cfg["model"].get("class_counter"))
    algorithm = build_algorithm(cfg, task, pick_device())
    if is_counted or not starts_from_scratch(cfg) or cfg.get("earlier_stage"):
        check_run(cfg, split)  # before any pre-training or counting
    _warn_if_batch_is_small(cfg, algorithm, split, reporter)
    _warn_if_slow(cfg, algorithm, split, reporter)
    weights = load_starting_weights(cfg, algorithm, split, reporter)
    if len(algorithm.task.input_shape) > 1:
        reporter.say(f"Starting weights: {weights}")
    notes: dict[str, Any] = dict(split_fingerprint=split.fingerprint, starting_weights=weights)
    notes["plugin_hash"] = plugin_hash(cfg)
    if not is_counted:
        return algorithm, notes

    features = _features_to_count(cfg, algorithm, split.data)
    labels = split.data.padded_labels()
    estimate = torch.tensor(counter(features, labels, cfg["randomness"]["seed"])[:3])
    count, low, high = all_gather(estimate[None].to(pick_device()))[0].tolist()
    nothing_new = ": no new class" if count == split.data.num_known else ""
    classes = count_of(count, "class", "classes")
    reporter.say(f"Estimated {classes} (plausibly {low} to {high}){nothing_new}.")
    counted = build_algorithm(cfg, Task.of(split.data, count), pick_device())
    _warn_if_batch_is_small(cfg, counted, split, reporter)
    if cfg["load_from"] is not None:
        reporter.warn("With an estimated class count, load_from keeps the backbone alone.")
    counted.network.backbone.load_state_dict(algorithm.network.backbone.state_dict())
    return counted, {**notes, "class_count_range": [low, high]}


def _first_task(cfg: Config, split: Split) -> tuple[Task, bool]:
    """Return the task, and whether its class count is a stand-in until the classes are counted."""
    count = cfg["model"].get("num_classes")
    if count is None:
        count = len(split.class_names) if split.classes_complete else "auto"
    if count == "auto":
        return Task.of(split.data, split.data.num_known + 1), True
    if not isinstance(count, int):
        raise OwcdError(f"model.num_classes is a whole number or 'auto', not {count!r}.")
    return Task.of(split.data, count), False


def _features_to_count(cfg: Config, algorithm: Algorithm, data: TrainingData) -> torch.Tensor:
    """Return the pre-trained backbone's features [N,D], or else the inputs themselves."""

    def measure(rows: torch.Tensor, _ids: torch.Tensor) -> dict[str, torch.Tensor]:
        if starts_from_scratch(cfg):
            if rows.ndim == 4 and max(rows.shape[2:]) > COUNTED_PIXELS:
                rows = adaptive_avg_pool2d(rows.float(), COUNTED_PIXELS)
            return {"features": rows.flatten(1).float()}
        return {"features": algorithm.network.pool(algorithm.augmenter.plain(rows))}

    return algorithm.sweep(data.inputs, measure)["features"].cpu()


def check_run(cfg: Config, split: Split) -> None:
    """A part's settings are checked by its constructor, so build a whole run and throw it away."""
    scorer = Scorer(split, EVALUATORS.build(cfg["val_evaluator"]))
    algorithm = build_algorithm(cfg, _first_task(cfg, split)[0], pick_device())
    # A runner that is refused leaves its log open, which Windows then cannot delete.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        trial = {**cfg, "work_dir": scratch}
        OpenWorldRunner(trial, algorithm, split.data, SilentReporter(), scorer).close()


def _warn_if_batch_is_small(
    cfg: Config, algorithm: Algorithm, split: Split, reporter: Reporter
) -> None:
    if cfg["smoke"] or not isinstance(getattr(algorithm, "assigner", None), SinkhornAssigner):
        return
    loader, classes = build_loader(cfg, split.data), algorithm.task.num_classes
    rows = loader.batch_size
    if not getattr(algorithm, "assign_labelled_rows", False):
        rows -= min(loader.labelled_size, len(split.data.labels))
    if rows < classes:
        reporter.warn(
            f"A batch has {count_of(rows, 'row')} to assign, too few for Sinkhorn to fill "
            f"{classes} classes, so its targets will be poor. Raise train_dataloader.batch_size; "
            "micro_batch_size keeps the memory down."
        )


def _warn_if_slow(cfg: Config, algorithm: Algorithm, split: Split, reporter: Reporter) -> None:
    """Say so if the whole run would take hours on this CPU."""
    loader = build_loader(cfg, split.data)
    if pick_device().type != "cpu" or cfg["smoke"] or len(algorithm.task.input_shape) == 1:
        return
    rows, earlier = loader.batch_size * len(loader) * cfg["train_cfg"]["max_epochs"], cfg
    while len(split.data.labels) and (earlier := prelude_config(earlier) or {}):
        loader = build_loader(earlier, split.data)
        rows += loader.batch_size * len(loader) * earlier["train_cfg"]["max_epochs"]
    hours = rows * seconds_per_row(algorithm) / world_size() / 3600
    if hours > SLOW_RUN_HOURS:
        own = f"{str(cfg['name']).partition('/')[0]}/digits"
        reporter.warn(
            f"On this CPU the run will take roughly "
            f"{f'{hours / 24:.0f} days' if hours > 36 else f'{hours:.0f} hours'}, and any "
            f"pre-training comes on top. {own if own in shipped_names() else 'trailer/digits'} "
            "trains in about a minute, and --smoke tries this config in a few steps."
        )
