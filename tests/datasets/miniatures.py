"""Write each benchmark's layout with all its classes, but a few tiny images in each.

An image's colour spells its class and its part, so a test can tell whether it got the right file.
"""

import io
from functools import cache

import numpy as np
from PIL import Image
from scipy.io import savemat

from owcd.datasets import ImageNet100GCD, ImageNet100ORCA

TRAIN, TEST = 0, 200
PER_CLASS = {TRAIN: 2, TEST: 1}
# As in the real lists, the official order is not that of the sorted names.
CAR_NAMES = [f"Make{(label * 37) % 196} C/V Van 2012" for label in range(196)]
BREEDS = [f"{'Breed' if label % 3 == 0 else 'breed'}_no_{label:02}x" for label in range(37)]


@cache
def _encoded(label, part):
    stream = io.BytesIO()
    Image.new("RGB", (12, 8), (label % 256, label // 256, part)).save(stream, "PNG")
    return stream.getvalue()


def write_image(path, label, part=TRAIN):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_encoded(label, part))


def spelled(images):
    """Return the classes and the parts that the colours of ``images`` [B,3,S,S] spell."""
    red, green, blue = images[:, :, 0, 0].long().T
    return (red + 256 * green).tolist(), set(blue.tolist())


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def images_of(num_classes, part):
    """Return (number, label) for each image of a part, with the classes shuffled."""
    labels = np.repeat(np.arange(num_classes), PER_CLASS[part])
    return list(enumerate(np.random.default_rng(part).permutation(labels).tolist(), 1))


def _structs(fields, rows):
    return np.array([rows], dtype=[(field, "O") for field in fields])


def cub(root):
    folder, rows = root / "CUB_200_2011", []
    classes = [f"{label + 1:03}.Bird_{label}" for label in range(200)]
    for part in (TEST, TRAIN):
        for _, label in images_of(200, part):
            path = f"{classes[label]}/{len(rows)}.jpg"
            write_image(folder / "images" / path, label, part)
            rows.append((len(rows) + 1, path, label + 1, int(part == TRAIN)))
    write_lines(folder / "classes.txt", (f"{at} {name}" for at, name in enumerate(classes, 1)))
    write_lines(folder / "images.txt", (f"{row[0]} {row[1]}" for row in rows))
    write_lines(folder / "image_class_labels.txt", (f"{row[0]} {row[2]}" for row in rows[::-1]))
    write_lines(folder / "train_test_split.txt", (f"{row[0]} {row[3]}" for row in rows))


def aircraft(root):
    folder = root / "fgvc-aircraft-2013b/data"
    variants = sorted([f"BAE 146-{at}" for at in range(97)] + ["ATR-72", "An-12", "F/A-18"])
    write_lines(folder / "variants.txt", variants)
    for part, name in ((TRAIN, "trainval"), (TEST, "test")):
        images = [(f"{part:03}{number:04}", label) for number, label in images_of(100, part)]
        for image, label in images:
            write_image(folder / f"images/{image}.jpg", label, part)
        lines = (f"{image} {variants[label]}" for image, label in images)
        write_lines(folder / f"images_variant_{name}.txt", lines)


def pets(root):
    folder = root / "oxford-iiit-pet"
    for part, name in ((TRAIN, "trainval"), (TEST, "test")):
        images = [(f"{BREEDS[label]}_{part + at}", label) for at, label in images_of(37, part)]
        for image, label in images:
            write_image(folder / f"images/{image}.jpg", label, part)
        lines = (f"{image} {label + 1} 1 1" for image, label in images)
        write_lines(folder / f"annotations/{name}.txt", lines)


def herbarium(root):
    for label, name in enumerate(sorted(map(str, range(683)))):
        for part, folder in ((TRAIN, "small-train"), (TEST, "small-validation")):
            for number in range(PER_CLASS[part]):
                write_image(root / f"herbarium19/{folder}/{name}/{number:05}.jpg", label, part)


def cars_devkit(root):
    folder = root / "stanford_cars"
    (folder / "devkit").mkdir(parents=True)
    savemat(folder / "devkit/cars_meta.mat", {"class_names": np.array([CAR_NAMES], "O")})
    for part, images, annotations in (
        (TRAIN, "cars_train", "devkit/cars_train_annos.mat"),
        (TEST, "cars_test", "cars_test_annos_withlabels.mat"),
    ):
        rows = [(1, 1, 9, 7, label + 1, f"{at:05}.jpg") for at, label in images_of(196, part)]
        for *_, number, file in rows:
            write_image(folder / images / file, number - 1, part)
        fields = ("bbox_x1", "bbox_y1", "bbox_x2", "bbox_y2", "class", "fname")
        savemat(folder / annotations, {"annotations": _structs(fields, rows)})


def cars_one_folder(root):
    rows = []
    for part in (TEST, TRAIN):
        for _, label in images_of(196, part):
            path = f"car_ims/{len(rows):06}.jpg"
            write_image(root / path, label, part)
            rows.append((path, 1, 1, 9, 7, label + 1, int(part == TEST)))
    fields = ("relative_im_path", "bbox_x1", "bbox_y1", "bbox_x2", "bbox_y2", "class", "test")
    content = {"annotations": _structs(fields, rows), "class_names": np.array([CAR_NAMES], "O")}
    savemat(root / "cars_annos.mat", content)


def cars_by_class(root):
    write_lines(root / "names.csv", CAR_NAMES)
    for part, name in ((TRAIN, "train"), (TEST, "test")):
        images = images_of(196, part)
        for at, label in images:
            folder = root / "car_data/car_data" / name / CAR_NAMES[label].replace("/", "-")
            write_image(folder / f"{at:05}.jpg", label, part)
        lines = (f"{at:05}.jpg,1,1,9,7,{label + 1}" for at, label in images)
        write_lines(root / f"anno_{name}.csv", lines)


def tiny_imagenet(root):
    folder, wnids = root / "tiny-imagenet-200", [f"n{label:08}" for label in range(200)]
    write_lines(folder / "wnids.txt", wnids[::-1])
    for at, label in images_of(200, TRAIN):
        write_image(folder / f"train/{wnids[label]}/images/{at}.JPEG", label)
        write_lines(folder / f"train/{wnids[label]}/{wnids[label]}_boxes.txt", ["0 0 9 9"])
    for at, label in images_of(200, TEST):
        write_image(folder / f"val/images/val_{at}.JPEG", label, TEST)
    lines = (f"val_{at}.JPEG\t{wnids[label]}\t0\t0\t9\t9" for at, label in images_of(200, TEST))
    write_lines(folder / "val/val_annotations.txt", lines)


def _imagenet_train(folder, wnids):
    """Return the classes of the validation images, among which is one outside the subset."""
    wnids = [*wnids, "n00000001"]
    for at, label in images_of(101, TRAIN):
        write_image(folder / f"train/{wnids[label]}/{at}.JPEG", label)
    return [(f"ILSVRC2012_val_{at:08}", label, wnids[label]) for at, label in images_of(101, TEST)]


def imagenet_folders(root):
    for image, label, wnid in _imagenet_train(root / "imagenet", ImageNet100ORCA.wnids()):
        write_image(root / f"imagenet/val/{wnid}/{image}.JPEG", label, TEST)


def imagenet_devkit(root):
    validation = _imagenet_train(root, ImageNet100ORCA.wnids())
    for image, label, _ in validation:
        write_image(root / f"val/{image}.JPEG", label, TEST)
    devkit = root / "ILSVRC2012_devkit_t12/data"
    truth = (101 - label for _, label, _ in validation)
    write_lines(devkit / "ILSVRC2012_validation_ground_truth.txt", truth)
    synsets = [(101 - label, wnid) for _, label, wnid in validation]
    savemat(devkit / "meta.mat", {"synsets": _structs(("ILSVRC2012_ID", "WNID"), synsets).T})


def imagenet_kaggle(root):
    folder = root / "ILSVRC/Data/CLS-LOC"
    validation = _imagenet_train(folder, ImageNet100GCD.wnids())
    for image, label, _ in validation:
        write_image(folder / f"val/{image}.JPEG", label, TEST)
    lines = [f"{image},{wnid} 1 1 9 7 " for image, _, wnid in validation]
    write_lines(root / "LOC_val_solution.csv", ["ImageId,PredictionString", *lines])


def class_folders(root, num_classes=4, per_class=6):
    """Write noisy photos, in which a random crop or a flip shows."""
    generator = np.random.default_rng(0)
    for label in range(num_classes):
        (root / f"class{label}").mkdir(parents=True)
        for number in range(per_class):
            pixels = generator.integers(0, 128, (20, 28, 3), np.uint8)
            pixels[..., label % 3] += 40 * (1 + label // 3)
            Image.fromarray(pixels).save(root / f"class{label}/{label}_{number}.jpg")


# For each dataset type, the writers of its layouts.
LAYOUTS = {
    "CUB": [cub],
    "FGVCAircraft": [aircraft],
    "OxfordPets": [pets],
    "Herbarium19": [herbarium],
    "StanfordCars": [cars_devkit, cars_one_folder, cars_by_class],
    "TinyImageNet": [tiny_imagenet],
    "ImageNet100ORCA": [imagenet_folders, imagenet_devkit],
    "ImageNet100GCD": [imagenet_kaggle],
}
