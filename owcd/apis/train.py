"""Train or test from a config."""

from contextlib import closing
from pathlib import Path
from typing import Any

from owcd.datasets import Split
from owcd.engine import OpenWorldRunner, Reporter, run_folder, smoke
from owcd.engine.build import build_split
from owcd.engine.checkpoint import list_checkpoints, read_checkpoint, stored_task
from owcd.engine.config import load_config
from owcd.engine.launch import allow_determinism, join_processes, keep_freed_memory
from owcd.engine.memory import explained_memory_errors
from owcd.engine.reporter import SilentReporter
from owcd.engine.results import finish_run
from owcd.engine.scoring import Scorer
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.ops.devices import pick_device
from owcd.ops.distributed import rank, world_size
from owcd.registry import EVALUATORS
from owcd.structures import Config
from owcd.training.follow_up import adopt_source_run, hand_over
from owcd.training.prelude import has_begun, train_prelude
from owcd.training.resuming import (
    joint_plugin_hash,
    report_changes,
    restore_run,
    with_pinned_settings,
)
from owcd.training.starting import start_algorithm

__all__ = ["evaluate", "load_config", "train"]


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
    resumes = cfg["resume"] and not in_prelude
    checkpoint = read_checkpoint(source, reporter.warn) if resumes else None
    run_folder.check_writable(folder)
    split, scorer = _load_data(cfg, reporter)
    if checkpoint is None:
        algorithm, notes = start_algorithm(cfg, split, reporter)
        if cfg.get("earlier_stage") and cfg["load_from"] is not None:
            reporter.say("load_from takes the place of the config's prelude (earlier_stage).")
        elif cfg.get("earlier_stage"):
            seconds = train_prelude(cfg, algorithm, split.data, reporter)
            notes["earlier_stage_seconds"] = seconds
        if cfg["first_stage"]:
            hand_over(cfg, algorithm, split)
    else:
        cfg = with_pinned_settings(cfg, checkpoint, reporter)
        algorithm, notes = restore_run(cfg, split, checkpoint)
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
    cfg = with_pinned_settings(cfg, checkpoint, reporter)
    algorithm, notes = restore_run(cfg, split, checkpoint)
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
