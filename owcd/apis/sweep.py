"""Train a config over seeds and a grid of settings, picking up where an earlier sweep stopped."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from owcd.apis.train import train
from owcd.engine import Reporter, run_folder
from owcd.engine.checkpoint import list_checkpoints
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_json
from owcd.fileio.runs import FORMAT, SWEEP_FILE
from owcd.training.sweep_plan import check_jobs, plan_sweep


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
    check_jobs(jobs)
    plan = {"format_version": FORMAT.version, "runs": [job.name for job in jobs]}
    write_json(folder / SWEEP_FILE, plan)
    result = SweepResult(folder, [], {})
    for number, job in enumerate(jobs, 1):
        run = job.run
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
