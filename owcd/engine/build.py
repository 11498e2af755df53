"""Build a run's parts from its config."""

import dataclasses
from typing import Any

import torch
from mmengine.optim import OptimWrapper, build_optim_wrapper
from mmengine.registry import OPTIMIZERS
from torch import Tensor

from owcd.algorithms import Algorithm
from owcd.compat import muted_logging
from owcd.datasets import Split, SplitRule
from owcd.datasets.loader import BatchLoader
from owcd.engine import optimisers, smoke  # noqa: F401 (registers an optimiser)
from owcd.engine.model_keys import EXTRA_LOSSES_KEY, constructor_settings
from owcd.errors import OwcdError
from owcd.fileio.problems import count_of
from owcd.registry import DATASETS, MODELS, check_keys, construct, parameters_of, resolve
from owcd.structures import Config, Task, TrainingData

WRAPPER_KEYS = ("type", "optimizer", "paramwise_cfg", "clip_grad", "accumulative_counts")


def build_split(cfg: Config) -> Split:
    rule: SplitRule = construct(SplitRule, cfg["split"], dict(seed=cfg["randomness"]["seed"]))
    loader_settings(cfg)  # a misspelt key should not wait for the data to load
    dataset = DATASETS.build(cfg["train_dataloader"].get("dataset"))
    corpus = dataset.load()
    if cfg["smoke"]:
        limit = smoke.images_per_class(len(corpus.class_names))
        rule = dataclasses.replace(rule, max_per_class=limit)
    return dataclasses.replace(rule.apply(corpus), official_size=dataset.official_size)


def loader_settings(cfg: Config) -> Config:
    allowed = {**(parameters_of(BatchLoader) or {}), "dataset": None}
    del allowed["data"], allowed["seed"]
    check_keys(cfg["train_dataloader"], allowed, "'train_dataloader'")
    return {key: value for key, value in cfg["train_dataloader"].items() if key != "dataset"}


def build_loader(cfg: Config, data: TrainingData) -> BatchLoader:
    offered = dict(data=data, seed=cfg["randomness"]["seed"])
    return construct(BatchLoader, loader_settings(cfg), offered)


def build_algorithm(cfg: Config, task: Task, device: torch.device | None = None) -> Algorithm:
    """Build ``cfg["model"]``. Its random weights depend on the seed alone."""
    if task.num_classes < max(task.num_known, 1):
        known = count_of(task.num_known, "class is", "classes are")
        raise OwcdError(f"num_classes is {task.num_classes}, but {known} known already.")
    settings = constructor_settings(cfg["model"])
    extra_losses = cfg["model"].get(EXTRA_LOSSES_KEY) or {}
    if not isinstance(extra_losses, dict) or "type" in extra_losses:
        raise OwcdError(
            "model.extra_losses holds each loss under a name: dict(name=dict(type=...))."
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(cfg["randomness"]["seed"])
        algorithm = MODELS.build(settings, default_args=dict(task=task))
        if not isinstance(algorithm, Algorithm):
            raise OwcdError(f"model.type must name a method, which '{settings['type']}' is not.")
        algorithm.add_losses(extra_losses)
    return algorithm.to(device).to(memory_format=algorithm.network.layout)


def move_data(data: TrainingData, device: torch.device) -> TrainingData:
    """Keep data that is in memory on the device, so that a batch is one indexing operation."""
    inputs = data.inputs.to(device) if isinstance(data.inputs, Tensor) else data.inputs
    return data._replace(inputs=inputs)


def build_optimiser(cfg: Config, algorithm: Algorithm) -> OptimWrapper | None:
    """Return None for a method that has nothing to train."""
    if not any(weight.requires_grad for weight in algorithm.parameters()):
        return None
    if not isinstance(cfg["optim_wrapper"], dict):
        raise OwcdError("The config needs optim_wrapper=dict(optimizer=dict(type=..., lr=...)).")
    wrapper: dict[str, Any] = dict(cfg["optim_wrapper"])
    check_keys(wrapper, dict.fromkeys(WRAPPER_KEYS), "'optim_wrapper'")
    # Mixed precision is the network's business: see `Network.pool`.
    if wrapper.pop("type", "OptimWrapper") not in ("OptimWrapper", "AmpOptimWrapper"):
        raise OwcdError("optim_wrapper.type is 'OptimWrapper' or 'AmpOptimWrapper'.")
    optimiser = wrapper["optimizer"] = dict(wrapper.get("optimizer") or {})
    constructor = resolve(OPTIMIZERS, optimiser.get("type"))
    if (parameters := parameters_of(constructor)) is not None:
        check_keys(optimiser, {**parameters, "type": None}, constructor.__name__)
    if constructor in (torch.optim.Adam, torch.optim.AdamW) and "foreach" not in optimiser:
        optimiser.setdefault("fused", True)
    try:
        with muted_logging():  # it reports on every tensor that has settings of its own
            return build_optim_wrapper(algorithm, wrapper)
    except (AssertionError, TypeError, ValueError) as error:
        raise OwcdError(f"Cannot build the optimiser {optimiser}: {error}") from error
