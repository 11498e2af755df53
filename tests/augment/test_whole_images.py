"""Random crops of image files come from the whole image, as torchvision draws them."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ks_2samp
from torchvision.transforms import RandomResizedCrop

from owcd.datasets.image_files import ImageFiles
from owcd.datasets.split import take
from owcd.engine.config import load_config
from owcd.registry import TRANSFORMS
from owcd.structures import Task

SIDE, LENGTH = 32, 56


@pytest.fixture(params=["wide", "tall"])
def draw(request, tmp_path):
    """Draws views of an image whose red is the place along its long side, and green across it."""
    across, along = np.indices((SIDE, LENGTH))
    pixels = np.stack([along, across, 0 * along], 2).astype(np.uint8)
    is_tall = request.param == "tall"
    Image.fromarray(pixels.swapaxes(0, 1) if is_tall else pixels).save(tmp_path / "a.png")
    files = take(ImageFiles(tmp_path, ["a.png"], SIDE), torch.zeros(1).long())

    def views(transforms, count, view="weak", whole_image=True):
        cfg = dict(type="ImageAugmenter", mean=(0.0,), std=(1 / 255,), **{view: transforms})
        cfg["whole_image"] = whole_image
        cfg.setdefault("weak", [dict(type="RandomCrop", size=8)])
        augmenter = TRANSFORMS.build(cfg, default_args=dict(task=Task(1, (), 1, (3, SIDE, SIDE))))
        rows = augmenter.source(files)[torch.zeros(1).long()].expand(count, -1, -1, -1)
        found = getattr(augmenter, view)(rows, None)
        return found.transpose(2, 3) if is_tall else found

    return views


def test_a_crop_reaches_both_ends_and_stays_upright(draw):
    views = draw([dict(type="Resize", size=SIDE), dict(type="RandomCrop", size=28)], 600).round()
    assert set(views[:, 0, 0, 0].tolist()) == set(range(LENGTH - 27))
    assert set(views[:, 1, 0, 0].tolist()) == set(range(SIDE - 27))
    assert (views[:, 0].diff(dim=2) == 1).all() and (views[:, 1].diff(dim=1) == 1).all()


@pytest.mark.parametrize("scale", [(0.2, 1.0), (0.9, 1.0)])
def test_a_resized_crop_is_drawn_like_torchvisions(draw, scale):
    views = draw([dict(type="RandomResizedCrop", scale=scale, size=8)], 600)
    widths = 8 * (views[:, 0, 0, 4] - views[:, 0, 0, 3])
    lefts = views[:, 0, 0, 3] + 0.5 - 3.5 * widths / 8
    image = torch.empty(3, 20 * SIDE, 20 * LENGTH)  # larger, so that its rounding is no matter
    boxes = [RandomResizedCrop.get_params(image, scale, (3 / 4, 4 / 3)) for _ in range(600)]
    theirs = torch.tensor(boxes) / 20
    assert ks_2samp(widths.round(), theirs[:, 3].round()).statistic < 0.1
    assert ks_2samp(lefts.round(), theirs[:, 1].round()).statistic < 0.1


def test_the_shipped_views_take_the_whole_image_and_a_stored_runs_do_not(draw):
    assert load_config("simgcd/vitb16_cub")["model"]["augmenter"]["whole_image"]
    views = draw([dict(type="RandomCrop", size=28)], 200, whole_image=False).round()
    assert set(views[:, 0, 0, 0].tolist()) == set(range(12, 17))


def test_a_view_without_a_crop_sees_the_central_square(draw):
    assert draw([], 1, "strong")[0, 0, 0].round().tolist() == list(range(12, 12 + SIDE))
