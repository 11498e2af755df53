"""Transforms that change pixel values. The functions take one amount [B] for each image."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from owcd.augment.draws import per_image, sometimes, uniform
from owcd.registry import TRANSFORMS


def to_grey(images: Tensor) -> Tensor:
    """Return the luma [B,1,H,W]."""
    if images.shape[1] == 1:
        return images
    red, green, blue = images.split(1, dim=1)
    return (0.299 * red).add_(green, alpha=0.587).add_(blue, alpha=0.114)


def _blend(base: Tensor, images: Tensor, factor: Tensor) -> Tensor:
    return torch.lerp(base, images, per_image(factor)).clamp_(0, 1)


def adjust_brightness(images: Tensor, factor: Tensor) -> Tensor:
    return (images * per_image(factor)).clamp_(0, 1)


def adjust_contrast(images: Tensor, factor: Tensor) -> Tensor:
    return _blend(to_grey(images).mean((1, 2, 3), keepdim=True), images, factor)


def adjust_saturation(images: Tensor, factor: Tensor) -> Tensor:
    return _blend(to_grey(images), images, factor)


def adjust_sharpness(images: Tensor, factor: Tensor) -> Tensor:
    smooth = images.clone()
    inner = images[:, :, 1:-1, 1:-1]
    smooth[:, :, 1:-1, 1:-1] = (9 * functional.avg_pool2d(images, 3, 1) + 4 * inner) / 13
    return _blend(smooth, images, factor)


def adjust_hue(images: Tensor, turn: Tensor) -> Tensor:
    """Turn the HSV hue by a share ``turn`` of the colour wheel."""
    if images.shape[1] == 1:
        return images
    red, green, blue = images.split(1, dim=1)
    value = images.amax(1, keepdim=True)
    chroma = value - images.amin(1, keepdim=True)
    scaled = torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = torch.where(value == red, green - blue, scaled) / chroma.clamp_min(1e-8)
    offsets = torch.arange(5, 0, -2, device=images.device).view(1, 3, 1, 1)
    phase = (sixths + 6 * per_image(turn) + offsets) % 6
    return value - chroma * torch.minimum(phase, 4 - phase).clamp_(0, 1)


def autocontrast(images: Tensor) -> Tensor:
    low, high = images.amin((2, 3), keepdim=True), images.amax((2, 3), keepdim=True)
    return torch.where(high > low, (images - low) / (high - low), images)


def equalise(images: Tensor) -> Tensor:
    """Flatten each channel's histogram, by Pillow's rule."""
    levels = (images * 255).round().long().flatten(2)
    counts = levels.new_zeros(*levels.shape[:2], 256)
    counts.scatter_add_(2, levels, torch.ones_like(levels))
    step = (levels.shape[2] - counts.gather(2, levels.amax(2, keepdim=True))) // 255
    table = ((counts.cumsum(2) - counts + step // 2) // step.clamp_min(1)).clamp_max(255)
    return torch.where(step > 0, table.gather(2, levels), levels).view(images.shape) / 255


def posterise(images: Tensor, bits: Tensor) -> Tensor:
    step = per_image(2 ** (8 - bits))
    return ((images * 255).round() / step).floor() * step / 255


def solarise(images: Tensor, threshold: Tensor) -> Tensor:
    return torch.where(images >= per_image(threshold), 1 - images, images)


@TRANSFORMS.register_module()
@dataclass
class ColorJitter:
    """Change brightness, contrast, saturation and hue, in that order."""

    brightness: float = 0.0
    contrast: float = 0.0
    saturation: float = 0.0
    hue: float = 0.0
    probability: float = 1.0

    def __call__(self, images: Tensor) -> Tensor:
        return sometimes(self.probability, self._jitter, images)

    def _jitter(self, images: Tensor) -> Tensor:
        for adjust, neutral, strength in (
            (adjust_brightness, 1, self.brightness),
            (adjust_contrast, 1, self.contrast),
            (adjust_saturation, 1, self.saturation),
            (adjust_hue, 0, self.hue),
        ):
            if strength:
                images = adjust(images, neutral + uniform(images, -strength, strength))
        return images


@TRANSFORMS.register_module()
@dataclass
class RandomGrayscale:
    probability: float = 0.2

    def __call__(self, images: Tensor) -> Tensor:
        return sometimes(self.probability, lambda drawn: to_grey(drawn).expand_as(drawn), images)


@TRANSFORMS.register_module()
@dataclass
class RandomSolarize:
    probability: float = 0.1

    def __call__(self, images: Tensor) -> Tensor:
        return sometimes(self.probability, lambda drawn: torch.minimum(drawn, 1 - drawn), images)


@TRANSFORMS.register_module()
@dataclass
class RandomEqualize:
    probability: float = 0.1

    def __call__(self, images: Tensor) -> Tensor:
        return sometimes(self.probability, equalise, images)


@TRANSFORMS.register_module()
@dataclass
class GaussianBlur:
    sigma: tuple[float, float] = (0.1, 2.0)
    radius: int = 4
    probability: float = 0.2

    def __call__(self, images: Tensor) -> Tensor:
        return sometimes(self.probability, self._blur, images)

    def _blur(self, images: Tensor) -> Tensor:
        offsets = torch.arange(-self.radius, self.radius + 1, device=images.device)
        kernels = (-0.5 * (offsets / uniform(images, *self.sigma)[:, None]) ** 2).softmax(1)
        # Each channel of each image becomes a group of one convolution.
        kernels = kernels[:, None].expand(-1, images.shape[1], -1).flatten(0, 1)[:, None, None]
        planes = functional.pad(images, [self.radius] * 4, "reflect").flatten(0, 1)[None]
        for kernel in (kernels, kernels.transpose(2, 3)):
            planes = functional.conv2d(planes, kernel, groups=len(kernels))
        return planes.reshape(images.shape).clamp(0, 1)


@TRANSFORMS.register_module()
@dataclass
class GaussianNoise:
    std: float = 0.1

    def __call__(self, images: Tensor) -> Tensor:
        return torch.randn_like(images).mul_(self.std).add_(images).clamp_(0, 1)
