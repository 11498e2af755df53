"""Augmenters make an algorithm's views: of uint8 images, or of stored features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from owcd.augment.geometry import RandomCrop, RandomResizedCrop, Resize
from owcd.errors import OwcdError
from owcd.ops import strips
from owcd.ops.neighbours import nearest_neighbours
from owcd.registry import TRANSFORMS
from owcd.structures import Config, Inputs, Task, TrainingData, whole_images


class Augmenter(nn.Module, ABC):
    """Every method asks for ``weak`` or ``strong`` views; prediction uses the ``plain`` one."""

    def bind(self, data: TrainingData) -> None:
        """Look at the training data once, before the first step."""

    def source(self, inputs: Inputs) -> Inputs:
        """Return the training rows in the form from which random views are best drawn."""
        return inputs

    @abstractmethod
    def plain(self, inputs: Tensor) -> Tensor:
        """Turn stored rows [B,...] into the backbone's input, with no randomness."""

    @abstractmethod
    def weak(self, inputs: Tensor, ids: Tensor) -> Tensor: ...

    @abstractmethod
    def strong(self, inputs: Tensor, ids: Tensor) -> Tensor: ...

    def small(self, inputs: Tensor, ids: Tensor) -> Tensor:
        """Return a cheap view, such as a small crop, whose shape may differ from the others'."""
        return self.strong(inputs, ids)


@TRANSFORMS.register_module()
class ImageAugmenter(Augmenter):
    """Each view is a list of transforms.

    ``strong`` defaults to ``weak``, and ``small`` to ``strong``.

    Args:
        whole_image: A view that begins with a crop to a fixed size draws it from all of an image
            file, and not from its central square.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        task: Task,
        mean: Sequence[float] = (0.5,),
        std: Sequence[float] = (0.5,),
        weak: Sequence[Config] = (),
        strong: Sequence[Config] | None = None,
        plain: Sequence[Config] = (),
        small: Sequence[Config] | None = None,
        whole_image: bool = False,
    ) -> None:
        super().__init__()
        if len(task.input_shape) != 3:
            raise OwcdError(
                f"ImageAugmenter needs images, but a row has the shape {task.input_shape}. "
                "EmbeddingAugmenter makes views of features."
            )
        if len(mean) not in (1, task.input_shape[0]):
            raise OwcdError(
                f"ImageAugmenter is set up for images with {len(mean)} channels, but a row of "
                f"this dataset has the shape {task.input_shape}."
            )
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(-1, 1, 1), persistent=False)
        views = {"weak": weak, "strong": weak if strong is None else strong, "plain": plain}
        views["small"] = views["strong"] if small is None else small
        self.views = {name: list(map(TRANSFORMS.build, view)) for name, view in views.items()}
        self.side, self.whole_image = task.input_shape[1], whole_image
        self.strip_shape = (
            strips.strip_shape(self.side) if task.input_shape[2] == self.side else None
        )

    def source(self, inputs: Inputs) -> Inputs:
        draws_crops = self._opening_crop("weak") is not None
        return whole_images(inputs) if self.whole_image and draws_crops else inputs

    def _opening_crop(self, name: str) -> int | None:
        """Return the place of the crop to a fixed size with which a view begins, if it does."""
        for place, transform in enumerate(self.views[name]):
            if isinstance(transform, RandomResizedCrop) and transform.size:
                return place
            if isinstance(transform, RandomCrop) and transform.size and not transform.padding:
                return place
            if transform != Resize(self.side):  # which has nothing to do
                break
        return None

    def _view(self, name: str, inputs: Tensor) -> Tensor:
        transforms = self.views[name]
        if inputs.shape[1:] != self.strip_shape:
            images = inputs / 255
        elif (place := self._opening_crop(name)) is None:
            images = strips.unpack(inputs).central_squares() / 255
        else:
            images = transforms[place].from_strips(strips.unpack(inputs))
            transforms = transforms[place + 1 :]
        for transform in transforms:
            images = transform(images)
        return (images - self.mean).div_(self.std)

    def plain(self, inputs: Tensor) -> Tensor:
        return self._view("plain", inputs)

    def weak(self, inputs: Tensor, ids: Tensor) -> Tensor:
        return self._view("weak", inputs)

    def strong(self, inputs: Tensor, ids: Tensor) -> Tensor:
        return self._view("strong", inputs)

    def small(self, inputs: Tensor, ids: Tensor) -> Tensor:
        return self._view("small", inputs)


@TRANSFORMS.register_module()
class EmbeddingAugmenter(Augmenter):
    """Views of a stored feature, as unit vectors under dropout.

    A view is one of the row's cached augmented views, if the feature file has any, or else the row.
    With the view's ``neighbour_probability`` it is taken from a near neighbour instead.
    """

    def __init__(
        self,
        task: Task,
        num_neighbours: int = 10,
        dropout: float = 0.2,
        weak_neighbour_probability: float = 0.0,
        strong_neighbour_probability: float = 1.0,
    ) -> None:
        super().__init__()
        if len(task.input_shape) != 1:
            raise OwcdError(
                f"EmbeddingAugmenter needs features, but a row has the shape {task.input_shape}. "
                "`owcd embed` turns images into features."
            )
        self.num_neighbours, self.dropout = num_neighbours, dropout
        self.weak_neighbour_probability = weak_neighbour_probability
        self.strong_neighbour_probability = strong_neighbour_probability
        self._views = self._neighbours = torch.empty(0)

    def bind(self, data: TrainingData) -> None:
        features = data.inputs[torch.arange(len(data.inputs))]
        views = [features[:, None]] + ([] if data.views is None else [data.views.to(features)])
        self._views = normalize(torch.cat(views, 1), dim=2)  # [N,1+V,D]
        neighbours = nearest_neighbours(features.cpu(), self.num_neighbours)
        if not neighbours.numel():
            neighbours = torch.arange(len(features))[:, None]
        self._neighbours = neighbours.to(features.device)

    def _view(self, ids: Tensor, neighbour_probability: float) -> Tensor:
        def pick(table: Tensor) -> Tensor:
            return table[ids, torch.randint(table.shape[1], ids.shape, device=ids.device)]

        swap = torch.rand(ids.shape, device=ids.device) < neighbour_probability
        ids = torch.where(swap, pick(self._neighbours), ids)
        features = pick(self._views)
        # Several times quicker on a CPU than the Bernoulli draws of functional.dropout.
        kept = torch.rand_like(features).ge_(self.dropout)
        return features.mul_(kept).div_(1 - self.dropout)

    def plain(self, inputs: Tensor) -> Tensor:
        return normalize(inputs)

    def weak(self, inputs: Tensor, ids: Tensor) -> Tensor:
        return self._view(ids, self.weak_neighbour_probability)

    def strong(self, inputs: Tensor, ids: Tensor) -> Tensor:
        return self._view(ids, self.strong_neighbour_probability)
