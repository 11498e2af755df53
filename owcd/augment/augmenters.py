"""Augmenters make an algorithm's views: of uint8 images, or of stored features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from owcd.errors import OwcdError
from owcd.ops.neighbours import nearest_neighbours
from owcd.registry import TRANSFORMS
from owcd.structures import Config, Task, TrainingData


class Augmenter(nn.Module, ABC):
    """Every method asks for ``weak`` or ``strong`` views; prediction uses the ``plain`` one."""

    def bind(self, data: TrainingData) -> None:
        """Look at the training data once, before the first step."""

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

    def _view(self, name: str, inputs: Tensor) -> Tensor:
        images = inputs / 255
        for transform in self.views[name]:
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
