"""Train a config over seeds and a grid of settings, picking up where an earlier sweep stopped."""

import itertools
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from owcd.apis.train import check_runner, train
from owcd.datasets import Split
from owcd.engine import Reporter, run_folder, smoke
from owcd.engine.build import build_split
from owcd.engine.checkpoint import list_checkpoints
from owcd.engine.config import as_json, load_config
from owcd.engine.provenance import plugin_hash
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_json
from owcd.fileio.configs import differing_keys, essential_settings, is_within
from owcd.fileio.runs import FORMAT_VERSION, SWEEP_FILE, Run
from owcd.structures import Config, Task
from owcd.training.follow_up import adopt_source_run
from owcd.training.pretraining import starts_from_scratch

MAX_RUNS = 10_000
MAX_NAME_LENGTH = 120
OWN_KEYS = ("randomness.seed", "work_dir", "resume")


class Job(NamedTuple):
    name: str  # its folder, relative to the sweep's
    cfg: Config


class SweepResult(NamedTuple):
    folder: Path
    finished: list[Path]
    failed: dict[Path, str]  # with the reason


def sweep(
    config: str | Path,
    seeds: Sequence[int] = (0, 1, 2),
    grid: Mapping[str, Sequence[Any]] | None = None,
    options: Mapping[str, Any] | None = None,
    work_dir: str | Path | None = None,
    reporter: Reporter | None = None,
) -> SweepResult:
    """Train every combination of ``grid``'s values with every seed, one after another.

    Finished runs are skipped and a killed one is resumed. All combinations are checked before the
    first is trained. A run that fails in training does not stop the others.

    Args:
        grid: The values to try for each dotted key. Keys joined by ``+`` take a value together.
        options: Overrides for all runs.
    """
    reporter = reporter or Reporter()
    folder, jobs = plan_sweep(config, seeds, grid or {}, options or {}, work_dir)
    run_folder.check_writable(folder)
    _check(jobs)
    plan = {"format_version": FORMAT_VERSION, "runs": [job.name for job in jobs]}
    write_json(folder / SWEEP_FILE, plan)
    result = SweepResult(folder, [], {})
    for number, job in enumerate(jobs, 1):
        run = Run(folder / job.name)
        done = ": finished already" if run.finished else ""
        reporter.say(f"Run {number} of {len(jobs)}, {run.folder}{done}")
        try:
            if not run.finished:
                train({**job.cfg, "resume": bool(list_checkpoints(run.folder))}, reporter)
            result.finished.append(run.folder)
        except OwcdError as error:
            if isinstance(error.__cause__, OSError):
                raise  # a full disk would fail the later runs too
            result.failed[run.folder] = str(error)
            reporter.warn(f"{run.folder} failed. {error}")
    return result


def plan_sweep(
    config: str | Path,
    seeds: Sequence[int],
    grid: Mapping[str, Sequence[Any]],
    options: Mapping[str, Any],
    work_dir: str | Path | None,
) -> tuple[Path, list[Job]]:
    """Return the sweep's folder and its runs. One seed covers the whole grid before the next."""
    keys = [key for joined in grid for key in joined.split("+")]
    for key in [*keys, *options]:
        if is_within(key, *OWN_KEYS):
            raise OwcdError(f"A sweep sets '{key}' itself. Use --seeds and --work-dir.")
        if [*keys, *options].count(key) > 1:
            raise OwcdError(f"'{key}' is set twice. Name it once, in the grid or in the options.")
    seeds = list(dict.fromkeys(seeds))
    combinations = list(itertools.islice(itertools.product(*grid.values()), MAX_RUNS + 1))
    if not 0 < len(combinations) * len(seeds) <= MAX_RUNS:
        raise OwcdError(f"A sweep has 1 to {MAX_RUNS:,} runs: check the seeds and the grid.")
    folder = Path(work_dir or run_folder.default_folder(load_config(config, options)).parent)
    points: dict[str, Config] = {}
    for values in combinations:
        point = dict(zip(grid, values, strict=True))
        chosen = {key: value for joined, value in point.items() for key in joined.split("+")}
        points[_folder_name(point)] = load_config(config, {**options, **chosen})
    jobs = []
    for seed, (point_name, cfg) in itertools.product(seeds, points.items()):
        if not 0 <= seed < 2**32:
            raise OwcdError(f"A seed is a whole number from 0 to {2**32 - 1}, not {seed}.")
        name = Path(point_name, f"seed_{seed}").as_posix()
        own = {**cfg, "randomness": {**cfg["randomness"], "seed": seed}}
        own["work_dir"] = str(folder / name)
        if own["first_stage"]:
            own["first_stage"] = str(own["first_stage"]).replace("{seed}", str(seed))
            own = adopt_source_run(own)
        jobs.append(Job(name, smoke.shrink(own) if own["smoke"] else own))
    return folder, jobs


def _folder_name(point: Mapping[str, Any]) -> str:
    """Spell out a grid point. A name that had to be changed ends in a checksum of the whole."""
    text = ",".join(f"{key}={value}" for key, value in point.items())
    safe = re.sub(r"[^\w.,=+-]+", "_", text.replace(" ", ""))[:MAX_NAME_LENGTH]
    return safe if safe == text else f"{safe.rstrip('_')}_{zlib.crc32(text.encode()):08x}"


def _check(jobs: list[Job]) -> None:
    """Refuse a bad setting, or a folder that holds another experiment, before the long part."""

    def split_of(job: Job) -> str:
        cfg = as_json(job.cfg)
        parts = (cfg["train_dataloader"].get("dataset"), cfg["split"], cfg["randomness"]["seed"])
        return json.dumps([*parts, cfg["smoke"]])

    to_build = {Path(job.name).parent: job.name for job in jobs if not _run(job).finished}
    needed = [job for job in jobs if job.name in to_build.values() or _has_started(job)]
    for job in filter(_has_started, needed):
        _check_settings(job)
    for _, sharing in itertools.groupby(sorted(needed, key=split_of), split_of):
        split = None
        for job in sharing:
            split = split or build_split(job.cfg)
            if _has_started(job) and _run(job).split["fingerprint"] != split.fingerprint:
                raise OwcdError(
                    f"{_run(job).folder} holds a run on other data. Choose another --work-dir."
                )
            if job.name in to_build.values():
                _build_everything(job, split)


def _run(job: Job) -> Run:
    return Run(Path(job.cfg["work_dir"]))


def _has_started(job: Job) -> bool:
    run = _run(job)
    return run.finished or bool(list_checkpoints(run.folder))


def _check_settings(job: Job) -> None:
    run = _run(job)
    keys = differing_keys(essential_settings(as_json(job.cfg)), essential_settings(run.config))
    if run.seed != job.cfg["randomness"]["seed"]:
        keys.append("randomness.seed")
    if run.environment and run.plugin_hash != plugin_hash(job.cfg):
        keys.append("its plug-ins' code")
    if keys:
        raise OwcdError(
            f"{run.folder} holds a run of another config, which differs in {', '.join(keys[:5])}"
            f"{' and more' if len(keys) > 5 else ''}. Choose another --work-dir."
        )


def _build_everything(job: Job, split: Split) -> None:
    count = job.cfg["model"].get("num_classes")
    if not (count in (None, "auto") or isinstance(count, int)):
        raise OwcdError(f"model.num_classes is a whole number or 'auto', not {count!r}.")
    if not isinstance(count, int):
        count = max(len(split.class_names), split.data.num_known + 1)
    try:
        starts_from_scratch(job.cfg)  # which reads the 'pretrained' section
        check_runner(job.cfg, Task.of(split.data, count), split)
    except OwcdError as error:
        point = job.name.rpartition("/")[0]
        raise OwcdError(f"With {point}: {error}" if point else str(error)) from error
