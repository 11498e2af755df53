"""Vision transformers of the DINO family, with only their last blocks trained."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from owcd.compat import import_mmpretrain_models
from owcd.errors import OwcdError, suggest
from owcd.registry import MODELS

ARCHITECTURES = {
    "dinov2-small": dict(width=384, depth=12, num_heads=6, patch_size=14, layer_scale=True),
    "dinov2-base": dict(width=768, depth=12, num_heads=12, patch_size=14, layer_scale=True),
    "dino-vitb16": dict(width=768, depth=12, num_heads=12, patch_size=16, layer_scale=False),
}
ARCHITECTURES |= {
    f"dinov2-with-registers-{size}": dict(ARCHITECTURES[f"dinov2-{size}"], registers=4)
    for size in ("small", "base")
}


@MODELS.register_module()
class ViT(nn.Module):
    """Normalised images [B,3,H,W] -> the final class token [B,D].

    It starts at random; `load_weights` fills it. It has no ``init_weights``, so a runner cannot
    overwrite what was loaded.

    Args:
        arch: A name in `ARCHITECTURES`, or a dict with the same keys as its entries.
        image_size: The side for which the position embedding is resampled, once, on loading.
            Other sizes work too, and resample it on each call.
        trainable_blocks: How many blocks at the end are trained. All else is frozen, the final
            norm included, as in GCD and SimGCD.
        num_prompts: Trained tokens that join the others. Each block gets fresh ones, as in deep
            visual prompt tuning (Jia et al., ECCV 2022), so gradients cross all blocks.
        channels: Of the images.
    """

    def __init__(
        self,
        arch: str | Mapping[str, int] = "dinov2-small",
        image_size: int = 224,
        trainable_blocks: int = 1,
        num_prompts: int = 0,
        channels: int = 3,
    ) -> None:
        super().__init__()
        if isinstance(arch, str) and arch not in ARCHITECTURES:
            raise OwcdError(f"There is no ViT called '{arch}'. {suggest(arch, ARCHITECTURES)}")
        shape = ARCHITECTURES[arch] if isinstance(arch, str) else arch
        if set(shape) - {"registers"} != set(keys := ARCHITECTURES["dinov2-small"]):
            raise OwcdError(f"A ViT's 'arch' is a name, or a dict of {', '.join(keys)}.")
        self.width, self.patch_size, depth = shape["width"], shape["patch_size"], shape["depth"]
        self._check_side(image_size)
        if not 0 <= trainable_blocks <= depth:
            raise OwcdError(f"trainable_blocks must be from 0 to {depth}, not {trainable_blocks}.")
        if num_prompts < 0:
            raise OwcdError(f"num_prompts must be 0 or more, not {num_prompts}.")
        self.transformer = import_mmpretrain_models().VisionTransformer(
            arch=dict(
                embed_dims=self.width,
                num_layers=depth,
                num_heads=shape["num_heads"],
                feedforward_channels=4 * self.width,
            ),
            img_size=image_size,
            in_channels=channels,
            patch_size=self.patch_size,
            layer_scale_init_value=1.0 if shape["layer_scale"] else 0.0,
        )
        nn.init.trunc_normal_(self.transformer.pos_embed, std=0.02)
        self.num_registers = shape.get("registers", 0)
        if self.num_registers:
            drawn = 0.02 * torch.randn(1, self.num_registers, self.width)
            self.transformer.register_tokens = nn.Parameter(drawn)
        # Autograd records nothing until it meets a trainable parameter.
        self.requires_grad_(False)
        for block in list(self.transformer.layers)[depth - trainable_blocks :]:
            block.requires_grad_(True)
        self.num_prompts = num_prompts
        if num_prompts:
            drawn = 0.02 * torch.randn(depth, num_prompts, self.width)
            self.transformer.prompts = nn.Parameter(drawn)

    def drop_prompts(self) -> None:
        """Make this the plain transformer that the pre-trained weights describe."""
        self.num_prompts, self.transformer.prompts = 0, None

    def forward(self, images: Tensor, prompts: int = 0) -> Tensor:
        """With ``prompts``, that many prompts' outputs follow the class token: [B,1+prompts,D]."""
        for side in images.shape[2:]:
            self._check_side(side)
        transformer = self.transformer
        patches, grid = transformer.patch_embed(images)
        tokens = torch.cat([transformer.cls_token.expand(len(images), -1, -1), patches], dim=1)
        tokens = tokens + transformer.resize_pos_embed(
            transformer.pos_embed, transformer.patch_resolution, grid
        )
        if self.num_registers:  # which have no position
            registers = transformer.register_tokens.expand(len(images), -1, -1)
            tokens = torch.cat([tokens[:, :1], registers, tokens[:, 1:]], dim=1)
        *blocks, last = transformer.layers
        for depth, block in enumerate(blocks):
            tokens = block(self._prompted(tokens, depth))
        leading = self._leading_tokens_after(last, self._prompted(tokens, len(blocks)), 1 + prompts)
        return transformer.ln1(leading if prompts else leading[:, 0])

    def _prompted(self, tokens: Tensor, depth: int) -> Tensor:
        """Put a block's prompts after the class token, in place of those of the block before."""
        if not self.num_prompts:
            return tokens
        fresh = self.transformer.prompts[depth].expand(len(tokens), -1, -1)
        patches = tokens[:, 1 + self.num_prompts if depth else 1 :]
        return torch.cat([tokens[:, :1], fresh.to(tokens.dtype), patches], dim=1)

    def _leading_tokens_after(self, block: nn.Module, tokens: Tensor, count: int) -> Tensor:
        """Return ``block(tokens)[:, :count]`` at a quarter of the cost: [B,N,D] -> [B,count,D].

        Nothing reads the last block's patch tokens, so they serve only as keys and values.
        """
        layer = dict(block.named_modules())
        projected = layer["attn.qkv"](layer["ln1"](tokens))
        heads = self.transformer.arch_settings["num_heads"]
        query, key, value = projected.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query[:, :, :count], key, value)
        attended = layer["attn.proj"](attended.transpose(1, 2).flatten(2))
        leading = tokens[:, :count] + layer["attn.gamma1"](attended)
        return layer["ffn"](layer["ln2"](leading), identity=leading)

    def _check_side(self, side: int) -> None:
        if side < self.patch_size or side % self.patch_size:
            raise OwcdError(
                f"This ViT needs an image size that is a multiple of {self.patch_size}, not {side}."
            )
