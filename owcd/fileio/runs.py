"""Find and read run folders. Only JSON and plain arrays are read: nothing in them is run."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from owcd.errors import OwcdError
from owcd.fileio.formats import Format

# An upgrade gets one of the folder's files at a time, as {file name: content}.
FORMAT = Format("run folder")
SWEEP_FILE = "sweep.json"
# What a run folder keeps of outdated results, and of later scorings of its own checkpoints.
SIDE_FOLDERS = ("earlier_", "test_epoch_")
METRIC_KEYS = ("all", "known", "novel", "protocol", "scored_on", "epoch", "smoke")


def read_record(path: Path, *required: str) -> dict[str, Any]:
    """Read one of a run's JSON files, which must hold the ``required`` keys."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise OwcdError(f"{path} is missing.") from error
    except ValueError as error:
        raise OwcdError(f"{path} is damaged: {error}.") from error
    if not isinstance(content, dict):
        raise OwcdError(f"{path} is damaged: it is not a JSON object.")
    content = _upgrade(path, content)
    if missing := [key for key in required if key not in content]:
        raise OwcdError(f"{path} is damaged: it lacks {', '.join(missing)}.")
    return content


def _upgrade(path: Path, content: Any) -> Any:
    return FORMAT.upgrade({path.name: content}, content.get("format_version", 1), path)[path.name]


@dataclass
class Run:
    """A run folder, whose files are read on demand."""

    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        required = ("model", "train_dataloader", "split", "name", "randomness", "smoke")
        return read_record(self.folder / "config.json", *required)

    @property
    def seed(self) -> int:
        return int(self.config["randomness"]["seed"])

    @property
    def finished(self) -> bool:
        return (self.folder / "metrics.json").is_file()

    @cached_property
    def metrics(self) -> dict[str, Any]:
        path = self.folder / "metrics.json"
        metrics = read_record(path, *METRIC_KEYS)
        for key in ("all", "known", "novel"):
            if not isinstance(metrics[key], int | float | None):
                raise OwcdError(f"{path} is damaged: '{key}' is not a number.")
        return metrics

    @cached_property
    def split(self) -> dict[str, Any]:
        required = ("fingerprint", "sizes", "known_classes", "novel_classes")
        return read_record(self.folder / "split.json", *required)

    @property
    def class_names(self) -> list[str]:
        """The known classes, then the novel ones: the order in which ``truth`` numbers them."""
        return [*self.split["known_classes"], *self.split["novel_classes"]]

    @property
    def num_known(self) -> int:
        return len(self.split["known_classes"])

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        path = self.folder / "history.json"
        return read_record(path, "epochs")["epochs"] if path.is_file() else []

    @cached_property
    def environment(self) -> dict[str, Any]:
        """Versions, device, commit and plug-in code. The first release recorded none."""
        path = self.folder / "environment.json"
        return read_record(path, "versions", "plugin_hash") if path.is_file() else {}

    @property
    def plugin_hash(self) -> str | None:
        """Of the plug-in code. A run that was resumed with other code has both, joined by +."""
        return (self.metrics if self.finished else self.environment).get("plugin_hash")

    @cached_property
    def taxonomy(self) -> dict[str, Any] | None:
        path = self.folder / "taxonomy.json"
        required = ("levels", "cluster_names", "tree", "shared_rows")
        return read_record(path, *required) if path.is_file() else None

    def outputs(self, part: str | None = None) -> dict[str, np.ndarray]:
        """Return ``prototypes`` and the arrays of one scored set: by default, the headline's."""
        path, prefix = self.folder / "outputs.npz", f"{part or self.metrics['scored_on']}_"
        try:
            with np.load(path, allow_pickle=False) as stored:
                archive = _upgrade(path, stored)
                keys = [key for key in archive if key.startswith(prefix)]
                needed = ["prototypes", f"{prefix}truth", f"{prefix}predicted"]
                return {key.removeprefix(prefix): archive[key] for key in {*keys, *needed}}
        except OwcdError:
            raise
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise OwcdError(f"{path} is missing or damaged.") from error


class Found(NamedTuple):
    runs: list[Run]  # finished or not
    not_started: list[Path]  # folders that a sweep has planned


def find_runs(paths: Iterable[str | Path]) -> Found:
    """Return the runs at or below ``paths``, each once."""
    runs: dict[Path, Run] = {}
    planned: dict[Path, Path] = {}
    for given in map(Path, paths):
        root = given.parent if given.name in ("metrics.json", "config.json") else given
        if not root.is_dir():
            fault = "is not a folder" if given.exists() else "does not exist"
            raise OwcdError(f"{given} {fault}. Name a run's folder, or a folder of runs.")
        folders = list(_walk(root))
        found = [folder for folder in folders if _is_run(folder)]
        if not found:
            raise OwcdError(f"There is no run in {given}. `owcd train` and `owcd sweep` make them.")
        for folder in found:
            runs.setdefault(folder.resolve(), Run(folder))
        for folder in folders:
            for name in read_plan(folder):
                planned.setdefault((folder / name).resolve(), folder / name)
    return Found(list(runs.values()), [path for key, path in planned.items() if key not in runs])


def read_plan(folder: Path) -> list[str]:
    """Return the run folders, relative to ``folder``, that the last sweep there set out to fill."""
    path = folder / SWEEP_FILE
    return [str(name) for name in read_record(path, "runs")["runs"]] if path.is_file() else []


def _is_run(folder: Path) -> bool:
    # Other tools write a config.json or a metrics.json too.
    marks = [(folder / name).is_file() for name in ("config.json", "split.json", "metrics.json")]
    return sum(marks) >= 2


def _walk(root: Path) -> Iterator[Path]:
    seen = set()
    for folder, children, _ in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            children.clear()
            continue
        seen.add(real)
        skipped = (".", *SIDE_FOLDERS) if _is_run(Path(folder)) else (".",)
        children[:] = sorted(name for name in children if not name.startswith(skipped))
        yield Path(folder)
