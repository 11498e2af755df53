"""A user's own photos as a training dataset."""

import hashlib
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from owcd.datasets.class_folders import list_class_folders
from owcd.datasets.image_files import FileDataset, Listing, list_train_and_test
from owcd.errors import OwcdError, OwcdWarning
from owcd.fileio.problems import count_of
from owcd.photos.class_folders import UNLABELLED_FOLDERS
from owcd.photos.class_names import name_key
from owcd.photos.images import probe_image, read_image
from owcd.photos.labels import read_photo_set
from owcd.photos.photo_table import SheetOptions
from owcd.registry import DATASETS
from owcd.structures import UNLABELLED, Corpus


@DATASETS.register_module()
class PhotoFolder(FileDataset):
    """The photos below ``data_root``, some of them labelled, read as `owcd discover` reads them.

    The labels fix the split, and the number of classes is estimated unless the config gives it.

    Args:
        labels: One or more sheets. Without any, class folders beside an unlabelled one give them.
        unlabelled: That folder's name, if it is not a usual one.
        path_column, label_column, worksheet, encoding: Settle what a sheet leaves open.
        keep_case: Keep names apart that differ in case alone.
    """

    def __init__(
        self,
        data_root: str = "data",
        labels: str | Sequence[str] | None = None,
        unlabelled: str | None = None,
        path_column: str | int | None = None,
        label_column: str | int | None = None,
        worksheet: str | int | None = None,
        encoding: str | None = None,
        keep_case: bool = False,
        image_size: int = 256,
        in_memory: bool = False,
        empty_labels: Sequence[str] | None = None,
        class_level: int | None = None,
    ) -> None:
        super().__init__(data_root, image_size, in_memory)
        sheets = [labels] if isinstance(labels, str | Path) else labels or []
        self.sheets = [Path(sheet).expanduser() for sheet in sheets]
        # The command line turns "2" into a number.
        path, label, sheet = (
            None if each is None else str(each) for each in (path_column, label_column, worksheet)
        )
        words = [empty_labels] if isinstance(empty_labels, str | int) else empty_labels
        words = None if words is None else list(map(str, words))
        self.options = SheetOptions(
            path, label, sheet, encoding and str(encoding), empty_labels=words
        )
        self.unlabelled, self.keep_case, self.class_level = unlabelled, keep_case, class_level

    def load(self) -> Corpus:
        root = self.data_root
        photos = read_photo_set(
            root,
            self.sheets,
            self.options,
            self.unlabelled,
            self.keep_case,
            class_level=self.class_level,
        )
        for problem in photos.problems:
            warnings.warn(problem.message, OwcdWarning, stacklevel=2)
        if not photos.labels:
            raise OwcdError(
                f"No readable photo in {root} has a label. Name a sheet with --cfg-options "
                "train_dataloader.dataset.labels=FILE. If every photo lies in its class's folder, "
                "the dataset's type is ClassFolders."
            )
        ids = {name: label for label, name in enumerate(photos.classes)}
        labels = {path: ids[name] for path, name in photos.labels.items()}
        train = self.samples(root, [(path, labels.get(path, UNLABELLED)) for path in photos.paths])
        return Corpus(train._replace(labelled=train.labels != UNLABELLED), None, list(ids))


@DATASETS.register_module()
class ClassFolders(FileDataset):
    """Fully labelled photos, for a benchmark of one's own. Classes are in sorted order.

    Args:
        allow_test_copies: Only warn of test photos that are among the training photos too.
    """

    layout = (
        "ClassFolders expects <class>/ folders in the data root (--data-root), or train/<class>/ "
        "with an optional test/<class>/ or val/<class>/."
    )

    def __init__(
        self,
        data_root: str = "data",
        image_size: int = 256,
        in_memory: bool = False,
        allow_test_copies: bool = False,
    ) -> None:
        super().__init__(data_root, image_size, in_memory)
        self.allow_test_copies = allow_test_copies

    def load(self) -> Corpus:
        root, listing = self.data_root, self._list_images()
        for name in listing.class_names:
            if name_key(name).strip("_") in UNLABELLED_FOLDERS:
                raise OwcdError(
                    f"The folder '{name}' would be scored as a class. For photos without labels, "
                    "the dataset's type is PhotoFolder. If it is a class, rename it."
                )
        causes = {path: probe_image(root / path) for path, _ in listing.train + listing.test}
        if faults := [f"{path} ({cause})" for path, cause in causes.items() if cause]:
            raise OwcdError(
                f"Cannot read {len(faults):,} of the photos in {root}: {'; '.join(faults[:3])}"
                f"{'; ...' if len(faults) > 3 else ''}. `owcd check` lists them all."
            )
        test = self.samples(root, listing.test) if listing.test else None
        if listing.test:
            self._check_test_copies(listing)
        return Corpus(self.samples(root, listing.train), test, listing.class_names)

    def _check_test_copies(self, listing: Listing) -> None:
        def pixels(path: str) -> bytes:
            # Not the file's bytes, since a copy's metadata may have been rewritten.
            return hashlib.sha256(read_image(self.data_root / path, min_side=32).tobytes()).digest()

        with ThreadPoolExecutor() as pool:
            train, test = ([path for path, _ in part] for part in (listing.train, listing.test))
            originals = dict(zip(pool.map(pixels, train), train, strict=True))
            copies = [
                f"{path} is {originals[key]}"
                for path, key in zip(test, pool.map(pixels, test), strict=True)
                if key in originals
            ]
        if not copies:
            return
        identical = count_of(
            len(copies), "is identical to a training photo", "are identical to training photos"
        )
        fault = (
            f"Of the test photos in {self.data_root}, {identical}, "
            f"which inflates the score: {'; '.join(copies[:3])}"
            f"{'; ...' if len(copies) > 3 else ''}."
        )
        if not self.allow_test_copies:
            raise OwcdError(
                f"{fault} Remove them, or set train_dataloader.dataset.allow_test_copies=True."
            )
        warnings.warn(fault, OwcdWarning, stacklevel=2)

    def _list_images(self) -> Listing:
        root = self.data_root
        if not root.is_dir():
            raise OwcdError(f"There is no folder {root}. {self.layout}")
        # A class may well be called "train", but then it holds photos and no class folders.
        if any(path.is_dir() for path in (root / "train").glob("[!.]*")):
            held = [name for name in ("test", "val", "validation") if (root / name).is_dir()]
            return list_train_and_test(root, "train", held[0] if held else "test", self.layout)
        paths, labels, names = list_class_folders(root, self.layout)
        return Listing(list(zip(paths, labels.tolist(), strict=True)), [], names)
