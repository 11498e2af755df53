"""Build a backbone, and turn what it returns into one feature for each image."""

from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from owcd.errors import OwcdError, require_extra
from owcd.registry import MODELS
from owcd.structures import Config


def build_backbone(cfg: Config, example: Tensor) -> nn.Module:
    """``example`` [1,...] is an input of the backbone."""
    if cfg.get("type") != "mmpretrain.TIMMBackbone" or cfg.get("features_only"):
        return MODELS.build(cfg, default_args=dict(input_shape=example.shape[1:]))
    require_extra("mmpretrain.TIMMBackbone", extra="timm", module="timm")
    import timm

    # mmpretrain's wrapper strips a model of its pooling. But only a transformer itself knows
    # whether its feature is a class token, a mean or the output of an attention.
    def create_with_pooling(**settings: Any) -> Any:
        model = create_model(**settings)
        model.reset_classifier(0)
        vars(model)["reset_classifier"] = lambda *_: None
        return model

    create_model: Any = timm.create_model
    with mock.patch.object(timm, "create_model", create_with_pooling):
        backbone = MODELS.build(cfg)
    model = backbone.timm_model
    del model.reset_classifier
    try:
        with torch.no_grad():
            gives_maps = model.eval().forward_features(example).ndim == 4
    except (AssertionError, RuntimeError) as error:
        shape = tuple(example.shape[1:])
        raise OwcdError(f"The backbone cannot take inputs of shape {shape}: {error}") from error
    if gives_maps and not _has_channels_last(model):
        model.reset_classifier(0, "")  # a plain map is averaged, as those of other backbones are
    return backbone


def pool_output(backbone: nn.Module, output: Any) -> Tensor:
    """Return the feature [B,D] in float32, given the ``output`` of ``backbone``."""
    # mmpretrain's backbones return a tuple with one unpooled map for each stage.
    last = (output[-1] if isinstance(output, tuple | list) else output).float()
    if last.ndim == 2:
        return last
    if last.ndim == 4:
        channels_last = _has_channels_last(getattr(backbone, "timm_model", None))
        return last.mean((1, 2) if channels_last else (2, 3))
    raise OwcdError(
        f"The backbone returns {last.ndim} axes, not features [B,D] or maps [B,D,H,W]. For "
        "mmpretrain's transformers, set out_type='cls_token' or 'avg_featmap'."
    )


def _has_channels_last(timm_model: Any) -> bool:
    return str(getattr(timm_model, "output_fmt", "")).endswith("NHWC")
