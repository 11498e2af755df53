import shutil
from pathlib import Path

import pytest
import torch
import torchvision.datasets as reference

from owcd.compat import import_mmpretrain_models
from owcd.datasets import CUB, ImageNet100GCD, ImageNet100ORCA, OxfordPets, StanfordCars
from owcd.errors import OwcdError, OwcdWarning
from owcd.registry import DATASETS
from tests.datasets import miniatures
from tests.datasets.miniatures import LAYOUTS, TEST, TRAIN, spelled

pytestmark = pytest.mark.filterwarnings("ignore::owcd.errors.OwcdWarning")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Write each layout once, for the tests that change nothing in it."""
    roots = {}

    def root_of(writer):
        if writer not in roots:
            roots[writer] = tmp_path_factory.mktemp(writer.__name__)
            writer(roots[writer])
        return roots[writer]

    return root_of


def load(kind, root):
    return DATASETS.build(dict(type=kind, data_root=str(root), image_size=4)).load()


def by_file(paths, labels):
    return {Path(path).name: int(label) for path, label in zip(paths, labels, strict=True)}


@pytest.mark.parametrize(
    ("kind", "writer"), [(kind, writer) for kind in LAYOUTS for writer in LAYOUTS[kind]]
)
def test_every_layout_gives_each_image_its_official_class_and_part(kind, writer, written):
    with pytest.warns(OwcdWarning, match="not be comparable"):
        corpus = load(kind, written(writer))
    num_classes = DATASETS.get(kind).num_classes
    assert len(set(corpus.class_names)) == num_classes
    for part, samples in ((TRAIN, corpus.train), (TEST, corpus.test)):
        assert samples.labels.bincount().tolist() == [miniatures.PER_CLASS[part]] * num_classes
        assert tuple(samples.inputs.shape) == (len(samples.paths), 3, 4, 4)
        rows = torch.arange(len(samples.labels)).flip(0)
        assert spelled(samples.inputs[rows]) == (samples.labels[rows].tolist(), {part})


def test_the_official_image_count_draws_no_warning(written, monkeypatch, recwarn):
    monkeypatch.setattr(OxfordPets, "num_train", 74)
    monkeypatch.setattr(OxfordPets, "num_test", 37)
    load("OxfordPets", written(miniatures.pets))
    assert not [each for each in recwarn if each.category is OwcdWarning]


@pytest.mark.parametrize(
    ("kind", "writer", "theirs", "parts"),
    [
        ("FGVCAircraft", miniatures.aircraft, reference.FGVCAircraft, ("trainval", "test")),
        ("OxfordPets", miniatures.pets, reference.OxfordIIITPet, ("trainval", "test")),
        ("StanfordCars", miniatures.cars_devkit, reference.StanfordCars, ("train", "test")),
    ],
)
def test_torchvision_reads_the_same_images_with_the_same_ids(kind, writer, theirs, parts, written):
    corpus = load(kind, written(writer))
    for samples, part in zip((corpus.train, corpus.test), parts, strict=True):
        expected = [
            (label, image.getpixel((0, 0))) for image, label in theirs(written(writer), part)
        ]
        colours = samples.inputs[torch.arange(len(samples.labels))][:, :, 0, 0].tolist()
        found = zip(samples.labels.tolist(), map(tuple, colours), strict=True)
        assert sorted(found) == sorted(expected)


def test_herbarium_ids_are_those_of_an_image_folder(written):
    root = written(miniatures.herbarium)
    corpus = load("Herbarium19", root)
    assert corpus.class_names == reference.ImageFolder(root / "herbarium19/small-train").classes
    assert corpus.class_names[:4] == ["0", "1", "10", "100"]


def test_mmpretrain_reads_cub_alike(written):
    import_mmpretrain_models()
    from mmpretrain.datasets import CUB as TheirCUB

    root = written(miniatures.cub)
    corpus = load("CUB", root)
    assert corpus.class_names[:2] == ["Bird_0", "Bird_1"]
    for samples, part in ((corpus.train, "train"), (corpus.test, "test")):
        rows = TheirCUB(str(root / "CUB_200_2011"), part, lazy_init=True).load_data_list()
        expected = {Path(row["img_path"]).name: row["gt_label"] for row in rows}
        assert by_file(samples.paths, samples.labels) == expected


def test_the_three_layouts_of_cars_name_the_same_classes(written):
    names = [load("StanfordCars", written(each)).class_names for each in LAYOUTS["StanfordCars"]]
    assert names[0] == names[1] == names[2] != sorted(names[0])


def test_cars_tables_may_have_gained_headers(tmp_path, written):
    miniatures.cars_by_class(tmp_path)
    names = [f"{at},{name}" for at, name in enumerate(miniatures.CAR_NAMES, 1)]
    miniatures.write_lines(tmp_path / "names.csv", ["class_id,class_name", *names])
    table = tmp_path / "anno_train.csv"
    table.write_text("image,x1,y1,x2,y2,label\r\n" + table.read_text(), encoding="utf-8-sig")
    ours, plain = (load("StanfordCars", at) for at in (tmp_path, written(miniatures.cars_by_class)))
    assert (ours.train.paths, ours.class_names) == (plain.train.paths, plain.class_names)


def test_the_two_imagenet_lists_share_twelve_classes(written):
    orca, gcd = ImageNet100ORCA.wnids(), ImageNet100GCD.wnids()
    assert (orca, gcd) == (sorted(set(orca)), sorted(set(gcd)))
    assert (len(orca), len(gcd), len(set(orca) & set(gcd))) == (100, 100, 12)
    with pytest.raises(OwcdError, match="no training images of 88 of its classes"):
        load("ImageNet100GCD", written(miniatures.imagenet_folders))


def test_the_data_root_may_be_the_dataset_itself(written):
    root = written(miniatures.cub)
    assert load("CUB", root / "CUB_200_2011").train.paths == load("CUB", root).train.paths


@pytest.mark.parametrize("kind", LAYOUTS)
def test_an_absent_dataset_is_described(kind, tmp_path):
    with pytest.raises(OwcdError, match=f"does not hold the dataset. {kind} is expected"):
        load(kind, tmp_path)


def test_missing_and_empty_images_are_found_on_loading(tmp_path):
    miniatures.pets(tmp_path)
    paths = load("OxfordPets", tmp_path).train.paths
    (tmp_path / "oxford-iiit-pet" / paths[3]).unlink()
    with pytest.raises(OwcdError, match=f"1 is missing or empty: {paths[3]}"):
        load("OxfordPets", tmp_path)
    (tmp_path / "oxford-iiit-pet" / paths[9]).write_bytes(b"")
    with pytest.raises(OwcdError, match=f"2 are missing or empty: {paths[3]}, {paths[9]}"):
        load("OxfordPets", tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read .*test.txt"),
        (b"Breed_no_00x_1\n", "of test.txt is incomplete"),
        (b"Breed_no_00x_1 cat 1 1\n", "are damaged"),
        (b"\xff\xfe\0", "are damaged"),
        (b"Breed_no_00x_1 0 1 1\n", "class numbers outside"),
    ],
)
def test_damaged_annotations_are_explained(content, message, tmp_path):
    miniatures.pets(tmp_path)
    path = tmp_path / "oxford-iiit-pet/annotations/test.txt"
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(OwcdError, match=message):
        load("OxfordPets", tmp_path)


def test_a_cut_matlab_file_is_explained(tmp_path):
    miniatures.cars_one_folder(tmp_path)
    path = tmp_path / "cars_annos.mat"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(OwcdError, match="cars_annos.mat is no MATLAB file"):
        StanfordCars(str(tmp_path)).load()


def test_a_lost_class_folder_is_refused_since_it_would_shift_the_ids(tmp_path):
    miniatures.herbarium(tmp_path)
    for part in ("small-train", "small-validation"):
        shutil.rmtree(tmp_path / "herbarium19" / part / "10")
    with pytest.raises(OwcdError, match="has 682 classes, not 683"):
        load("Herbarium19", tmp_path)


def test_an_absurd_image_size_is_refused():
    with pytest.raises(OwcdError, match="image_size must be from 1"):
        CUB(image_size=0)
