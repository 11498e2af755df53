import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torch.testing import assert_close
from torchvision.transforms.v2 import functional as reference

from owcd.augment import EmbeddingAugmenter, ImageAugmenter, colour, geometry
from owcd.augment.draws import one_of
from owcd.augment.policies import FIXMATCH_POOL
from owcd.errors import OwcdError
from owcd.registry import TRANSFORMS
from owcd.structures import Task, TrainingData

RANDOM = {
    "RandomFlip": {},
    "RandomCrop": dict(padding=2),
    "RandomResizedCrop": {},
    "RandomAffine": dict(degrees=20, translate=0.1),
    "Cutout": dict(size=4),
    "ColorJitter": dict(brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1),
    "RandomSolarize": dict(probability=0.5),
    "RandomEqualize": dict(probability=0.5),
    "GaussianBlur": dict(probability=0.5),
    "GaussianNoise": {},
    "RandAugment": {},
    "RandomChoice": dict(transforms=[dict(type="RandomFlip"), dict(type="Cutout", size=4)]),
}


def pictures(count=3, channels=3, side=24):
    return (torch.rand(count, channels, side, side) ** 2 * 200 + 20).round() / 255


@pytest.mark.parametrize("name", RANDOM)
@pytest.mark.parametrize("channels", [1, 3])
def test_each_image_draws_its_own_parameters(name, channels):
    images = pictures(1, channels).repeat(32, 1, 1, 1)
    before = images.clone()
    changed = TRANSFORMS.build(dict(type=name, **RANDOM[name]))(images)
    assert changed.shape == images.shape and changed.min() >= 0 and changed.max() <= 1 + 1e-6
    assert len(changed.flatten(1).unique(dim=0)) > 1
    assert torch.equal(images, before)
    # Meta tensors hold no values, so a data-dependent shape would raise.
    assert (
        TRANSFORMS.build(dict(type=name, **RANDOM[name]))(images.to("meta")).shape == images.shape
    )


@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation", "sharpness", "hue"])
def test_adjustments_equal_torchvisions(name):
    images = pictures()
    amounts = [-0.4, 0.0, 0.15] if name == "hue" else [0.1, 1.0, 1.6]
    theirs = map(getattr(reference, f"adjust_{name}"), images, amounts)
    ours = getattr(colour, f"adjust_{name}")(images, torch.tensor(amounts))
    assert_close(ours, torch.stack(list(theirs)), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "ours, pillows",
    [
        (colour.equalise, ImageOps.equalize),
        (lambda x: colour.posterise(x, torch.tensor([5.0])), lambda x: ImageOps.posterize(x, 5)),
        (lambda x: colour.solarise(x, torch.tensor([0.5])), lambda x: ImageOps.solarize(x, 128)),
        (colour.autocontrast, ImageOps.autocontrast),
    ],
)
def test_point_operations_equal_pillows(ours, pillows):
    image = pictures(1)
    pixels = (image[0] * 255).round().byte().permute(1, 2, 0).numpy()
    expected = np.asarray(pillows(Image.fromarray(pixels))).transpose(2, 0, 1)
    np.testing.assert_allclose(ours(image)[0] * 255, expected, atol=1.001)


def test_blur_equals_torchvisions():
    images = pictures()
    blurred = colour.GaussianBlur(sigma=(1.5, 1.5), probability=1)(images)
    assert_close(blurred, reference.gaussian_blur(images, [9, 9], [1.5, 1.5]))


def test_crops_are_windows_of_the_padded_image():
    image = pictures(1, side=6)
    padded = reference.pad(image[0], [1], padding_mode="reflect")
    windows = torch.stack([padded[:, y : y + 6, x : x + 6] for y in range(3) for x in range(3)])
    crops = geometry.RandomCrop(padding=1)(image.repeat(200, 1, 1, 1))
    assert torch.equal(crops.unique(dim=0), windows.unique(dim=0))
    whole = geometry.RandomResizedCrop(scale=(1, 1), ratio=(1, 1))(image)
    assert_close(whole, image)


def test_translation_is_a_share_of_the_side():
    image = pictures(1, side=20)
    moved = FIXMATCH_POOL["translate_x"](image, torch.ones(1))
    shifts = [reference.affine(image, 0.0, [shift, 0], 1.0, [0.0, 0.0]) for shift in (-6, 6)]
    assert any(torch.allclose(moved, each, atol=1e-5) for each in shifts)


def test_one_of_keeps_rows_in_place_and_is_even():
    images = 10 * torch.arange(4.0).view(4, 1, 1, 1)
    transforms = [lambda pile, step=step: pile + step for step in range(3)]
    chosen = torch.stack([(one_of(transforms, images) - images).flatten() for _ in range(600)])
    for column in chosen.long().T:
        assert_close(column.bincount() / 600, torch.full((3,), 1 / 3), atol=0.07, rtol=0)


def test_embedding_views_are_cached_views_or_neighbours():
    features = torch.tensor([[1.0, 0, 0], [0.8, 0.6, 0], [0, 0, 1], [0, 0.6, 0.8]])
    augmenter = EmbeddingAugmenter(Task(2, (), 4, (3,)), num_neighbours=1, dropout=0.0)
    augmenter.bind(TrainingData(features, torch.zeros(0).long(), 0, views=-features[:, None]))
    ids = torch.arange(4).repeat(20)
    weak, strong = augmenter.weak(features[ids], ids), augmenter.strong(features[ids], ids)
    assert_close(weak.abs(), features[ids])
    assert_close(strong.abs(), features[ids ^ 1])
    assert (weak < 0).any() and (weak > 0).any()


@pytest.mark.parametrize(
    ("augmenter", "shape", "settings", "cause"),
    [
        (ImageAugmenter, (64,), {}, r"needs images, but a row has the shape \(64,\)"),
        (ImageAugmenter, (1, 8, 8), dict(mean=[0.5] * 3), "set up for images with 3 channels"),
        (EmbeddingAugmenter, (1, 8, 8), {}, "needs features"),
    ],
)
def test_rows_of_the_wrong_kind_are_refused_with_the_cause(augmenter, shape, settings, cause):
    with pytest.raises(OwcdError, match=cause):
        augmenter(Task(2, (), 4, shape), **settings)
