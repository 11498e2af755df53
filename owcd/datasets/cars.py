"""Stanford Cars (Krause et al., 2013), which is in circulation in three layouts."""

import csv
from pathlib import Path

from owcd.datasets.image_files import Benchmark, Entries, Listing, read_lines
from owcd.datasets.matlab import read_variable
from owcd.registry import DATASETS

# The test labels were published apart from the devkit, so copies keep them in either place.
_TEST_LABELS = ("devkit/cars_test_annos_withlabels.mat", "cars_test_annos_withlabels.mat")


@DATASETS.register_module()
class StanfordCars(Benchmark):
    """Every layout gives the official class ids, which are not those of sorted names."""

    folder_names = ("stanford_cars", "Stanford_Cars", "cars")
    markers = ("devkit/cars_train_annos.mat", "cars_annos.mat", "anno_train.csv")
    contents = (
        "  cars_train/, cars_test/ and devkit/ (with cars_test_annos_withlabels.mat), or\n"
        "  car_ims/ and cars_annos.mat, or\n"
        "  car_data/car_data/{train,test}/<class>/, anno_train.csv, anno_test.csv and names.csv"
    )
    num_classes, num_train, num_test = 196, 8_144, 8_041

    def list_images(self, folder: Path) -> Listing:
        # Copies often carry another layout's annotations as well, so the images decide.
        if (folder / "cars_train").is_dir():
            return _list_devkit(folder)
        if (folder / "car_ims").is_dir():
            return _list_one_folder(folder)
        if (folder / "car_data").is_dir():
            return _list_by_class(folder)
        raise FileNotFoundError("it has no cars_train, car_ims or car_data folder")


def _class_names(names: list[str]) -> list[str]:
    # The layout with a folder for each class cannot spell "Ram C/V".
    return [name.replace("/", "-") for name in names]


def _innermost(folder: Path, name: str) -> str:
    """Return ``name``, or ``name/name`` where an archive was unpacked into its own name."""
    return f"{name}/{name}" if (folder / name / name).is_dir() else name


def _list_devkit(folder: Path) -> Listing:
    def entries(images: str, annotations: Path) -> Entries:
        images, records = _innermost(folder, images), read_variable(annotations, "annotations")
        return [(f"{images}/{each['fname']}", int(each["class"]) - 1) for each in records]

    names = read_variable(folder / "devkit/cars_meta.mat", "class_names")
    train = entries("cars_train", folder / "devkit/cars_train_annos.mat")
    found = [folder / name for name in _TEST_LABELS if (folder / name).is_file()]
    return Listing(train, entries("cars_test", found[0]) if found else [], _class_names(names))


def _list_one_folder(folder: Path) -> Listing:
    parts: dict[int, Entries] = {0: [], 1: []}
    for each in read_variable(folder / "cars_annos.mat", "annotations"):
        parts[int(each["test"])].append((each["relative_im_path"], int(each["class"]) - 1))
    names = read_variable(folder / "cars_annos.mat", "class_names")
    return Listing(parts[0], parts[1], _class_names(names))


def _read_table(path: Path) -> list[list[str]]:
    """Return the rows without the header that some copies add. A row ends in a year or a class."""
    rows = list(csv.reader(read_lines(path)))
    return rows if rows[0][-1][-1].isdigit() else rows[1:]


def _list_by_class(folder: Path) -> Listing:
    names = _class_names([row[-1] for row in _read_table(folder / "names.csv")])
    images = _innermost(folder, "car_data")

    def entries(part: str) -> Entries:
        # A row is the file name, the four sides of a box, and the class from 1.
        pairs = [(row[0], int(row[5]) - 1) for row in _read_table(folder / f"anno_{part}.csv")]
        return [(f"{images}/{part}/{names[label]}/{file}", label) for file, label in pairs]

    return Listing(entries("train"), entries("test"), names)
