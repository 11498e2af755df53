"""Turn a PyTorch network into an ONNX model in int8, and check that the two agree."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torch import Tensor, nn

from owcd.compat import muted_logging
from owcd.encoders.network import Network
from owcd.encoders.onnx_runtime import INPUT, OnnxEncoder
from owcd.encoders.quantisation import Quantiser
from owcd.errors import OwcdError, first_line
from owcd.photos.images import resize_and_crop

#: To the exact features of the sample photos. Users' photos lie up to five times as far off.
LEAST_COSINE = 0.996
# The errors that a product may have with one scale for the image, and with one for each token.
# Each pair is tried in turn, and the last leaves everything in float32.
_ERROR_LIMITS = ((0.04, 0.08), (0.02, 0.04), (0.01, 0.02), (0.0, 0.01), (0.0, 0.0))
_WIDE = 768  # columns of the features


class _FromPixels(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(pixels.float().permute(0, 3, 1, 2))


def export_int8(network: Network) -> bytes:
    """Return a model for `OnnxEncoder`. The network must be on the CPU."""
    if not isinstance(network.embed, nn.Module):
        raise OwcdError("only pre-trained encoders can be exported, and no owcd checkpoint")
    samples = _sample_photos(network.size)
    exact = network(samples)
    # A narrow network passes on the samples with looser limits, and then fails on dim, flat crops.
    limits = _ERROR_LIMITS[2:] if exact.shape[1] < _WIDE else _ERROR_LIMITS
    try:
        with warnings.catch_warnings(action="ignore"), muted_logging():
            quantise = Quantiser(_trace(network.embed, samples[:1]), samples)
            for image_limit, token_limit in limits:
                content = quantise(image_limit, token_limit)
                if _least_cosine(OnnxEncoder(content)(samples), exact) >= LEAST_COSINE:
                    return content
    except Exception as error:  # The exporter and the runtime raise all kinds of errors.
        raise OwcdError(first_line(error)) from error
    raise OwcdError("the exported network gives other features than the original")


def _trace(model: nn.Module, pixels: np.ndarray) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder, torch.random.fork_rng(devices=[]):
        path = Path(folder, "model.onnx")
        torch.onnx.export(
            _FromPixels(model).eval(),
            (torch.from_numpy(pixels),),
            path,
            input_names=[INPUT],
            opset_version=23,  # the first with attention as one operation
            dynamo=True,
            verbose=False,
        )
        return onnx.load(path)


def _sample_photos(size: tuple[int, int]) -> np.ndarray:
    """Return [4,H,W,3]: scikit-learn's two photos, one at night, and one as a small thumbnail."""
    temple, flower = map(Image.fromarray, load_sample_images().images)
    night = temple.convert("L").point(lambda value: value**2 // 600).convert("RGB")
    return np.stack(
        [resize_and_crop(each, size) for each in (temple, flower, night, flower.resize((48, 32)))]
    )


def _least_cosine(features: np.ndarray, exact: np.ndarray) -> float:
    lengths = np.linalg.norm(features, axis=1) * np.linalg.norm(exact, axis=1)
    return float(((features * exact).sum(axis=1) / lengths).min())
