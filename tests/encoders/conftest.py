import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images


@pytest.fixture
def real_photos(tmp_path, monkeypatch):
    """Three parts of real photos: wide, tall and square. The cache is an empty one."""
    monkeypatch.setenv("OWCD_CACHE", str(tmp_path / "cache"))
    temple, flower = load_sample_images().images
    paths = [tmp_path / "real" / f"{name}.png" for name in ("wide", "tall", "square")]
    paths[0].parent.mkdir()
    for path, pixels in zip(
        paths, (temple[::4, ::4], flower[::3, ::8], flower[:400:5, :400:5]), strict=True
    ):
        Image.fromarray(np.ascontiguousarray(pixels)).save(path)
    return paths
