"""Take a folder's photos in: recognise the old ones, embed the new ones, and give each its id."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from owcd.discovery.catalogue import EncoderChoice, Photo, Reporter, identify, recognise
from owcd.discovery.memory import Memory, link_to
from owcd.discovery.occasions import note_origins
from owcd.discovery.settings import Settings
from owcd.encoders import embed_files
from owcd.encoders.choice import choose_encoder
from owcd.encoders.names import AUTO, fitting_size
from owcd.encoders.runtimes import usual_precision
from owcd.errors import OwcdError
from owcd.estimator.methods import admit_method
from owcd.fileio.problems import Problem
from owcd.photos.labels import PhotoSet, describe_unreadable
from owcd.photos.name_lists import tidy_names
from owcd.photos.regions import file_of


class Intake(NamedTuple):
    photos: list[Photo]  # the readable ones
    features: np.ndarray  # [N,D]
    unreadable: dict[str, str]  # path to cause
    problems: list[Problem]
    encoder_id: str
    num_embedded: int
    encoder: EncoderChoice  # as it was used


def settle_encoder(
    photos: PhotoSet,
    settings: Settings,
    memory: Memory,
    labels: Mapping[str, str],
    progress: Reporter,
) -> tuple[Settings, dict[str, Any] | None]:
    """Fill in what ``settings`` leave open. Also return how "auto" chose the encoder, if it did."""
    if memory.encoder_id:
        precision, frame = memory.precision, memory.frame
    else:
        precision, frame = usual_precision(), "whole"
    precision, frame = settings.precision or precision, settings.frame or frame
    settings = replace(settings, precision=precision, frame=frame)
    selection = memory.selection
    if settings.encoder != AUTO:
        return settings, selection if settings.encoder == memory.encoder else None
    # A choice that labels have made stands, or every further label could cost a whole new run.
    if not (selection and selection["scores"]):
        sequences = {
            path: name for each in photos.origins.values() for path, name in each.sequences.items()
        }
        paths = [path for path in photos.paths if path in labels]
        with progress("Trying the encoders") as on_progress:
            selection = choose_encoder(
                [photos.root / path for path in paths],
                [labels[path] for path in paths],
                groups=[sequences.get(path, file_of(path)) for path in paths],
                image_size=settings.image_size,
                precision=precision,
                frame=frame,
                on_progress=on_progress,
            )._asdict()
    encoder, size = selection["encoder"], settings.image_size
    return replace(
        settings, encoder=encoder, image_size=size and fitting_size(encoder, size)
    ), selection


def take_in(photos: PhotoSet, settings: Settings, memory: Memory, progress: Reporter) -> Intake:
    """Do the long step. It changes nothing but the cache."""
    in_place = recognise(memory.files, photos.root, memory.encoder_choice(settings.encoder))
    with progress("Embedding") as on_progress:
        files = [photos.root / path for path in photos.paths]
        embedded = embed_files(
            files,
            settings.encoder,
            settings.image_size,
            on_progress=on_progress,
            precision=settings.precision or memory.precision,
            frame=settings.frame or memory.frame,
        )
    damaged = {photos.paths[row]: cause for row, cause in embedded.problems.items()}
    rows = [row for row in range(len(files)) if row not in embedded.problems]
    features = embedded.features[rows]
    if not rows or (features == features[0]).all():
        raise OwcdError(
            f"Discovery needs at least two different, readable photos in {photos.root}."
        )
    hashes = {photos.paths[row]: embedded.hashes[row] for row in rows}
    known = [*memory.away, *memory.files]
    return Intake(
        photos=identify(hashes, known, in_place, photos.root, embedded.image_size, progress),
        features=features,
        unreadable={**photos.unreadable, **damaged},
        problems=[*photos.problems, *describe_unreadable(damaged), *embedded.cache_problems],
        encoder_id=embedded.encoder_id,
        num_embedded=embedded.num_embedded,
        encoder=EncoderChoice(
            name=settings.encoder,
            image_size=embedded.image_size,
            id=embedded.encoder_id,
            precision=embedded.precision,
            frame=embedded.frame,
        ),
    )


def remember(
    intake: Intake, photos: PhotoSet, settings: Settings, memory: Memory, folder: Path
) -> None:
    """Put this run's photos and choices into ``memory``."""
    present = {photo.id for photo in intake.photos}
    gone = {photo.id: photo for photo in (*memory.away, *memory.files) if photo.id not in present}
    earlier = {photo.id for photo in (*memory.away, *memory.files)}
    if earlier and (added := sorted(present - earlier)):
        memory.batches = [*memory.batches, {"date": date.today().isoformat(), "photos": added}]
    memory.files, memory.away = intake.photos, list(gone.values())
    memory.unreadable = intake.unreadable
    memory.images = [link_to(photos.root, folder), str(photos.root.resolve())]
    # A local encoder's path is made absolute, so that `owcd predict` finds it from anywhere.
    is_local = Path(settings.encoder).exists()
    memory.encoder = str(Path(settings.encoder).resolve()) if is_local else settings.encoder
    _, memory.image_size, memory.encoder_id, memory.precision, memory.frame = intake.encoder
    memory.aside, memory.boxes = {}, None
    memory.box_confidences = photos.boxes.confidences if photos.boxes else {}
    if photos.boxes:
        file = photos.boxes.options.file
        links = [link_to(file, folder), str(file.resolve())]
        memory.aside, memory.boxes = (
            photos.boxes.aside,
            {**asdict(photos.boxes.options), "file": links},
        )
    if settings.names is not None:
        memory.names = tidy_names(settings.names) if settings.names else []
    memory.method = admit_method(settings.method)
    memory.classes, memory.seed = settings.classes, settings.seed
    memory.trust_checks, memory.command = settings.trust_checks, settings.command
    memory.keep_case, memory.labels_from = photos.keep_case, photos.source
    memory.max_classes, memory.find_bursts = settings.max_classes, settings.find_bursts
    note_origins(photos, memory, folder, settings.forget_sheets)
