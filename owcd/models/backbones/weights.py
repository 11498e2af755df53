"""Load pre-trained weights into a backbone: all of them, or an error that says what is wrong."""

import math
import os
import pickle
import re
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from owcd.errors import OwcdError
from owcd.fileio.checkpoints import FORMAT, is_checkpoint
from owcd.fileio.hub import fetch_weights

State = dict[str, Tensor]

_CONTAINERS = ("state_dict", "teacher", "model", "model_state_dict")
_WRAPPER = re.compile(r"(module|_orig_mod|network|backbone|encoder|encoder_q|model|dinov2|vit)\.")

# Each table turns one family's names into mmpretrain's, rule by rule.
_HUGGING_FACE_VIT = (
    (r"^embeddings\.position_embeddings", "pos_embed"),
    (r"^embeddings\.patch_embeddings\.", "patch_embed."),
    (r"^embeddings\.", ""),
    (r"^layernorm\.", "ln1."),
    (r"^encoder\.layer\.", "layers."),
    (r"\.attention\.output\.dense\.", ".attn.proj."),
    (r"\.attention\.attention\.", ".attn."),
    (r"\.(norm1|layernorm_before)\.", ".ln1."),
    (r"\.(norm2|layernorm_after)\.", ".ln2."),
    (r"\.(mlp\.fc1|intermediate\.dense)\.", ".ffn.layers.0.0."),
    (r"\.(mlp\.fc2|output\.dense)\.", ".ffn.layers.1."),
    (r"\.layer_scale1\.lambda1", ".attn.gamma1.weight"),
    (r"\.layer_scale2\.lambda1", ".ffn.gamma2.weight"),
)
_DINO_VIT = (
    (r"^patch_embed\.proj\.", "patch_embed.projection."),
    (r"^norm\.", "ln1."),
    (r"^blocks\.", "layers."),
    (r"\.norm([12])\.", r".ln\1."),
    (r"\.mlp\.fc1\.", ".ffn.layers.0.0."),
    (r"\.mlp\.fc2\.", ".ffn.layers.1."),
    (r"\.ls1\.gamma", ".attn.gamma1.weight"),
    (r"\.ls2\.gamma", ".ffn.gamma2.weight"),
)
_ORCA_RESNET = ((r"\.shortcut\.", ".downsample."),)


def load_weights(backbone: nn.Module, source: str) -> None:
    """Fill ``backbone`` from a name, a Hugging Face hub id, a folder or a file.

    Every tensor of the backbone must be there in its shape, and the source may have no further
    layers inside it; heads are ignored. A ViT's position embedding is resampled to fit.
    """
    path = fetch_weights(str(source))
    load_state(backbone, state_in(read_weights_file(path), path), str(source))


def read_weights_file(path: Path) -> Any:
    """Return what a .safetensors or PyTorch file holds, without running any code from it."""
    try:
        with path.open("rb") as stream:
            is_safetensors = stream.read(9)[8:] == b"{"
        if is_safetensors:
            return load_file(path)
        # DINO's full checkpoints keep their command line, which is plain data.
        with torch.serialization.safe_globals([Namespace]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Both readers raise all kinds of errors for damaged data.
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            cause = "it holds Python objects, which could run code. Save its state dict alone"
        else:
            cause = "it is damaged, incomplete or no weights file. Download or copy it again"
        raise OwcdError(f"Cannot read the weights {path}: {cause}.") from error
    if is_checkpoint(content):
        return FORMAT.upgrade(content, content["format_version"], path)
    return content


def state_in(content: Any, path: Path) -> State:
    """Return the named tensors in the ``content`` of a weights file or checkpoint."""
    for name in _CONTAINERS:
        if isinstance(content, Mapping) and isinstance(content.get(name), Mapping):
            content = content[name]
    items = content.items() if isinstance(content, Mapping) else ()
    state = {str(key): value for key, value in items if isinstance(value, Tensor)}
    if not state:
        raise OwcdError(f"{path} holds no state dict.")
    return state


def translate(state: State, wanted: Iterable[str]) -> State:
    """Return ``state`` under the reading of its names that gives the most ``wanted`` ones."""
    names = set(wanted)
    readings = (
        _rename(state, prefix, rules)
        for prefix in _prefixes(state)
        for rules in ((), _ORCA_RESNET, _DINO_VIT, _HUGGING_FACE_VIT)
    )
    return max(readings, key=lambda reading: len(names & reading.keys()))


def load_state(backbone: nn.Module, state: State, source: str) -> None:
    """Load ``state`` as strictly as `load_weights`. ``source`` names it in messages."""
    own = backbone.state_dict()
    # A backbone that wraps one network has that attribute's name before every key.
    stem = "".join(os.path.commonprefix(list(own)).rpartition(".")[:2])
    wanted = {key.removeprefix(stem): value for key, value in own.items()}
    found = translate(state, [*own, *wanted])
    found = {key.removeprefix(stem): value for key, value in found.items()}
    if "pos_embed" in wanted and "pos_embed" in found:
        # The models with registers were published with antialiased resampling.
        found["pos_embed"] = _resample_positions(
            found["pos_embed"], wanted["pos_embed"].shape[1], antialias="register_tokens" in found
        )
    for key, value in wanted.items():
        # Older files lack this counter, and pre-trained ones have no prompts.
        if key.endswith("num_batches_tracked") or key == "prompts":
            found.setdefault(key, value)
    if faults := _faults(found, wanted):
        raise OwcdError(
            f"The weights '{source}' do not fit this {type(backbone).__name__}:\n  "
            + "\n  ".join(faults)
        )
    backbone.load_state_dict({stem + key: found[key] for key in wanted})


def _prefixes(state: State) -> list[str]:
    """Return what training code may have put before the backbone's names, shortest first."""
    prefixes = {""}
    for key in state:
        end = 0
        while wrapper := _WRAPPER.match(key, end):
            end = wrapper.end()
            prefixes.add(key[:end])
    return sorted(prefixes, key=lambda prefix: (prefix != "network.backbone.", len(prefix), prefix))


def _rename(state: State, prefix: str, rules: Iterable[tuple[str, str]]) -> State:
    renamed = {}
    for key, value in state.items():
        if key.startswith(prefix):
            key = key.removeprefix(prefix)
            for pattern, replacement in rules:
                key = re.sub(pattern, replacement, key)
            renamed[key] = value
    if rules is _HUGGING_FACE_VIT:
        for key in [key for key in renamed if ".attn.query." in key]:
            parts = [key.replace("query", part) for part in ("query", "key", "value")]
            if all(part in renamed and renamed[part].shape == renamed[key].shape for part in parts):
                renamed[key.replace("query", "qkv")] = torch.cat([renamed.pop(p) for p in parts])
    return renamed


def _resample_positions(positions: Tensor, num_tokens: int, antialias: bool) -> Tensor:
    """[1, 1 + S*S, D] -> [1, num_tokens, D]. Any other shape is left for `_faults` to name."""
    if positions.ndim != 3 or positions.shape[1] in (0, 1, num_tokens):
        return positions
    side = math.isqrt(positions.shape[1] - 1)
    if side**2 + 1 != positions.shape[1]:
        return positions
    grid = positions[:, 1:].float().unflatten(1, (side, side)).permute(0, 3, 1, 2)
    grid = functional.interpolate(
        grid, size=math.isqrt(num_tokens - 1), mode="bicubic", antialias=antialias
    )
    return torch.cat([positions[:, :1].float(), grid.flatten(2).transpose(1, 2)], dim=1)


def _faults(found: State, wanted: State) -> list[str]:
    shared = [key for key in wanted if key in found]
    # ResNet-34 has every tensor of ResNet-18, so left-over layers have to count as well.
    parts = {key.partition(".")[0] for key in wanted} | {"register_tokens", "reg_token", "prompts"}
    kinds = {
        "missing": [key for key in wanted if key not in found],
        "of another shape": [
            f"{key} is {list(found[key].shape)}, not {list(wanted[key].shape)}"
            for key in shared
            if found[key].shape != wanted[key].shape
        ],
        "left over inside the backbone": [
            key for key in found if key not in wanted and key.partition(".")[0] in parts
        ],
        "not finite": [key for key in shared if not found[key].isfinite().all()],
    }
    return [
        f"{len(keys)} {kind}: {'; '.join(keys[:3])}{'; ...' if len(keys) > 3 else ''}"
        for kind, keys in kinds.items()
        if keys
    ]
