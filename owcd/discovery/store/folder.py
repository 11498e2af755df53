"""The three files in which a discovery folder keeps its state. None of them holds code.

edits.jsonl is what the user said. catalogue.json has the options, and says which photos the ids of
photos and groups stand for. model.npz is computed from those two, and can be deleted.
"""

import io
import json
import threading
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from owcd.discovery.edits import Entry
from owcd.discovery.edits.ledger import Ledger
from owcd.discovery.settings import Encoder
from owcd.discovery.store.claims import lock_folder
from owcd.discovery.store.format import FORMAT
from owcd.discovery.store.log import LOG_FILE, append_entry, create_log, read_log
from owcd.discovery.store.state import State
from owcd.discovery.store.version_1 import Stored
from owcd.discovery.table import Table
from owcd.errors import OwcdError
from owcd.fileio.atomic import write_bytes, write_text

CATALOGUE_FILE, MODEL_FILE = "catalogue.json", "model.npz"
#: This file is there for as long as the output files lag behind what is stored.
UNFINISHED_FILE = ".owcd-unfinished"
#: And this one for as long as what is stored lags behind a run's photos, sheets and options.
RUNNING_FILE = ".owcd-running"
_PAUSES = (0.05, 0.2, 0.75, 2)  # seconds, for a writer to get from the catalogue to the model


class Folder:
    """A discovery folder of any version. A new one is empty. Without a lock it changes in memory.

    ``images`` and ``weights`` say where the photos and the encoder are, if they have moved.
    """

    def __init__(
        self, path: Path, images: Path | None = None, weights: str | None = None, lock: bool = False
    ) -> None:
        self.path, self.images, self.weights = path, images, weights
        self._lock = lock_folder(path) if lock else None
        self._changing = threading.Lock()  # edits and fits come from different threads
        try:
            stored, version = _read(path, may_be_written=not lock)
            with reading(path / CATALOGUE_FILE):
                self._saved = msgspec.convert(
                    stored.fields, State, dec_hook=lambda _, name: stored.arrays[name]
                )
            #: It is replaced with each change, and so can be read from any thread.
            self.table = Table(self._saved, Ledger(stored.entries or ()))
            self.is_finished = stored.is_finished
            if lock and version < FORMAT.version:
                self._store_upgrade(stored)
        except BaseException:
            self.close()
            raise

    @property
    def is_locked(self) -> bool:
        return self._lock is not None and self._lock.is_locked

    @property
    def encoder(self) -> Encoder:
        stored = self.table.settings.encoder
        return stored._replace(name=self.weights or stored.name)

    def find_images(self) -> Path:
        images = self.images or self.table.catalogue.images.find(self.path)
        if not images.is_dir():
            raise OwcdError(f"There is no folder {images}. Say with --images where the photos are.")
        return images

    def record(self, entry: Entry) -> None:
        """The one way by which anything that the user says gets in. The disk comes first."""
        if not entry:
            return
        with self._changing:
            if self._lock:
                self._mark_unfinished()
                append_entry(self.path / LOG_FILE, entry)
            self.table = Table(self.table.state, self.table.ledger.after(entry))

    def change(self, **parts: Any) -> None:
        """Replace parts of the state, for `save` to store."""
        with self._changing:
            self.table = Table(replace(self.table.state, **parts), self.table.ledger)

    def save(self, state: State | None = None, packed: dict[str, bytes] | None = None) -> None:
        """Store the changes, or a ``state`` that another process has computed and ``packed``."""
        if (state := state or self.table.state) is not self._saved:
            self._mark_unfinished()
            self._write(packed or pack(state))
            with self._changing:
                self._saved, self.table = state, Table(state, self.table.ledger)

    def mark_finished(self) -> None:
        (self.path / UNFINISHED_FILE).unlink(missing_ok=True)
        self.is_finished = True

    def close(self) -> None:
        if self._lock:
            self._lock.release()

    def _mark_unfinished(self) -> None:
        if not self.is_locked:
            raise OwcdError(f"The project {self.path} is closed. Open it again.")
        if not (self.path / UNFINISHED_FILE).exists():
            write_text(self.path / UNFINISHED_FILE, "The tables here are not up to date.\n")
        self.is_finished = False

    def _store_upgrade(self, stored: Stored) -> None:
        if not stored.is_finished:
            self._mark_unfinished()
        if not (self.path / LOG_FILE).exists():
            create_log(self.path / LOG_FILE, stored.entries or [])
        self._write(pack(self._saved))

    def _write(self, packed: dict[str, bytes]) -> None:
        for name, content in packed.items():
            write_bytes(self.path / name, content)


def holds_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in (LOG_FILE, CATALOGUE_FILE, MODEL_FILE))


def not_finished(folder: Path) -> OwcdError:
    if holds_project(folder):
        return OwcdError(
            f"{folder} has no finished {MODEL_FILE}. Run `owcd discover` on it again, which "
            "rebuilds it and loses no decision."
        )
    return OwcdError(f"{folder} is not a finished `owcd discover` folder: no {MODEL_FILE}.")


def pack(state: State) -> dict[str, bytes]:
    """Return the content of the catalogue and the model, by the files' names."""
    arrays: dict[str, Any] = {}

    def set_apart(array: np.ndarray) -> str:
        arrays[name := str(len(arrays))] = np.asarray(array)
        return name

    fields = msgspec.to_builtins(state, enc_hook=set_apart)
    computed = {name: fields.pop(name) for name in ("model", "checks")}
    # If the two stamps differ, a kill came between the two files, and the model is made again.
    stamp = [state.grouping.fingerprint, list(state.grouping.groups)]
    catalogue, record = (
        json.dumps({"version": FORMAT.version, "stamp": stamp, **each}).encode()
        for each in (fields, computed)
    )
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays, record=np.frombuffer(record, np.uint8))
    return {CATALOGUE_FILE: catalogue, MODEL_FILE: archive.getvalue()}


def _read_state(folder: Path) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Return the catalogue's fields, the model's fields and the model's arrays."""
    catalogue, model, arrays = {}, {}, {}
    if (path := folder / CATALOGUE_FILE).exists():
        with reading(path):
            catalogue = json.loads(path.read_bytes())
            FORMAT.check(catalogue.get("version"), path)
    if (path := folder / MODEL_FILE).exists():
        with reading(path), path.open("rb") as stream, np.load(stream) as archive:
            arrays = dict(archive)
            model = json.loads(arrays.pop("record").tobytes())
            FORMAT.check(model.get("version"), path)
    return catalogue, model, arrays


def _disagree(catalogue: dict[str, Any], model: dict[str, Any]) -> bool:
    return any(model[key] != catalogue[key] for key in model.keys() & catalogue)


def _read(folder: Path, may_be_written: bool) -> tuple[Stored, int]:
    """Return the folder's content as today's version has it, and the version that it had."""
    catalogue, model, arrays = _read_state(folder)
    for seconds in _PAUSES:  # a review may be storing a fit just now
        if may_be_written and _disagree(catalogue, model):
            time.sleep(seconds)
            catalogue, model, arrays = _read_state(folder)
    # The log comes last, so that it holds all that the model has learned.
    entries = read_log(folder / LOG_FILE) if (folder / LOG_FILE).exists() else None
    version = (catalogue or model).get("version", FORMAT.version)
    if version > 1 and entries is None and (catalogue or model):
        raise OwcdError(
            f"{folder / LOG_FILE} is missing, and it holds your labels and decisions. Restore "
            "it, or run `owcd discover` into a new folder: no photo is embedded twice."
        )
    if version > 1 and (not catalogue or _disagree(catalogue, model)):
        model, arrays = {}, {}
    is_finished = not (folder / UNFINISHED_FILE).exists()
    stored = Stored(folder, {**model, **catalogue}, arrays, entries, is_finished)
    with reading(folder / MODEL_FILE):
        return FORMAT.upgrade(stored, version, folder), version


@contextmanager
def reading(path: Path, advice: str = "") -> Iterator[None]:
    faults = ValueError, KeyError, TypeError, AttributeError, EOFError, msgspec.ValidationError
    try:
        yield
    except OwcdError:
        raise
    except (*faults, zipfile.BadZipFile, zlib.error) as error:
        rebuild = "Delete it and run `owcd discover` again, which rebuilds it from your edits"
        restore = "Restore it, or run `owcd discover` into a new folder"
        advice = advice or (rebuild if path.with_name(LOG_FILE).exists() else restore)
        raise OwcdError(f"{path} is damaged. {advice}. No photo is embedded twice.") from error
