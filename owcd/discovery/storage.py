"""The three files in which a discovery folder keeps its state. None of them holds code.

edits.jsonl is what the user said. catalogue.json says which photos the ids of photos and groups
stand for, and what the last run was given. model.npz is computed from those two, and can be
deleted.
"""

import dataclasses
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from owcd.discovery.catalogue import Photo
from owcd.discovery.edits import Entry, Identify, decision_edits
from owcd.discovery.log import LOG_FILE, append_entry, create_log, read_log
from owcd.discovery.memory import FORMAT, MEMORY_FILE, Memory
from owcd.discovery.said import Said
from owcd.discovery.version_1 import Stored
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes, write_text
from owcd.photos.boxes import Aside

CATALOGUE_FILE = "catalogue.json"
#: This file is there for as long as the output files lag behind what is stored.
UNFINISHED_FILE = ".owcd-unfinished"

_FROM_LOG = ("identity", "history", "labelled_groups")
_ARRAYS = ("model", "positions")
_IN_MODEL = ("known", "photos", "trust", "map_fingerprint", "taught")
_IN_CATALOGUE = tuple(
    field.name
    for field in dataclasses.fields(Memory)
    if field.name not in (*_FROM_LOG, *_ARRAYS, *_IN_MODEL)
)
# In both files. If they differ, a kill came between the two, and the model is made again.
_STAMP = ("fingerprint", "groups")
_DAMAGE = (
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


class State(NamedTuple):
    memory: Memory
    said: Said
    is_finished: bool  # whether the output files show all that is stored


def holds_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in (LOG_FILE, CATALOGUE_FILE, MEMORY_FILE))


def read_state(folder: Path) -> State:
    """Read a folder of any version, without changing it. A new folder has an empty state."""
    return _state_of(_read(folder)[0])


def open_for_writing(folder: Path) -> State:
    """As `read_state`, but a folder of an older version is then stored in today's."""
    stored, version = _read(folder)
    state = _state_of(stored)
    if version < FORMAT.version:
        if not state.is_finished:
            mark_unfinished(folder)
        if not (folder / LOG_FILE).exists():
            create_log(folder / LOG_FILE, stored.entries or [], FORMAT)
        save_computed(state.memory, folder)
    return state


def read_finished(folder: Path) -> Memory:
    memory = read_state(folder).memory
    if not (folder / MEMORY_FILE).exists() or (memory.files and not memory.model):
        raise not_finished(folder)
    return memory


def not_finished(folder: Path) -> OwcdError:
    if holds_project(folder):
        return OwcdError(
            f"{folder} has no finished {MEMORY_FILE}. Run `owcd discover` on it again, which "
            "rebuilds it and loses no decision."
        )
    return OwcdError(f"{folder} is not a finished `owcd discover` folder: no {MEMORY_FILE}.")


def record(entry: Entry, said: Said, folder: Path) -> None:
    """Put ``entry`` into the log, and only then into ``said``."""
    append_entry(folder / LOG_FILE, entry, FORMAT)
    said.apply(entry)


def follow_log(memory: Memory, said: Said) -> None:
    """Bring those fields of ``memory`` up to date that are a copy of what the log says."""
    memory.identity, memory.history = said.identity, said.history
    for group, photos in said.members.items():
        memory.members.setdefault(group, photos)


def mark_unfinished(folder: Path) -> None:
    if not (folder / UNFINISHED_FILE).exists():
        write_text(folder / UNFINISHED_FILE, "The tables here are not up to date.\n")


def mark_finished(folder: Path) -> None:
    (folder / UNFINISHED_FILE).unlink(missing_ok=True)


def save_computed(memory: Memory, folder: Path) -> None:
    """Write the catalogue and the model. Nothing that the user said is in either."""
    save_files(pack_computed(memory), folder)


def pack_computed(memory: Memory) -> dict[str, bytes]:
    """Return the content of the catalogue and the model, by the files' names."""

    def as_json(*names: str) -> bytes:
        fields = {key: getattr(memory, key) for key in names}
        return json.dumps({"version": FORMAT.version, **fields}).encode()

    arrays: dict[str, Any] = {f"model.{name}": value for name, value in memory.model.items()}
    record = np.frombuffer(as_json(*_IN_MODEL, *_STAMP), np.uint8)
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays, record=record, positions=memory.positions)
    return {CATALOGUE_FILE: as_json(*_IN_CATALOGUE), MEMORY_FILE: archive.getvalue()}


def save_files(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        write_bytes(folder / name, content)


def save_with_decisions(memory: Memory, folder: Path) -> None:
    """Save a `Memory` that was changed directly: its further decisions go into the log."""
    said = open_for_writing(folder).said
    if said.identity != memory.identity or not (folder / LOG_FILE).exists():
        record([Identify(memory.identity)], said, folder)
    for decisions in memory.history[min(len(said.history), len(memory.history) - 1) :]:
        if edits := decision_edits(said.decisions, decisions, memory.members):
            record(edits, said, folder)
    save_computed(memory, folder)


def _read(folder: Path) -> tuple[Stored, int]:
    """Return the folder's content as today's version has it, and the version that it had."""
    entries = read_log(folder / LOG_FILE, FORMAT) if (folder / LOG_FILE).exists() else None
    catalogue = _read_catalogue(folder / CATALOGUE_FILE)
    model, arrays = _read_model(folder / MEMORY_FILE)
    version = (catalogue or model).get("version", FORMAT.version)
    if version > 1:
        if entries is None and (catalogue or model):
            raise OwcdError(
                f"{folder / LOG_FILE} is missing, and it holds your labels and decisions. Restore "
                "it, or run `owcd discover` into a new folder: no photo is embedded twice."
            )
        if not catalogue or any(model.get(key) != catalogue.get(key) for key in _STAMP):
            model, arrays = {}, {}
    is_finished = not (folder / UNFINISHED_FILE).exists()
    stored = Stored(folder, {**model, **catalogue}, arrays, entries, is_finished)
    try:
        return FORMAT.upgrade(stored, version, folder), version
    except OwcdError:
        raise
    except _DAMAGE as error:
        raise _damaged(folder / MEMORY_FILE) from error


def _state_of(stored: Stored) -> State:
    said, fields = Said(stored.entries or ()), stored.fields
    memory = Memory(**{key: fields[key] for key in (*_IN_CATALOGUE, *_IN_MODEL) if key in fields})
    try:
        memory.files = [Photo(*photo) for photo in memory.files]
        memory.away = [Photo(*photo) for photo in memory.away]
        memory.aside = {path: Aside(*row) for path, row in memory.aside.items()}
        memory.taught = [(photo, label) for photo, label in memory.taught]
        memory.members = {**said.members, **memory.members}
    except _DAMAGE as error:
        raise _damaged(stored.folder / CATALOGUE_FILE) from error
    memory.positions = stored.arrays.get("positions", memory.positions)
    memory.model = {
        name.removeprefix("model."): array
        for name, array in stored.arrays.items()
        if name.startswith("model.")
    }
    memory.identity, memory.history = said.identity, list(said.history)
    return State(memory, said, stored.is_finished)


def _read_catalogue(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        catalogue = dict(json.loads(path.read_bytes()))
    except _DAMAGE as error:
        raise _damaged(path) from error
    FORMAT.check(catalogue.get("version"), path)
    return catalogue


def _read_model(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if not path.exists():
        return {}, {}
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            arrays = dict(archive)
        fields = dict(json.loads(arrays.pop("record").tobytes()))
    except _DAMAGE as error:
        raise _damaged(path) from error
    FORMAT.check(fields.get("version"), path)
    return fields, arrays


def _damaged(path: Path) -> OwcdError:
    if path.with_name(LOG_FILE).exists():
        advice = "Delete it and run `owcd discover` again, which rebuilds it from your edits"
    else:
        advice = "Restore it, or run `owcd discover` into a new folder"
    return OwcdError(f"{path} is damaged. {advice}. No photo is embedded twice.")
