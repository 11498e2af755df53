"""Take a folder's photos in: recognise the old ones, embed the new ones, and catalogue them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from owcd.discovery.fit.identity import identify, identify_aside, recognise
from owcd.discovery.settings import Encoder
from owcd.discovery.store.state import Batch, Catalogue, Detections, Place, Sheet, State
from owcd.discovery.table import Table
from owcd.encoders.choice import Selection, choose_encoder
from owcd.encoders.framing import choose_frame
from owcd.encoders.names import AUTO, FINDER, SUBJECT, download_encoder, fitting_size
from owcd.encoders.pipeline import Progress
from owcd.encoders.runtimes import usual_precision
from owcd.errors import OwcdError
from owcd.photos.labels import PhotoSet, describe_unreadable
from owcd.photos.regions import file_of

Say = Callable[[str], None]
Reporter = Callable[[str], AbstractContextManager[Progress | None]]


class Intake(NamedTuple):
    catalogue: Catalogue
    encoder: Encoder  # as it was used
    features: np.ndarray  # [N,D]
    num_embedded: int


def settle_frame(photos: PhotoSet, wanted: Encoder, earlier: Table, say: Say) -> Encoder:
    """A folder remembers the frame, so "auto" chooses only at first, or if it is given again."""
    before = earlier.settings.encoder
    if wanted.frame == AUTO:
        choice = choose_frame([photos.root / path for path in photos.paths], wanted.name, say=say)
        say(str(choice))
        wanted = wanted._replace(frame=choice.frame)
    if before.id and wanted.frame != before.frame:
        say(f"--frame {wanted.frame} replaces {before.frame}. Your labels and named groups stay.")
    if wanted.frame == SUBJECT:
        download_encoder(FINDER, say)
    return wanted


def settle_encoder(
    photos: PhotoSet, wanted: Encoder, earlier: Table, say: Say, progress: Reporter
) -> tuple[Encoder, Selection | None]:
    """Fill in what is left open. Also return how "auto" chose the encoder, if it did."""
    wanted = wanted._replace(precision=wanted.precision or usual_precision(wanted.name))
    before, choice = earlier.settings.encoder, earlier.catalogue.encoder_choice
    if wanted.name != AUTO:
        download_encoder(wanted.name, say)
        return wanted, None
    labels = photos.labels | {
        path: each.name for path, each in earlier.given.items() if not each.sheet
    }
    sequences = {
        path: name for each in photos.origins.values() for path, name in each.sequences.items()
    }
    with progress("Trying the encoders") as on_progress:
        chosen = choose_encoder(
            files=[photos.root / path for path in photos.paths],
            labels=[labels.get(path, "") for path in photos.paths],
            groups=[sequences.get(file, file) for file in map(file_of, photos.paths)],
            earlier=choice,
            say=say,
            on_progress=on_progress,
            image_size=wanted.image_size,
            precision=wanted.precision,
            frame=wanted.frame,
        )
    if chosen is not choice:
        say(chosen.reason)
    if before.id and chosen.encoder != before.name:
        say(f"It takes the place of {before.name}. Your labels and named groups stay.")
    name, size = chosen.encoder, wanted.image_size
    return wanted._replace(name=name, image_size=size and fitting_size(name, size)), chosen


def take_in(
    photos: PhotoSet, encoder: Encoder, earlier: State, folder: Path, progress: Reporter
) -> Intake:
    """Do the long step. It changes nothing but the cache."""
    before, root = earlier.catalogue, photos.root
    in_place = recognise(before.photos, root, earlier.settings.encoder._replace(name=encoder.name))
    with progress("Embedding") as on_progress:
        embedded = encoder.embed([root / path for path in photos.paths], on_progress)
    damaged = {photos.paths[row]: cause for row, cause in embedded.problems.items()}
    row_of = {path: row for row, path in enumerate(photos.paths) if path not in damaged}
    # A local encoder's path is made absolute, so that `owcd predict` finds it from anywhere.
    name = str(Path(encoder.name).resolve()) if Path(encoder.name).exists() else encoder.name
    encoder = Encoder(
        name, embedded.image_size, embedded.encoder_id, embedded.precision, embedded.frame
    )

    known = {photo.id: photo for photo in (*before.away, *before.photos)}
    hashes = {path: embedded.hashes[row] for path, row in row_of.items()}
    found = identify(hashes, [*before.away, *before.photos], in_place, root, encoder)
    found.sort(key=lambda photo: photo.id)
    features = embedded.features[[row_of[photo.path] for photo in found]]
    if not found or (features == features[0]).all():
        raise OwcdError(f"Discovery needs at least two different, readable photos in {root}.")
    present = {photo.id for photo in found}
    added = Batch(date.today().isoformat(), sorted(present - known.keys()))
    # What is set aside goes by its file. Tagging may strip a photo's time.
    keys = [(file_of(path), path) for path in photos.aside]
    times = {
        key: photos.times[file_of(path)] or before.times.get(key)
        for key, path in (*keys, *((photo.id, photo.path) for photo in found))
    }
    catalogue = replace(
        before,
        images=Place.of(root, folder),
        photos=found,
        away=[photo for photo in known.values() if photo.id not in present],
        unreadable={**photos.unreadable, **damaged},
        boxes=_detections(photos, folder, before),
        empties=photos.empties,
        subjects={
            photo.id: box for photo in found if (box := embedded.subjects.get(row_of[photo.path]))
        },
        batches=[*before.batches, added] if known and added.ids else before.batches,
        times=before.times | times,
        problems=[*photos.problems, *describe_unreadable(damaged), *embedded.cache_problems],
    )
    return Intake(catalogue, encoder, features, embedded.num_embedded)


def with_sheets(catalogue: Catalogue, photos: PhotoSet, folder: Path, forget: bool) -> Catalogue:
    """As with labels, a sheet that is given speaks for itself in full, and one left out stays."""
    picture_in = {file_of(photo.path): photo.id for photo in catalogue.photos}
    keys = [(photo.id, file_of(photo.path)) for photo in catalogue.photos]
    keys += [(file, file) for file in map(file_of, catalogue.aside)]  # these go by their file
    sheets = {} if forget else {sheet.file.link: sheet for sheet in catalogue.sheets}
    rows = {} if forget else dict(catalogue.sheet_rows)
    rows.pop(photos.source, None)  # the oldest logs know their sheets only by this description
    for path, read in photos.sheets.items():
        place = Place.of(path, folder)
        origins = photos.origins[path].renamed(keys)
        sheets[place.link] = Sheet(place, photos.readings[path].format, read.options, origins)
        rows[place.link] = [
            row._replace(picture=picture)
            for row in read.rows
            if (picture := row.picture or picture_in.get(row.named))
        ]
    return replace(
        catalogue,
        sheets=[*sheets.values()],
        sheet_rows=rows,
        labels_from=photos.source,
        placing=photos.placing,
    )


def _detections(photos: PhotoSet, folder: Path, before: Catalogue) -> Detections | None:
    if (boxes := photos.boxes) is None:
        return None
    return Detections(
        file=Place.of(boxes.options.file, folder),
        confidence=boxes.options.confidence,
        orientation=boxes.options.orientation,
        aside=identify_aside(photos, before),
        confidences=boxes.confidences,
    )
