"""The fine-grained benchmarks whose annotations are text files or folders."""

from pathlib import Path

from owcd.datasets.image_files import Benchmark, Entries, Listing, list_train_and_test, read_pairs
from owcd.registry import DATASETS


@DATASETS.register_module()
class CUB(Benchmark):
    """Caltech-UCSD Birds-200-2011 (Wah et al., 2011)."""

    folder_names = ("CUB_200_2011", "cub/CUB_200_2011", "CUB/CUB_200_2011", "cub", "CUB")
    markers = ("train_test_split.txt",)
    contents = (
        "  images/<class>/*.jpg, images.txt, image_class_labels.txt, train_test_split.txt "
        "and classes.txt"
    )
    num_classes, num_train, num_test = 200, 5_994, 5_794

    def list_images(self, folder: Path) -> Listing:
        paths, labels, flags, classes = (
            read_pairs(folder / f"{name}.txt")
            for name in ("images", "image_class_labels", "train_test_split", "classes")
        )
        parts: dict[str, Entries] = {"1": [], "0": []}
        for image in {*paths, *labels, *flags}:
            parts[flags[image]].append((f"images/{paths[image]}", int(labels[image]) - 1))
        # A class is listed as "001.Black_footed_Albatross".
        names = [classes[number].split(".", 1)[-1] for number in sorted(classes, key=int)]
        return Listing(parts["1"], parts["0"], names)


@DATASETS.register_module()
class FGVCAircraft(Benchmark):
    """The variants of FGVC-Aircraft (Maji et al., 2013), trained on its train and val parts."""

    folder_names = ("fgvc-aircraft-2013b", "aircraft/fgvc-aircraft-2013b", "aircraft")
    markers = ("data/images_variant_trainval.txt",)
    contents = "  data/images/*.jpg, data/images_variant_trainval.txt and ..._test.txt"
    num_classes, num_train, num_test = 100, 6_667, 3_333

    def list_images(self, folder: Path) -> Listing:
        variants = [
            read_pairs(folder / "data" / f"images_variant_{part}.txt")
            for part in ("trainval", "test")
        ]
        names = sorted(set(variants[0].values()))
        ids = {name: label for label, name in enumerate(names)}
        train, test = (
            [(f"data/images/{image}.jpg", ids[variant]) for image, variant in part.items()]
            for part in variants
        )
        return Listing(train, test, names)


@DATASETS.register_module()
class OxfordPets(Benchmark):
    """Oxford-IIIT Pet (Parkhi et al., 2012), with the official class numbers."""

    folder_names = ("oxford-iiit-pet", "pets")
    markers = ("annotations/trainval.txt",)
    contents = "  images/*.jpg, annotations/trainval.txt and annotations/test.txt"
    num_classes, num_train, num_test = 37, 3_680, 3_669

    def list_images(self, folder: Path) -> Listing:
        train, test = (
            [
                (f"images/{image}.jpg", int(fields.split()[0]) - 1)
                for image, fields in read_pairs(folder / "annotations" / f"{part}.txt").items()
            ]
            for part in ("trainval", "test")
        )
        # An image is named after its breed, as in "great_pyrenees_12".
        names = {label: Path(path).stem.rpartition("_")[0] for path, label in train}
        return Listing(train, test, [names[label] for label in sorted(names)])


@DATASETS.register_module()
class Herbarium19(Benchmark):
    """The Herbarium Challenge 2019 (Tan et al., 2019). Its validation part is the test set.

    Ids follow the folder names as strings (0, 1, 10, 100, ...), which GCD's class list assumes.
    """

    folder_names = ("herbarium19", "herbarium_19", "herbarium-2019-fgvc6")
    markers = ("small-train", "train/682")
    contents = "  small-train/<class>/*.jpg and small-validation/<class>/*.jpg, or without 'small-'"
    num_classes, num_train, num_test = 683, 34_225, 2_679

    def list_images(self, folder: Path) -> Listing:
        prefix = "small-" if (folder / "small-train").is_dir() else ""
        return list_train_and_test(folder, f"{prefix}train", f"{prefix}validation", self.layout)
