"""Embed a whole folder or a registered dataset into a feature file."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from owcd.encoders.choice import Selection, choose_encoder
from owcd.encoders.pipeline import Embeddings, embed_files, embed_pixels
from owcd.errors import OwcdError, suggest
from owcd.fileio.features import write_features
from owcd.fileio.problems import Problem
from owcd.photos.boxes import BoxOptions
from owcd.photos.class_folders import read_class_folders
from owcd.photos.class_names import unify_names
from owcd.photos.labels import read_photo_set
from owcd.photos.regions import file_of, split_box
from owcd.photos.scan import scan_folder
from owcd.photos.survey import survey


class Collection(NamedTuple):
    """Images that are ready to be embedded, and what is known about them."""

    embed: Callable[..., Embeddings]  # takes the options of `embed_files`
    paths: Sequence[str] | None
    labels: np.ndarray | None = None  # [N] indices into `classes`, or -1
    classes: Sequence[str] | None = None
    problems: Sequence[Problem] = ()
    folder: Path | None = None  # None for a dataset

    @property
    def files(self) -> list[Path]:
        return [self.folder / path for path in self.paths or ()] if self.folder else []

    def choose_encoder(self, **options: Any) -> Selection:
        """Choose by the class folders. It takes the options of `choose_encoder`."""
        if self.folder is None or self.paths is None:
            raise OwcdError(
                "--encoder auto would choose by all of a dataset's labels, the hidden ones too. "
                "Name an encoder."
            )
        names = [*(self.classes or ()), ""]
        labels = np.full(len(self.paths), -1) if self.labels is None else self.labels
        return choose_encoder(
            files=self.files,
            labels=[names[label] for label in labels],
            groups=list(map(file_of, self.paths)),
            **options,
        )


def open_collection(
    images: str,
    data_root: str | None,
    subset: str | None,
    unlabelled: str | None = None,
    keep_case: bool = False,
    boxes: BoxOptions | None = None,
    class_level: int | None = None,
) -> Collection:
    """Open the folder ``images``, or else the registered dataset of that name, in any case.

    ``data_root`` or ``subset`` picks the dataset where a folder has the same name. A folder's
    classes follow the rule of `owcd discover`, with its ``unlabelled`` and ``keep_case``.
    """
    folder = Path(images).expanduser()
    is_name = images.replace("-", "_").isidentifier()
    wants_dataset = data_root is not None or subset is not None
    if is_name and (wants_dataset or not folder.exists()):
        if boxes:
            raise OwcdError(f"--boxes goes with a folder of photos, and {folder} is none.")
        return _open_dataset(images, data_root, subset or "train")
    if wants_dataset and folder.exists():
        raise OwcdError(f"--data-root and --subset go with a dataset's name, not with {folder}.")
    return _open_folder(folder, unlabelled, keep_case, boxes, class_level)


def check_output(path: Path) -> None:
    """Refuse, before the long step, an output that could not be written after it."""
    if path.suffix.lower() != ".npz" or path.is_dir():
        raise OwcdError(f"The output must be a file whose name ends in .npz, not {path}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise OwcdError(f"Cannot write {path}: {folder} is not a folder that can be written.")


def write_collection(
    path: Path, collection: Collection, embeddings: Embeddings, encoder: str
) -> dict[str, str]:
    """Write the readable images' rows. Return, and record, the others' paths with the reasons."""
    count = len(embeddings.features)
    names = collection.paths or [str(row) for row in range(count)]
    unreadable = {names[row]: reason for row, reason in embeddings.problems.items()}
    rows = np.setdiff1d(np.arange(count), np.array(list(embeddings.problems), int))
    if not len(rows):
        name, reason = next(iter(unreadable.items()))
        fault = f"None of the {count:,} images is" if count > 1 else "The only image is not"
        raise OwcdError(f"{fault} readable. {name}: {reason}.")
    boxes = [split_box(names[row])[1] for row in rows]
    labels, classes = collection.labels, collection.classes
    write_features(
        path,
        embeddings.features[rows],
        labels=None if labels is None else labels[rows],
        classes=classes,
        paths=None if collection.paths is None else [file_of(names[row]) for row in rows],
        views=None if embeddings.views is None else embeddings.views[rows],
        notes={
            "encoder": encoder,
            "encoder_id": embeddings.encoder_id,
            "precision": embeddings.precision,
            "frame": embeddings.frame,
            **({"boxes": np.array(boxes, np.float32)} if all(boxes) else {}),
            "unreadable": np.array(list(unreadable), str),
            "unreadable_reasons": np.array(list(unreadable.values()), str),
        },
    )
    return unreadable


def _open_folder(
    folder: Path,
    unlabelled: str | None,
    keep_case: bool,
    boxes: BoxOptions | None,
    level: int | None,
) -> Collection:
    scan = scan_folder(folder)
    paths = scan.images
    if not paths:
        raise OwcdError(f"{folder} holds no images.")
    # A feature file may be labelled throughout, so it needs no unlabelled folder to have classes.
    typed = dict(read_class_folders(paths, unlabelled or ".", level)[0])
    if not boxes:
        problems = survey(folder, scan).problems
    else:
        whole = read_photo_set(folder, with_labels=False, boxes=boxes)
        if not (whole.boxes and whole.paths):
            raise OwcdError(
                f"{boxes.file} has no box of a confidence of {boxes.confidence} or more."
            )
        typed, doubts = whole.boxes.hand_down(typed)
        paths, problems = whole.paths, [*whole.problems, *doubts]
    embed = partial(embed_files, [folder / path for path in paths])
    if not typed:
        return Collection(embed, paths, problems=problems, folder=folder)
    names, doubts = unify_names(typed.values(), keep_case)
    classes = sorted(set(names.values()))
    index = {name: label for label, name in enumerate(classes)}
    labels = [index[names[typed[path]]] if path in typed else -1 for path in paths]
    return Collection(embed, paths, np.array(labels), classes, [*problems, *doubts], folder)


def _open_dataset(name: str, data_root: str | None, subset: str) -> Collection:
    from owcd import datasets  # noqa: F401 (fills the registry)
    from owcd.registry import DATASETS

    def plain(text: str) -> str:
        return text.lower().replace("-", "").replace("_", "")

    types = {plain(each): each for each in DATASETS.module_dict if each != "Features"}
    if plain(name) not in types:
        raise OwcdError(f"'{name}' is neither a folder nor a dataset. {suggest(name, types)}")
    settings = {} if data_root is None else {"data_root": data_root}
    corpus = DATASETS.build(dict(type=types[plain(name)], **settings)).load()
    samples = corpus.train if subset == "train" else corpus.test
    if samples is None:
        raise OwcdError(f"The dataset {name} has no test images. Use --subset train.")
    if len(samples.inputs.shape) != 4:
        raise OwcdError(f"The dataset {name} holds features already, not images.")
    embed = partial(embed_pixels, samples.inputs)
    return Collection(embed, samples.paths, samples.labels.numpy(), list(corpus.class_names))
