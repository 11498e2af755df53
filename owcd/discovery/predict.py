"""Label further photos with the classes of a discovery folder, which is only read."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from owcd.discovery.catalogue import identify, require_encoder
from owcd.discovery.decisions import outcomes
from owcd.discovery.groups_file import apply_edits, own_file
from owcd.discovery.predictions import Prediction, aside_rows, predict_rows, unreadable_rows
from owcd.discovery.seen import Seen
from owcd.discovery.storage import read_finished
from owcd.errors import OwcdError
from owcd.fileio.problems import Problem
from owcd.photos.boxes import BoxOptions
from owcd.photos.labels import read_photo_set
from owcd.photos.scan import scan_folder
from owcd.photos.survey import require_photos, survey


def predict_folder(
    folder: Path,
    images: Path,
    encoder: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[Prediction]:
    """Return a row for each photo below ``images``, with the names now in groups.csv.

    ``encoder`` says where the same weights are now, if they have moved.
    """
    return predict_photos(folder, images, encoder, on_progress)[0]


def predict_photos(
    folder: Path,
    images: Path,
    encoder: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    encoding: str | None = None,
    boxes: BoxOptions | None = None,
    no_boxes: bool = False,
    warn: Callable[[list[Problem]], None] = lambda problems: None,
) -> tuple[list[Prediction], Seen]:
    """As `predict_folder`, and also return what identifies the photos that were labelled.

    A folder that was made with boxes needs ``boxes``, unless ``no_boxes`` says that the photos are
    cut out already.
    """
    memory = read_finished(folder)
    if memory.boxes and not (boxes or no_boxes):
        raise OwcdError(
            f"The classes of {folder} were learned from boxes. Give those of these photos with "
            "--boxes, or --no-boxes if the photos are cut out already."
        )
    decisions, _ = apply_edits(own_file(folder), memory, memory.known, encoding or memory.encoding)
    classes = outcomes(memory.known, memory.groups, decisions)
    rows: list[Prediction] = []
    if not boxes:
        scan = scan_folder(images, skip=[folder])
        require_photos(images, scan)
        paths = scan.images
        warn(survey(images, scan).problems)
    else:
        found = read_photo_set(images, with_labels=False, boxes=boxes, skip=[folder])
        paths = found.paths
        rows = unreadable_rows(found.unreadable) + aside_rows(
            found.boxes.aside if found.boxes else {}
        )
        warn([problem for problem in found.problems if problem.kind != "unreadable"])
        if not memory.boxes:
            message = (
                f"The classes of {folder} were learned from whole photos, and may not fit boxes."
            )
            warn([Problem("learned_without_boxes", message)])
        if not paths:
            return sorted(rows), Seen([], memory.encoder_choice(encoder))

    from owcd.apis.estimator import CategoryDiscovery

    model = CategoryDiscovery.from_arrays(memory.model)
    files, choice = [images / path for path in paths], memory.encoder_choice(encoder)
    require_encoder(files[0], choice)
    embedded = choice.embed(files, on_progress)
    rows += unreadable_rows({paths[row]: cause for row, cause in embedded.problems.items()})
    if readable := [row for row in range(len(paths)) if row not in embedded.problems]:
        features = embedded.features[readable]
        membership, typicality = model.predict_proba(features), model.score_samples(features)
        rows += predict_rows([paths[row] for row in readable], membership, typicality, classes)
    hashes = {paths[row]: embedded.hashes[row] for row in readable}
    photos = identify(hashes, [], {}, images, choice.image_size, lambda _: nullcontext())
    return sorted(rows), Seen(photos, choice)
