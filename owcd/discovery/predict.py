"""Label further photos with the classes of a discovery folder, which is only read."""

import json
from collections.abc import Sequence
from pathlib import Path

from owcd.discovery.events import Event, find_events, shows_something, usual_gap
from owcd.discovery.fit.empties import can_have_empties, without_empties
from owcd.discovery.fit.identity import identify, require_encoder
from owcd.discovery.labels.predictions_file import encode_predictions
from owcd.discovery.settings import Encoder
from owcd.discovery.store.folder import Folder, reading
from owcd.discovery.store.format import FORMAT
from owcd.discovery.store.state import Photo
from owcd.discovery.table import Row, unsorted_rows
from owcd.encoders.pipeline import Progress
from owcd.fileio.atomic import write_bytes, write_text
from owcd.photos.labels import PhotoSet


def predict_rows(
    folder: Folder, photos: PhotoSet, output: Path, on_progress: Progress
) -> list[Row]:
    """Write a row for each of ``photos`` to ``output``, and what they were to a file beside it."""
    from owcd.apis.estimator import CategoryDiscovery
    from owcd.discovery.fit.fitting import LEAST_TYPICALITY

    table, encoder = folder.table, folder.encoder
    rows, hashes, unreadable = [], {}, dict(photos.unreadable)
    if table.settings.find_empties and can_have_empties(photos, encoder.frame):
        photos = without_empties(photos, on_progress=on_progress)
    if files := [photos.root / path for path in photos.paths]:
        require_encoder(files[0], encoder)
        embedded = encoder.embed(files, on_progress)
        unreadable |= {photos.paths[row]: cause for row, cause in embedded.problems.items()}
        readable = [row for row in range(len(files)) if row not in embedded.problems]
        hashes = {photos.paths[row]: embedded.hashes[row] for row in readable}
    if hashes:
        model = CategoryDiscovery.from_arrays(table.model.arrays)
        features = embedded.features[readable]
        fits_no_class = model.score_samples(features) < LEAST_TYPICALITY
        rows = table.judge(list(hashes), model.predict_proba(features), fits_no_class)
    rows = sorted(rows + unsorted_rows(unreadable, photos.aside))

    def events() -> list[Event]:
        found = find_events(rows, photos.occasions.by_file, None, usual_gap(None))
        return list(filter(shows_something, found))

    write_bytes(output, encode_predictions(rows, photos.occasions, events, bool(photos.boxes)))
    seen = {"photos": identify(hashes, [], {}, photos.root, encoder), "encoder": encoder}
    write_text(_beside(output), json.dumps({"version": FORMAT.version, **seen}))
    return rows


def read_seen(table: Path) -> tuple[Sequence[Photo], Encoder]:
    """The paths of a table that came without its hidden file are taken on trust."""
    if not (path := _beside(table)).exists():
        return [], Encoder()
    with reading(path, advice="Delete it, or run `owcd predict` again"):
        seen = json.loads(path.read_bytes())
        FORMAT.check(seen["version"], path)
        return [Photo(*photo) for photo in seen["photos"]], Encoder(*seen["encoder"])


def _beside(table: Path) -> Path:
    return table.with_name(f".{table.name}.photos.json")
