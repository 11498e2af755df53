"""Label further photos with the classes of a discovery folder."""

from collections.abc import Callable
from pathlib import Path

from owcd.apis.embed import embed_files
from owcd.discovery.decisions import outcomes
from owcd.discovery.groups_file import apply_edits
from owcd.discovery.memory import Memory
from owcd.discovery.predictions import Prediction, predict_rows, unreadable_rows
from owcd.errors import OwcdError
from owcd.fileio.scan import find_images


def predict_folder(
    folder: Path,
    images: Path,
    encoder: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> list[Prediction]:
    """Return a row for each photo below ``images``, with the names now in groups.csv.

    ``encoder`` says where the same weights are now, if they have moved.
    """
    memory = Memory.load(folder)
    edited = [path for path in [folder / "groups.csv"] if path.exists()]
    classes = outcomes(memory.known, memory.groups, apply_edits(edited, memory, memory.known)[0])
    paths = find_images(images, skip=[folder])
    if not paths:
        raise OwcdError(f"There are no photos in {images} or its sub-folders.")

    from owcd.apis.estimator import CategoryDiscovery

    model = CategoryDiscovery.from_arrays(memory.model)
    files, encoder = [images / path for path in paths], encoder or memory.encoder
    if embed_files(files[:1], encoder, memory.image_size).encoder_id != memory.encoder_id:
        raise OwcdError(
            f"The encoder {encoder} is not the one that {folder} was made with. Give that one with "
            "--encoder, or run `owcd discover` again."
        )
    embedded = embed_files(files, encoder, memory.image_size, on_progress=on_progress)
    rows = unreadable_rows({paths[row]: cause for row, cause in embedded.problems.items()})
    if readable := [row for row in range(len(paths)) if row not in embedded.problems]:
        features = embedded.features[readable]
        membership, typicality = model.predict_proba(features), model.score_samples(features)
        rows += predict_rows([paths[row] for row in readable], membership, typicality, classes)
    return sorted(rows)
