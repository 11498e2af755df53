"""The runs of a sweep, and the checks that all of them pass before the first is trained."""

import itertools
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from owcd.datasets import Split
from owcd.engine import run_folder, smoke
from owcd.engine.build import build_split
from owcd.engine.checkpoint import list_checkpoints
from owcd.engine.config import as_json, load_config
from owcd.engine.provenance import plugin_hash
from owcd.errors import OwcdError, check_seed
from owcd.fileio.configs import differing_keys, essential_settings, is_within
from owcd.fileio.runs import Run
from owcd.structures import Config
from owcd.training.follow_up import adopt_source_run
from owcd.training.pretraining import starts_from_scratch
from owcd.training.starting import check_run

MAX_RUNS = 10_000
MAX_NAME_LENGTH = 120
OWN_KEYS = ("randomness.seed", "work_dir", "resume")


class Job(NamedTuple):
    name: str  # its folder, relative to the sweep's
    cfg: Config

    @property
    def run(self) -> Run:
        return Run(Path(self.cfg["work_dir"]))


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
        check_seed(seed)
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


def check_jobs(jobs: list[Job]) -> None:
    """Refuse a bad setting, or a folder that holds another experiment, before the long part."""

    def split_of(job: Job) -> str:
        cfg = as_json(job.cfg)
        parts = (cfg["train_dataloader"].get("dataset"), cfg["split"], cfg["randomness"]["seed"])
        return json.dumps([*parts, cfg["smoke"]])

    to_build = {Path(job.name).parent: job.name for job in jobs if not job.run.finished}
    needed = [job for job in jobs if job.name in to_build.values() or _has_started(job)]
    for job in filter(_has_started, needed):
        _check_settings(job)
    for _, sharing in itertools.groupby(sorted(needed, key=split_of), split_of):
        split = None
        for job in sharing:
            split = split or build_split(job.cfg)
            if _has_started(job) and job.run.split["fingerprint"] != split.fingerprint:
                raise OwcdError(
                    f"{job.run.folder} holds a run on other data. Choose another --work-dir."
                )
            if job.name in to_build.values():
                _build_everything(job, split)


def _has_started(job: Job) -> bool:
    return job.run.finished or bool(list_checkpoints(job.run.folder))


def _check_settings(job: Job) -> None:
    run = job.run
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
    try:
        starts_from_scratch(job.cfg)  # which reads the 'pretrained' section
        check_run(job.cfg, split)
    except OwcdError as error:
        point = job.name.rpartition("/")[0]
        raise OwcdError(f"With {point}: {error}" if point else str(error)) from error
