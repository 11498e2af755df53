"""The trainable network of any method: backbone, neck, head and projector."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import normalize

from owcd.compat import muted_logging
from owcd.errors import OwcdError
from owcd.models.backbones.pooling import build_backbone, pool_output
from owcd.models.heads import Head
from owcd.models.micro_batches import in_micro_batches
from owcd.registry import HEADS, MODELS
from owcd.structures import Config


class Encoded(NamedTuple):
    pooled: Tensor  # [B,D'] the backbone's own feature
    features: Tensor  # [B,D] of unit length, for heads
    projections: Tensor  # [B,P] of unit length, for contrastive losses


class Network(nn.Module):
    """Widths are measured on ``example`` [1,...], a backbone input, and offered to each part.

    Attributes:
        twice_differentiable: The backbone avoids the kernels that have no second derivative.
    """

    def __init__(
        self,
        example: Tensor,
        num_classes: int,
        backbone: Config,
        neck: Config | None = None,
        head: Config | None = None,
        projector: Config | None = None,
        raw_projection: bool = False,
    ) -> None:
        super().__init__()
        self.raw_projection = raw_projection and projector is not None
        self.use_bfloat16 = self.twice_differentiable = False
        self.micro_batch_size: int | None = None
        if "init_cfg" in backbone:
            raise OwcdError("Name weights in 'pretrained.weights', not in the backbone's init_cfg.")
        self.backbone = build_backbone(backbone, example)
        self.layout = quickest_safe_layout(self.backbone)
        _initialise(self.backbone)
        self.backbone.train(False)
        try:
            with torch.no_grad():
                pooled = self.pool(example)
        except RuntimeError as error:
            raise OwcdError(
                f"The backbone cannot take inputs of shape {tuple(example.shape[1:])}: {error}"
            ) from error
        self.neck, features = _build_after(pooled, neck)
        self.projector, projections = _build_after(
            pooled if self.raw_projection else features, projector
        )
        self.pooled_width, self.width = pooled.shape[1], features.shape[1]
        self.projection_width = projections.shape[1]
        if head is not None:
            offered = dict(in_features=self.width, num_classes=num_classes)
            self.head: Head = HEADS.build(head, default_args=offered)
        self.train()

    def precision(self, device: torch.device) -> AbstractContextManager[object]:
        return torch.autocast(device.type, torch.bfloat16) if self.use_bfloat16 else nullcontext()

    def pool(self, inputs: Tensor) -> Tensor:
        """Return the backbone's feature [B,D] in float32. Only the backbone runs in bfloat16."""
        if self.micro_batch_size is None:
            return self._pool(inputs)
        return in_micro_batches(self._pool, self.backbone, inputs, self.micro_batch_size)

    def pool_with_prompts(self, inputs: Tensor, count: int) -> Tensor:
        """Return a ViT's class token and the outputs of its first prompts: [B,1+count,D]."""

        def encode(rows: Tensor) -> Tensor:
            return self._run_backbone(rows, prompts=count).float()

        if self.micro_batch_size is None:
            return encode(inputs)
        return in_micro_batches(encode, self.backbone, inputs, self.micro_batch_size)

    def _pool(self, inputs: Tensor) -> Tensor:
        return pool_output(self.backbone, self._run_backbone(inputs))

    def _run_backbone(self, inputs: Tensor, **options: int) -> Any:
        if inputs.ndim == 4:
            inputs = inputs.contiguous(memory_format=self.layout)
        with self.precision(inputs.device), self.attention_kernel():
            return self.backbone(inputs, **options)

    def attention_kernel(self) -> AbstractContextManager[object]:
        return sdpa_kernel(SDPBackend.MATH) if self.twice_differentiable else nullcontext()

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the unit feature [B,D] that heads score."""
        return self.embed(self.pool(inputs))

    def embed(self, pooled: Tensor) -> Tensor:
        return normalize(self.neck(pooled))

    def represent(self, inputs: Tensor) -> Tensor:
        """Return the feature [B,D] before it is brought to unit length."""
        return self.neck(self.pool(inputs))

    def project(self, features: Tensor) -> Tensor:
        """Return the unit projections [B,P] that contrastive losses compare."""
        return normalize(self.projector(features))

    def projection_of(self, pooled: Tensor, features: Tensor) -> Tensor:
        """Project whichever of the two the projector takes."""
        return self.project(pooled if self.raw_projection else features)

    def encode(self, inputs: Tensor) -> Encoded:
        """Return all that the network makes of views [B,...], short of its head's logits."""
        pooled = self.pool(inputs)
        features = self.embed(pooled)
        return Encoded(pooled, features, self.projection_of(pooled, features))

    def take_over(self, earlier: "Network", parts: Sequence[str]) -> None:
        """Copy ``parts`` of an ``earlier`` network. A smaller head fills the first classes."""
        for name in parts:
            if not (hasattr(self, name) and hasattr(earlier, name)):
                raise OwcdError(f"A {name} can be handed on only if prelude and run both have one.")
            own, given = (getattr(each, name).state_dict() for each in (self, earlier))
            if name == "head":
                tables = [key for key in own if key in given and given[key].ndim]
                own |= {key: own[key][: len(given[key])] for key in tables}
            shapes = [{key: each.shape for key, each in state.items()} for state in (own, given)]
            if shapes[0] != shapes[1]:
                raise OwcdError(
                    f"The prelude's {name} is not built like that of the run, so it cannot "
                    "be handed on. Give both the same settings."
                )
            for key, tensor in own.items():
                tensor.copy_(given[key])


def quickest_safe_layout(backbone: nn.Module) -> torch.memory_format:
    """Return channels-last, unless that would corrupt memory.

    On a CPU, oneDNN writes past its workspace in the backward pass of a strided 1x1 convolution
    with fewer channels than a vector register holds (github.com/uxlfoundation/oneDNN/issues/6035).
    """
    is_unsafe = any(
        isinstance(layer, nn.Conv2d)
        and layer.kernel_size == (1, 1)
        and layer.stride != (1, 1)
        and layer.in_channels // layer.groups < 16
        for layer in backbone.modules()
    )
    return torch.contiguous_format if is_unsafe else torch.channels_last


def _build_after(example: Tensor, cfg: Config | None) -> tuple[nn.Module, Tensor]:
    if cfg is None:
        return nn.Identity(), example
    module = MODELS.build(cfg, default_args=dict(in_features=example.shape[1]))
    with torch.no_grad():
        return module, module.eval()(example)


def _initialise(backbone: nn.Module) -> None:
    """Run mmpretrain's initialisation now, so that nothing can later overwrite loaded weights."""
    initialise = getattr(backbone, "init_weights", None)
    if initialise is not None:
        with muted_logging():  # it reports on every tensor
            initialise()
