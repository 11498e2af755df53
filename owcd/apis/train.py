"""Train or test from a config."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import adaptive_avg_pool2d

from owcd.algorithms import Algorithm
from owcd.clustering.counters import build_counter
from owcd.datasets import Split
from owcd.engine import OpenWorldRunner, Reporter, run_folder, smoke
from owcd.engine.build import build_algorithm, build_loader, build_split
from owcd.engine.checkpoint import (
    Checkpoint,
    list_checkpoints,
    load_state,
    read_checkpoint,
    stored_task,
)
from owcd.engine.config import load_config, shipped_names
from owcd.engine.launch import allow_determinism, join_processes, keep_freed_memory, pick_device
from owcd.engine.memory import explained_memory_errors
from owcd.engine.provenance import plugin_hash
from owcd.engine.reporter import SilentReporter
from owcd.engine.results import finish_run
from owcd.engine.scoring import Scorer
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.models import SinkhornAssigner
from owcd.ops.distributed import all_gather, rank, world_size
from owcd.registry import EVALUATORS
from owcd.structures import Config, Task, TrainingData
from owcd.training.benchmark import seconds_per_row
from owcd.training.follow_up import adopt_source_run, hand_over
from owcd.training.prelude import has_begun, prelude_config, train_prelude
from owcd.training.pretraining import load_starting_weights, starts_from_scratch
from owcd.training.resuming import as_trained, joint_plugin_hash, report_changes

__all__ = ["evaluate", "load_config", "train"]

SLOW_RUN_HOURS = 2
COUNTED_PIXELS = 16  # the side to which images shrink when their pixels stand in for features
NOTE_KEYS = (
    *("split_fingerprint", "starting_weights", "class_count_range", "plugin_hash"),
    "earlier_stage_seconds",
)


def train(cfg: Config, reporter: Reporter | None = None) -> dict[str, Any]:
    """Train from a config that `load_config` returned, and return ``metrics.json``'s content."""
    cfg, reporter = _open(cfg, reporter)
    with explained_memory_errors(cfg):
        return _train(cfg, reporter)


def _train(cfg: Config, reporter: Reporter) -> dict[str, Any]:
    folder = Path(cfg["work_dir"])
    source = folder if cfg["resume"] is True else Path(cfg["resume"] or "")
    if cfg["resume"] is True and not folder.is_dir():
        raise OwcdError(f"There is no checkpoint to resume from: {folder} does not exist.")
    in_prelude = source == folder and has_begun(folder) and not list_checkpoints(folder)
    checkpoint = (
        read_checkpoint(source, reporter.warn) if cfg["resume"] and not in_prelude else None
    )
    run_folder.check_writable(folder)
    split, scorer = _load_data(cfg, reporter)
    if checkpoint is None:
        algorithm, notes = _start_algorithm(cfg, split, reporter)
        if cfg.get("earlier_stage") and cfg["load_from"] is not None:
            reporter.say("load_from takes the place of the config's prelude (earlier_stage).")
        elif cfg.get("earlier_stage"):
            seconds = train_prelude(cfg, algorithm, split.data, reporter)
            notes["earlier_stage_seconds"] = seconds
        if cfg["first_stage"]:
            hand_over(cfg, algorithm, split)
    else:
        cfg = as_trained(cfg, checkpoint, reporter)
        algorithm, notes = _restore_algorithm(cfg, split, checkpoint)
        report_changes(cfg, checkpoint, reporter)
        notes["plugin_hash"] = joint_plugin_hash(cfg, checkpoint)

    with closing(OpenWorldRunner(cfg, algorithm, split.data, reporter, scorer, notes)) as runner:
        done = 0 if checkpoint is None else checkpoint["meta"]["epoch"]
        if done > runner.max_epochs:
            raise OwcdError(f"The checkpoint is from epoch {done}, past train_cfg.max_epochs.")
        if rank() == 0:
            own_run = bool(done) and folder.resolve() in (source.resolve(), source.resolve().parent)
            if not (own_run and done == runner.max_epochs):
                run_folder.set_aside(folder, reporter, done if own_run else None)
            run_folder.write_records(folder, cfg, split)
        runner.train(checkpoint)
        if done == runner.epoch:  # it had ended already
            runner.score(done)
        metrics = finish_run(runner, scorer, runner.epoch)
    reporter.say(f"Results are in {folder}")
    return metrics


def evaluate(
    cfg: Config, checkpoint_path: str | Path, reporter: Reporter | None = None
) -> dict[str, Any]:
    """Score a checkpoint on the split that it was trained on, whatever the config's seed."""
    checkpoint = read_checkpoint(checkpoint_path)
    stored_task(checkpoint)
    meta, path = checkpoint["meta"], Path(checkpoint_path)
    beside = (path if path.is_dir() else path.parent) / f"test_epoch_{meta['epoch']}"
    trained = {key: meta["config"][key] for key in ("randomness", "smoke")}
    cfg, reporter = _open({**cfg, **trained, "work_dir": cfg["work_dir"] or str(beside)}, reporter)
    folder = Path(cfg["work_dir"])
    own = list_checkpoints(folder)
    if own and path.resolve() not in (folder.resolve(), own[-1].resolve()):
        raise OwcdError(f"That would overwrite the results in {folder}. Choose another --work-dir.")
    run_folder.check_writable(folder)
    split, scorer = _load_data(cfg, reporter)
    cfg = as_trained(cfg, checkpoint, reporter)
    algorithm, notes = _restore_algorithm(cfg, split, checkpoint)
    report_changes(cfg, checkpoint, reporter, scoring_only=True)
    with closing(OpenWorldRunner(cfg, algorithm, split.data, reporter, scorer, notes)) as runner:
        runner.history = meta["history"]
        with explained_memory_errors(cfg):
            runner.score(meta["epoch"])
        if rank() == 0:
            run_folder.write_records(folder, cfg, split)
        metrics = finish_run(runner, scorer, meta["epoch"])
    reporter.say(f"Results are in {folder}")
    return metrics


def _open(cfg: Config, reporter: Reporter | None) -> tuple[Config, Reporter]:
    join_processes(cfg["launcher"], cfg["env_cfg"]["dist_cfg"].get("backend"))
    keep_freed_memory()
    allow_determinism(cfg["randomness"]["deterministic"])
    cfg = adopt_source_run(cfg) if cfg["first_stage"] else cfg
    cfg = smoke.shrink(cfg) if cfg["smoke"] else cfg
    cfg = {**cfg, "work_dir": str(cfg["work_dir"] or run_folder.default_folder(cfg))}
    return cfg, (reporter or Reporter()) if rank() == 0 else SilentReporter()


def _load_data(cfg: Config, reporter: Reporter) -> tuple[Split, Scorer]:
    evaluator = EVALUATORS.build(cfg["val_evaluator"])
    split = build_split(cfg)
    sizes = split.sizes()
    device = pick_device().type.upper().replace("CUDA", "GPU")
    reporter.say(
        f"{cfg['name']}, seed {cfg['randomness']['seed']}, on the {device}"
        + (f" in {world_size()} processes" if world_size() > 1 else "")
        + (" (SMOKE RUN: a few steps on a sample)" if cfg["smoke"] else "")
    )
    novel = "any number of novel classes"
    if split.classes_complete:
        novel = count_of(sizes["novel_classes"], "novel class", "novel classes")
    reporter.say(
        f"Split {split.fingerprint}: {sizes['known_classes']} known and {novel}; "
        f"{sizes['labelled']:,} labelled, {sizes['unlabelled']:,} unlabelled and "
        f"{count_of(sizes['test'], 'test row')}"
    )
    return split, Scorer(split, evaluator)


def _start_algorithm(
    cfg: Config, split: Split, reporter: Reporter
) -> tuple[Algorithm, dict[str, Any]]:
    """Build a new algorithm with its starting weights, and the notes that its checkpoints keep."""
    count = cfg["model"].get("num_classes")
    if count is None:
        count = len(split.class_names) if split.classes_complete else "auto"
    if count != "auto" and not isinstance(count, int):
        raise OwcdError(f"model.num_classes is a whole number or 'auto', not {count!r}.")
    counter = build_counter(cfg["model"].get("class_counter"))
    provisional = split.data.num_known + 1 if count == "auto" else count
    algorithm = build_algorithm(cfg, Task.of(split.data, provisional), pick_device())
    if count == "auto" or not starts_from_scratch(cfg) or cfg.get("earlier_stage"):
        check_runner(cfg, algorithm.task, split)  # before any pre-training or counting
    _warn_if_batch_is_small(cfg, algorithm, split, reporter)
    _warn_if_slow(cfg, algorithm, split, reporter)
    weights = load_starting_weights(cfg, algorithm, split, reporter)
    if len(algorithm.task.input_shape) > 1:
        reporter.say(f"Starting weights: {weights}")
    notes: dict[str, Any] = dict(split_fingerprint=split.fingerprint, starting_weights=weights)
    notes["plugin_hash"] = plugin_hash(cfg)
    if count != "auto":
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


def _features_to_count(cfg: Config, algorithm: Algorithm, data: TrainingData) -> torch.Tensor:
    """Return the pre-trained backbone's features [N,D], or else the inputs themselves."""

    def measure(rows: torch.Tensor, _ids: torch.Tensor) -> dict[str, torch.Tensor]:
        if starts_from_scratch(cfg):
            if rows.ndim == 4 and max(rows.shape[2:]) > COUNTED_PIXELS:
                rows = adaptive_avg_pool2d(rows.float(), COUNTED_PIXELS)
            return {"features": rows.flatten(1).float()}
        return {"features": algorithm.network.pool(algorithm.augmenter.plain(rows))}

    return algorithm.sweep(data.inputs, measure)["features"].cpu()


def _restore_algorithm(
    cfg: Config, split: Split, checkpoint: Checkpoint
) -> tuple[Algorithm, dict[str, Any]]:
    task, meta = stored_task(checkpoint), checkpoint["meta"]
    if meta.get("split_fingerprint") != split.fingerprint:
        trained = meta["config"]
        raise OwcdError(
            f"The checkpoint was trained on another split ({meta.get('split_fingerprint')}, not "
            f"{split.fingerprint}). It needs the same data, seed {trained['randomness']['seed']} "
            f"and split={trained['split']}{', in a smoke run' if trained['smoke'] else ''}."
        )
    count = cfg["model"].get("num_classes")
    task = Task.of(split.data, count if isinstance(count, int) else task.num_classes)
    algorithm = build_algorithm(cfg, task, pick_device())
    load_state(algorithm, checkpoint["state_dict"])
    return algorithm, {key: meta[key] for key in NOTE_KEYS if key in meta}


def check_runner(cfg: Config, task: Task, split: Split) -> None:
    """A part's settings are checked by its constructor, so build a whole run and throw it away."""
    scorer = Scorer(split, EVALUATORS.build(cfg["val_evaluator"]))
    algorithm = build_algorithm(cfg, task, pick_device())
    with tempfile.TemporaryDirectory() as scratch:
        trial = {**cfg, "work_dir": scratch}
        OpenWorldRunner(trial, algorithm, split.data, SilentReporter(), scorer).close()


def _warn_if_batch_is_small(
    cfg: Config, algorithm: Algorithm, split: Split, reporter: Reporter
) -> None:
    if cfg["smoke"] or not isinstance(getattr(algorithm, "assigner", None), SinkhornAssigner):
        return
    loader, classes = build_loader(cfg, split.data), algorithm.task.num_classes
    rows = loader.batch_size - min(loader.labelled_size, len(split.data.labels))
    if rows < classes:
        reporter.warn(
            f"A batch has {count_of(rows, 'unlabelled row')}, too few for Sinkhorn to fill "
            f"{classes} classes, so its targets will be poor. Raise train_dataloader.batch_size; "
            "micro_batch_size keeps the memory down."
        )


def _warn_if_slow(cfg: Config, algorithm: Algorithm, split: Split, reporter: Reporter) -> None:
    """Say so if the whole run would take hours on this CPU."""
    loader = build_loader(cfg, split.data)
    if pick_device().type != "cpu" or cfg["smoke"] or len(algorithm.task.input_shape) == 1:
        return
    rows, part = loader.batch_size * len(loader) * cfg["train_cfg"]["max_epochs"], cfg
    while len(split.data.labels) and (part := prelude_config(part) or {}):
        loader = build_loader(part, split.data)
        rows += loader.batch_size * len(loader) * part["train_cfg"]["max_epochs"]
    hours = rows * seconds_per_row(algorithm) / world_size() / 3600
    if hours > SLOW_RUN_HOURS:
        own = f"{str(cfg['name']).partition('/')[0]}/digits"
        reporter.warn(
            f"On this CPU the run will take roughly "
            f"{f'{hours / 24:.0f} days' if hours > 36 else f'{hours:.0f} hours'}, and any "
            f"pre-training comes on top. {own if own in shipped_names() else 'trailer/digits'} "
            "trains in about a minute, and --smoke tries this config in a few steps."
        )
