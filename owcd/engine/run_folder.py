"""Open a run's folder without losing what is in it."""

import tempfile
import time
from pathlib import Path

from owcd.datasets import Split
from owcd.engine.checkpoint import list_checkpoints
from owcd.engine.config import as_json, as_python
from owcd.engine.provenance import describe_environment
from owcd.engine.reporter import Reporter
from owcd.errors import OwcdError
from owcd.fileio.atomic import remove_leftovers, write_json, write_text
from owcd.fileio.runs import FORMAT
from owcd.ops.devices import pick_device
from owcd.structures import Config

RECORDS = ("config.py", "config.json", "split.json", "history.json", "environment.json")
RESULTS = ("metrics.json", "outputs.npz", "predictions*.csv", "taxonomy.json", "taxonomy.csv")


def default_folder(cfg: Config) -> Path:
    suffix = "_smoke" if cfg["smoke"] else ""
    return Path("work_dirs", f"{cfg['name']}{suffix}", f"seed_{cfg['randomness']['seed']}")


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OwcdError(f"Cannot write to {folder}: {error.strerror}.") from error


def _existing(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def set_aside(folder: Path, reporter: Reporter, continued_from: int | None) -> None:
    """Move what a run is about to outdate into a sub-folder.

    Args:
        continued_from: The epoch from which this folder's own run goes on, if it does.
    """
    remove_leftovers(folder.glob(".*.partial"), even_if_running=True)
    outdated = _existing(folder, RESULTS) + [
        path
        for path in list_checkpoints(folder)
        if int(path.stem.removeprefix("epoch_")) > (continued_from or 0)
    ]
    if not outdated:
        return
    earlier = Path(tempfile.mkdtemp(prefix=time.strftime("earlier_%Y%m%d_%H%M%S_"), dir=folder))
    for path in outdated + _existing(folder, RECORDS):
        path.rename(earlier / path.name)
    reporter.say(f"Earlier results in this folder were moved to {earlier}.")


def write_records(folder: Path, cfg: Config, split: Split) -> None:
    """Save the split, and the config twice: to train from, and to read without running it."""
    plain = as_json({**cfg, "resume": False, "launcher": "none", "work_dir": None})
    write_text(folder / "config.py", as_python(plain))
    write_json(folder / "config.json", plain)
    write_json(folder / "split.json", split.record())
    environment = describe_environment(cfg, pick_device())
    write_json(folder / "environment.json", {"format_version": FORMAT.version, **environment})
