"""Label further photos with the classes of a discovery folder, which is only read."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from owcd.discovery.catalogue import identify, require_encoder
from owcd.discovery.decisions import outcomes
from owcd.discovery.groups_file import apply_edits, own_file
from owcd.discovery.predictions import Prediction, predict_rows, unreadable_rows
from owcd.discovery.seen import Seen
from owcd.discovery.storage import read_finished
from owcd.encoders import embed_files
from owcd.errors import OwcdError
from owcd.photos.scan import find_images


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
) -> tuple[list[Prediction], Seen]:
    """As `predict_folder`, and also return what identifies the photos that were labelled."""
    memory = read_finished(folder)
    decisions, _ = apply_edits(own_file(folder), memory, memory.known, encoding or memory.encoding)
    classes = outcomes(memory.known, memory.groups, decisions)
    paths = find_images(images, skip=[folder])
    if not paths:
        raise OwcdError(f"There are no photos in {images} or its sub-folders.")

    from owcd.apis.estimator import CategoryDiscovery

    model = CategoryDiscovery.from_arrays(memory.model)
    files, choice = [images / path for path in paths], memory.encoder_choice(encoder)
    require_encoder(files[0], choice)
    embedded = embed_files(files, choice.name, choice.image_size, on_progress=on_progress)
    rows = unreadable_rows({paths[row]: cause for row, cause in embedded.problems.items()})
    if readable := [row for row in range(len(paths)) if row not in embedded.problems]:
        features = embedded.features[readable]
        membership, typicality = model.predict_proba(features), model.score_samples(features)
        rows += predict_rows([paths[row] for row in readable], membership, typicality, classes)
    hashes = {paths[row]: embedded.hashes[row] for row in readable}
    photos = identify(hashes, [], {}, images, choice.image_size, lambda _: nullcontext())
    return sorted(rows), Seen(photos, choice)
