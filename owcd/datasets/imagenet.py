"""Tiny ImageNet, and the two different subsets that go by the name of ImageNet-100."""

import csv
import json
from importlib.resources import files
from pathlib import Path
from typing import ClassVar

from owcd.datasets.image_files import (
    Benchmark,
    Entries,
    Listing,
    read_lines,
    read_pairs,
)
from owcd.datasets.matlab import read_variable
from owcd.photos.scan import find_images
from owcd.registry import DATASETS


def _list_classes(folder: Path, part: str, wnids: list[str]) -> Entries:
    """List ``<part>/<wnid>/`` for these classes alone, and spare a walk through all others."""
    return [
        (f"{part}/{wnid}/{path}", label)
        for label, wnid in enumerate(wnids)
        if (folder / part / wnid).is_dir()
        for path in find_images(folder / part / wnid)
    ]


def _list_flat(images: str, classes: dict[str, str], wnids: list[str]) -> Entries:
    """``classes`` gives the wnid of each file in the folder ``images``."""
    ids = {wnid: label for label, wnid in enumerate(wnids)}
    return [(f"{images}/{file}", ids[wnid]) for file, wnid in classes.items() if wnid in ids]


@DATASETS.register_module()
class TinyImageNet(Benchmark):
    """200 classes at 64 pixels (Le and Yang, 2015), in the order of their sorted wnids.

    Its test part has no labels, so the validation part is the test set.
    """

    folder_names = ("tiny-imagenet-200", "tiny_imagenet")
    markers = ("wnids.txt",)
    contents = (
        "  wnids.txt, train/<wnid>/images/*.JPEG, val/images/*.JPEG and val/val_annotations.txt"
    )
    num_classes, num_train, num_test = 200, 100_000, 10_000

    def __init__(
        self, data_root: str = "data", image_size: int = 64, in_memory: bool = True
    ) -> None:
        super().__init__(data_root, image_size, in_memory)

    def list_images(self, folder: Path) -> Listing:
        wnids = sorted(read_lines(folder / "wnids.txt"))
        # Many people have moved the validation images into class folders.
        test = _list_classes(folder, "val", wnids)
        if not test and (folder / "val").is_dir():
            lines = read_pairs(folder / "val/val_annotations.txt")
            classes = {file: fields.split()[0] for file, fields in lines.items()}
            test = _list_flat("val/images", classes, wnids)
        return Listing(_list_classes(folder, "train", wnids), test, wnids)


class _ImageNet100(Benchmark):
    """100 classes of ILSVRC-2012 (Russakovsky et al., 2015), from all of it or from those alone."""

    folder_names = ("imagenet", "imagenet100", "ILSVRC2012")
    markers = ("train", "ILSVRC/Data/CLS-LOC/train")
    contents = (
        "  train/<wnid>/*.JPEG, with val/<wnid>/*.JPEG or test/<wnid>/*.JPEG, or\n"
        "  the same with val/*.JPEG and ILSVRC2012_devkit_t12/, or\n"
        "  ILSVRC/Data/CLS-LOC/{train,val}/ and LOC_val_solution.csv"
    )
    num_classes, num_test = 100, 5_000
    class_list: ClassVar[str]

    @classmethod
    def wnids(cls) -> list[str]:
        lists = json.loads((files("owcd.datasets") / "imagenet100.json").read_bytes())
        return lists[cls.class_list]["wnids"]

    def list_images(self, folder: Path) -> Listing:
        wnids, images = self.wnids(), "" if (folder / "train").is_dir() else "ILSVRC/Data/CLS-LOC/"
        test = (
            _list_classes(folder, f"{images}val", wnids)
            or _list_classes(folder, f"{images}test", wnids)
            or _list_flat(f"{images}val", _validation_classes(folder, f"{images}val"), wnids)
        )
        return Listing(_list_classes(folder, f"{images}train", wnids), test, wnids)


def _validation_classes(folder: Path, images: str) -> dict[str, str]:
    """Return the wnid of each validation file, from Kaggle's table or the official devkit."""
    table, devkit = folder / "LOC_val_solution.csv", folder / "ILSVRC2012_devkit_t12/data"
    if not (folder / images).is_dir():
        return {}
    if table.is_file():
        rows = csv.DictReader(read_lines(table))
        return {f"{row['ImageId']}.JPEG": row["PredictionString"].split()[0] for row in rows}
    if not devkit.is_dir():
        return {}
    # The devkit numbers the classes in an order of its own.
    synsets = read_variable(devkit / "meta.mat", "synsets")
    wnids = {int(each["ILSVRC2012_ID"]): each["WNID"] for each in synsets}
    truth = read_lines(devkit / "ILSVRC2012_validation_ground_truth.txt")
    return {f"ILSVRC2012_val_{at:08}.JPEG": wnids[int(line)] for at, line in enumerate(truth, 1)}


@DATASETS.register_module()
class ImageNet100ORCA(_ImageNet100):
    """The classes of ORCA, OpenCon, TRSSL and TIDA, and of TRAILER with a ResNet."""

    class_list, num_train = "orca", 128_545


@DATASETS.register_module()
class ImageNet100GCD(_ImageNet100):
    """The classes of GCD and SimGCD, and of TRAILER with a ViT. Only 12 are also ORCA's."""

    class_list, num_train = "gcd", 127_115
