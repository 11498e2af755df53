"""What a discovery folder remembers between runs. It is one file, model.npz, without pickle."""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from owcd.discovery.decisions import Decision
from owcd.errors import OwcdError
from owcd.fileio.atomic import atomic_write
from owcd.fileio.formats import Format

FORMAT = Format("discovery folder")
FORMAT_VERSION = FORMAT.version
MEMORY_FILE = "model.npz"
_RECORDED = (
    *("identity", "members", "encoder", "image_size", "encoder_id", "images", "fingerprint"),
    *("known", "groups", "photos", "trust"),
)


@dataclass
class Memory:
    """Photos are known by a hash of their content, so moving or renaming them changes nothing."""

    identity: str = ""  # tells this folder's groups.csv from another's
    members: dict[str, list[str]] = field(default_factory=dict)  # of every group there ever was
    history: list[dict[str, Decision]] = field(default_factory=lambda: [{}])

    encoder: str = ""
    image_size: int = 0
    encoder_id: str = ""
    images: list[str] = field(default_factory=list)  # the folder: relative to ours, and absolute

    fingerprint: str = ""  # of all that went into the last fit
    known: list[str] = field(default_factory=list)  # the model's classes: these, and then
    groups: list[str] = field(default_factory=list)  # these
    photos: list[str] = field(default_factory=list)  # the model's rows
    trust: dict[str, Any] | None = None
    model: dict[str, np.ndarray] = field(default_factory=dict)
    positions: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # on the map

    @property
    def decisions(self) -> dict[str, Decision]:
        return self.history[-1]

    @property
    def run(self) -> str:
        """The stamp in each row of groups.csv."""
        return f"{self.identity}-{len(self.history) - 1}"

    def decide(self, decisions: dict[str, Decision]) -> None:
        if decisions != self.decisions:
            self.history.append(decisions)

    def save(self, folder: Path) -> None:
        record = {name: getattr(self, name) for name in (*_RECORDED, "history")}
        text = json.dumps({"version": FORMAT_VERSION, **record})
        arrays: dict[str, Any] = {f"model.{name}": value for name, value in self.model.items()}
        arrays.update(record=np.frombuffer(text.encode(), np.uint8), positions=self.positions)
        with atomic_write(folder / MEMORY_FILE) as stream:
            np.savez_compressed(stream, **arrays)

    @classmethod
    def load(cls, folder: Path) -> "Memory":
        path = folder / MEMORY_FILE
        if not path.is_file():
            raise OwcdError(f"{folder} is not a finished `owcd discover` folder: no {MEMORY_FILE}.")
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
                record = json.loads(arrays["record"].tobytes())
                record = FORMAT.upgrade(record, record["version"], path)
                names = [name for name in arrays if name.startswith("model.")]
                return cls(
                    history=[
                        {group: Decision(*entry) for group, entry in past.items()}
                        for past in record["history"]
                    ],
                    model={name.removeprefix("model."): arrays[name] for name in names},
                    positions=arrays["positions"],
                    **{name: record[name] for name in _RECORDED},
                )
        except OwcdError:
            raise
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise OwcdError(
                f"{path} is damaged. Restore it, or run `owcd discover` into a new folder: the "
                "photos need not be embedded again."
            ) from error


def link_to(target: Path, folder: Path) -> str:
    """Return the way from ``folder`` to ``target``, which holds if the two are moved together."""
    try:
        return Path(os.path.relpath(target.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return target.resolve().as_posix()
