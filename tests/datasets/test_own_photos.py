import json

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

from owcd.apis.train import load_config, train
from owcd.datasets import ClassFolders, PhotoFolder, SplitRule
from owcd.datasets.image_files import ImageFiles
from owcd.datasets.loader import read_rows
from owcd.engine.checkpoint import read_checkpoint
from owcd.engine.reporter import SilentReporter
from owcd.errors import OwcdError, OwcdWarning
from tests.datasets import miniatures

TINY_VIT = dict(width=16, depth=2, num_heads=2, patch_size=7, layer_scale=True)


@pytest.fixture
def photos(tmp_path):
    miniatures.class_folders(tmp_path / "photos")
    return tmp_path / "photos"


@pytest.fixture
def sheet(tmp_path):
    rows = [
        f"{label}_{at}.jpg;{name}" for label, name in ((2, "vole"), (0, "fox")) for at in (0, 1, 2)
    ]
    miniatures.write_lines(tmp_path / "labels.csv", ["file;species", *rows])
    return str(tmp_path / "labels.csv")


def tiny_config(photos, folder, **options):
    settings = {
        "model.backbone": dict(arch=TINY_VIT, image_size=14),
        "pretrained.weights": "random",
        "train_dataloader.dataset": dict(data_root=str(photos), image_size=14, in_memory=False),
        "train_dataloader.batch_size": 8,
        "split.known_classes": 2,
        "work_dir": str(folder),
    }
    return load_config(options.pop("config", "trailer/dinov2s_clothing"), {**settings, **options})


def test_files_are_read_as_torchvision_resizes_and_crops(tmp_path):
    ramp = np.add.outer(np.arange(64), np.arange(96))[..., None] * np.array([1.0, 0.5, 1.5])
    image = Image.fromarray(ramp.astype(np.uint8))
    image.save(tmp_path / "ramp.png")
    resized = transforms.Resize(32, transforms.InterpolationMode.BICUBIC)(image)
    expected = transforms.PILToTensor()(transforms.CenterCrop(32)(resized))
    found = ImageFiles(tmp_path, ["ramp.png"], 32)[torch.tensor([0, 0])]
    assert found.dtype == torch.uint8 and found.shape == (2, 3, 32, 32)
    assert (found.int() - expected.int()).abs().max() <= 1


def test_streamed_and_held_images_are_equal(photos):
    held, streamed = (ClassFolders(str(photos), 8, each).load().train for each in (True, False))
    batches = [torch.tensor([5, 0, 23]), torch.tensor([7])]
    for rows, images in zip(batches, read_rows(streamed.inputs, batches, 2), strict=True):
        assert torch.equal(images, held.inputs[rows])


def test_a_file_damaged_later_is_named_from_inside_a_worker(photos):
    inputs = ClassFolders(str(photos), 8).load().train.inputs
    (photos / "class0/0_1.jpg").write_bytes(b"no photo")
    with pytest.raises(OwcdError, match="^Cannot read .*0_1.jpg: not an image"):
        list(read_rows(inputs, [torch.tensor([0, 1])], 1))


def test_class_folders_find_a_damaged_photo_on_loading(photos):
    path = photos / "class1/1_2.jpg"
    path.write_bytes(path.read_bytes()[:-150])
    with pytest.raises(OwcdError, match="Cannot read 1 of the photos .*class1/1_2.jpg"):
        ClassFolders(str(photos)).load()


def test_class_folders_take_a_train_and_a_test_part(tmp_path):
    miniatures.class_folders(tmp_path / "train")
    (tmp_path / "val/class2").mkdir(parents=True)
    for path in (tmp_path / "train/class2").iterdir():
        Image.open(path).rotate(180).save(tmp_path / "val/class2" / path.name)
    corpus = ClassFolders(str(tmp_path)).load()
    assert corpus.class_names == ["class0", "class1", "class2", "class3"]
    assert corpus.train.labels.bincount().tolist() == [6] * 4
    assert corpus.test.labels.tolist() == [2] * 6


def test_a_class_may_be_called_train_but_not_unlabelled(photos):
    (photos / "class0").rename(photos / "train")
    assert ClassFolders(str(photos)).load().class_names == ["class1", "class2", "class3", "train"]
    (photos / "class1").rename(photos / "Unlabelled")
    with pytest.raises(OwcdError, match="'Unlabelled' would be scored as a class"):
        ClassFolders(str(photos)).load()


def test_a_sheet_fixes_the_split_and_unreadable_photos_are_left_out(photos, sheet):
    (photos / "class3/3_0.jpg").write_bytes(b"")
    with pytest.warns(OwcdWarning, match="cannot be read .*3_0.jpg"):
        corpus = PhotoFolder(str(photos), sheet, label_column=2).load()
    split = SplitRule().apply(corpus)
    given = zip(split.labelled_indices.tolist(), split.data.labels.tolist(), strict=True)
    assert {corpus.train.paths[row]: split.class_names[label] for row, label in given} == {
        **{f"class0/0_{at}.jpg": "fox" for at in range(3)},
        **{f"class2/2_{at}.jpg": "vole" for at in range(3)},
    }
    assert split.answers["unlabelled"].labels.tolist() == [-1] * 17
    assert not split.classes_complete


def test_class_folders_beside_an_unlabelled_one_need_no_sheet(photos):
    (photos / "class3").rename(photos / "unsorted")
    corpus = PhotoFolder(str(photos)).load()
    assert corpus.train.labels.tolist() == [0] * 6 + [1] * 6 + [2] * 6 + [-1] * 6


def test_photos_without_any_label_are_refused(photos):
    with pytest.raises(OwcdError, match="has a label. Name a sheet"):
        PhotoFolder(str(photos)).load()


def test_training_on_a_sheet_estimates_the_count_and_labels_every_other_photo(
    photos, sheet, tmp_path
):
    options = {"config": "tida/dinov2s_photos", "train_dataloader.dataset.labels": sheet}
    metrics = train(tiny_config(photos, tmp_path / "run", **options), SilentReporter())
    low, high = metrics["class_count_range"]
    assert 2 <= low <= metrics["num_classes"] <= high
    rows = (tmp_path / "run/predictions.csv").read_text().splitlines()[1:]
    assert len(rows) == 18 and all(".jpg" in row for row in rows)


def test_resuming_is_exact_whatever_the_number_of_workers(photos, tmp_path):
    options = {"default_hooks.checkpoint.max_keep_ckpts": -1, "train_dataloader.num_workers": 2}
    train(tiny_config(photos, tmp_path / "whole", **options), SilentReporter())
    options.update(
        {"resume": str(tmp_path / "whole/epoch_1.pth"), "train_dataloader.num_workers": 1}
    )
    train(tiny_config(photos, tmp_path / "resumed", **options), SilentReporter())
    early, whole, resumed = (
        read_checkpoint(tmp_path / name)["state_dict"]
        for name in ("whole/epoch_1.pth", "whole/epoch_3.pth", "resumed/epoch_3.pth")
    )
    assert all(torch.equal(whole[key], resumed[key]) for key in whole)
    assert not all(torch.equal(whole[key], early[key]) for key in whole if "backbone" in key)
    scores = [
        json.loads((tmp_path / run / "metrics.json").read_text()) for run in ("whole", "resumed")
    ]
    assert scores[0]["all"] == scores[1]["all"]


def test_a_test_photo_that_is_a_training_photo_is_refused(tmp_path):
    for part in ("train", "test"):
        for name in ("fox", "owl"):
            (tmp_path / part / name).mkdir(parents=True)
            Image.effect_noise((8, 8), 50).save(tmp_path / part / name / "a.png")
    assert len(ClassFolders(tmp_path).load().test.labels) == 2
    # Other bytes, the same picture, and under another class at that.
    Image.open(tmp_path / "train/fox/a.png").save(tmp_path / "test/owl/b.bmp")
    with pytest.raises(OwcdError, match="1 is identical.*test/owl/b.bmp is train/fox/a.png"):
        ClassFolders(tmp_path).load()
    with pytest.warns(OwcdWarning, match="inflates the score"):
        ClassFolders(tmp_path, allow_test_copies=True).load()
