"""Rebuild a trained algorithm from its checkpoint alone."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from owcd import registry
from owcd.algorithms import Algorithm
from owcd.engine.build import build_algorithm
from owcd.engine.checkpoint import load_state, read_checkpoint, stored_task
from owcd.engine.model_keys import COUNT_KEYS
from owcd.errors import OwcdError
from owcd.registry import registered
from owcd.structures import Config, Task

# mmpretrain builds its inner layers through mmengine, which imports any dotted name, and some of
# its models load files or remote code. So a stored config may name nothing beyond these.
_SAFE_TYPE = re.compile(r"\w+|mmpretrain\.(ResNet|ResNet_CIFAR|ResNetV1[cd]|ResNeXt)")
NETWORK_ONLY = "Algorithm"  # the base class, which predicts but has no loss
VIEWS = {"weak", "strong", "small"}


def load_algorithm(path: str | Path) -> Algorithm:
    """Return the algorithm of a checkpoint or a run folder, in evaluation mode on the CPU.

    Its ``predict`` and ``embed`` take uint8 images, or stored features, of the shape
    ``task.input_shape``. A user's own plug-ins must have been imported beforehand.
    """
    checkpoint = read_checkpoint(path)
    task = stored_task(checkpoint)
    return restore_algorithm(checkpoint["meta"]["config"]["model"], task, checkpoint["state_dict"])


def restore_algorithm(model: Config, task: Task, state: dict[str, Tensor]) -> Algorithm:
    """Build a stored ``model`` config, without running anything that it names, and load it."""
    # The task holds the count, so the counter that found it need not exist any more.
    model = {key: value for key, value in model.items() if key not in COUNT_KEYS}
    refuse_code(model)
    if missing := _unregistered(model):
        raise OwcdError(
            f"The stored model needs the plug-in '{missing[0]}'. Import the module that registers "
            "it first: on the command line, with --custom-imports MODULE."
        )
    kind = {"type": Algorithm} if model["type"] == NETWORK_ONLY else {}
    algorithm = build_algorithm({"model": model | kind, "randomness": {"seed": 0}}, task)
    load_state(algorithm, state)
    return algorithm.requires_grad_(False).eval()


def load_embedder(path: str | Path) -> Algorithm:
    """Return an algorithm that embeds as a checkpoint's does, if need be without its plug-ins."""
    checkpoint = read_checkpoint(path)
    task, state = stored_task(checkpoint), checkpoint["state_dict"]
    model = checkpoint["meta"]["config"]["model"]
    if _unregistered(model):
        method = registered(registry.MODELS).get(model["type"])
        network = checkpoint["meta"].get("embedding_network")
        if network is None and getattr(method, "embed", None) is Algorithm.embed:
            network = "averaged" if any(key.startswith("averaged.") for key in state) else "network"
        if network is not None:
            model, state = _network_only(model, state, network)
    return restore_algorithm(model, task, state)


def without_plugins(
    algorithm: Algorithm, model: Config, sample: Tensor
) -> tuple[Config, dict[str, Tensor]] | None:
    """Return a model and state that predict like ``algorithm``, from its network and prototypes.

    Most plug-ins act in training alone, and a stored model should not need them. Return None if
    the predictions for the ``sample`` [B,...] of rows show that this one does.
    """
    if algorithm.embedding_network is None or not algorithm.has_prototypes:
        return None
    model, state = _network_only(model, algorithm.state_dict(), algorithm.embedding_network)
    model["head"] = dict(type="LearnableHead")
    with torch.no_grad():
        state["network.head.weight"] = algorithm.prototypes.detach()
        try:
            plain = restore_algorithm(model, algorithm.task, state).predict(sample)
        except OwcdError:
            return None
        is_same = torch.allclose(plain, algorithm.eval().predict(sample), atol=1e-5)
    return (model, state) if is_same else None


def _network_only(
    model: Config, state: dict[str, Tensor], network: str
) -> tuple[Config, dict[str, Tensor]]:
    """Keep the backbone and the neck of the attribute ``network``, and the plain view."""
    augmenter = {key: model["augmenter"][key] for key in model["augmenter"].keys() - VIEWS}
    parts = dict(augmenter=augmenter, backbone=model["backbone"], neck=model.get("neck"))
    kept = {
        f"network{key.removeprefix(network)}": value
        for key, value in state.items()
        if key.startswith((f"{network}.backbone.", f"{network}.neck."))
    }
    return {"type": NETWORK_ONLY, **parts}, kept | {"pseudo_labels": state["pseudo_labels"]}


def _unregistered(part: Any) -> list[str]:
    """Return the types in a stored config that no imported module has registered."""
    if isinstance(part, dict):
        name = str(part.get("type", NETWORK_ONLY))
        if name.startswith("mmpretrain."):
            return []
        is_known = name == NETWORK_ONLY or any(name in registered(kind) for kind in registry.ALL)
        return ([] if is_known else [name]) + _unregistered(list(part.values()))
    children = part if isinstance(part, list | tuple) else ()
    return [name for child in children for name in _unregistered(child)]


def refuse_code(part: Any) -> None:
    """Check part of a config that came from a stored file, not from the user's own hand."""
    if isinstance(part, dict):
        if not _SAFE_TYPE.fullmatch(str(part.get("type", "none"))) or "init_cfg" in part:
            raise OwcdError(
                f"The stored model asks for '{part.get('type')}', which is not built from a "
                "checkpoint alone, since that could run code. Use `owcd test` with its config."
            )
        part = list(part.values())
    for child in part if isinstance(part, list | tuple) else ():
        refuse_code(child)
