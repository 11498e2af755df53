"""Give a backbone its starting weights: named ones, or those that pre-training makes."""

import dataclasses
import hashlib
import json
from contextlib import closing
from pathlib import Path

import torch
from torch import Tensor

from owcd.algorithms import Algorithm
from owcd.datasets import Split
from owcd.datasets.fingerprints import sample_to_hash
from owcd.datasets.split import take
from owcd.engine import OpenWorldRunner, Reporter, smoke
from owcd.engine.build import build_algorithm
from owcd.engine.checkpoint import list_checkpoints, load_state, read_checkpoint, save_checkpoint
from owcd.engine.config import as_json, load_config
from owcd.errors import OwcdError
from owcd.fileio.checkpoints import is_checkpoint
from owcd.fileio.configs import flatten
from owcd.fileio.hub import fetch_weights
from owcd.models.backbones.weights import load_state as load_backbone_state
from owcd.models.backbones.weights import load_weights, read_weights_file, state_in
from owcd.ops.distributed import rank
from owcd.registry import construct
from owcd.structures import Config, Task, TrainingData
from owcd.training.leaks import check_no_leak

# How a run goes, which holds for its pre-training too. Not so global_batch: batch norm within a
# process would tell SimCLR which views belong together, and other runs reuse the weights.
SHARED_KEYS = ("amp", "compile", "cuda_graph", "micro_batch_size")


@dataclasses.dataclass
class Pretrained:
    """A config's ``pretrained`` section.

    Attributes:
        weights: A name, file or folder, which must exist. ``"random"`` asks for none.
        released: The name of a published file to take, if it lies in ``folder``.
        stage: Otherwise, the config that pre-trains the backbone on the run's images.
        options: Overrides of that config.
        folder: Where the pre-trained weights are kept for later runs.
        usual_batch_size: The run's batch size in its recipe. A run that is given a smaller one
            passes it on to pre-training, whose learning rate falls in proportion.
    """

    weights: str | None = None
    released: str | None = None
    stage: str | None = None
    options: Config | None = None
    folder: str = "pretrained"
    usual_batch_size: int | None = None


def starts_from_scratch(cfg: Config) -> bool:
    return cfg["load_from"] is None and _section(cfg).weights == "random"


def _section(cfg: Config) -> Pretrained:
    section = cfg["pretrained"]
    if section is None:
        return Pretrained("random")
    return construct(Pretrained, section if isinstance(section, dict) else {"weights": section})


def load_starting_weights(
    cfg: Config, algorithm: Algorithm, split: Split, reporter: Reporter
) -> str:
    """Load what ``load_from`` or ``pretrained`` asks for, and return where it came from."""
    backbone, section = algorithm.network.backbone, _section(cfg)
    if cfg["load_from"] is not None:
        _load_network(cfg, algorithm, split, reporter)
        return str(cfg["load_from"])
    if section.weights == "random":
        is_frozen = not all(each.requires_grad for each in backbone.parameters())
        if is_frozen and cfg["pretrained"] is None:
            raise OwcdError(
                "The backbone is frozen, wholly or in part, but the config names no weights. "
                "Set pretrained.weights, to 'random' if that is what you mean."
            )
        return "random"
    released = Path(section.folder, section.released or "")
    source = section.weights or (str(released) if released.is_file() else None)
    if source is not None:
        path = fetch_weights(str(source))
        content = read_weights_file(path)
        if is_checkpoint(content):
            check_no_leak(cfg, split, content, path, reporter)
        load_backbone_state(backbone, state_in(content, path), str(source))
        return source
    if section.stage is None:
        raise OwcdError("'pretrained' names neither 'weights' nor a 'stage' that makes them.")
    return _pretrain_once(cfg, section, algorithm, split, reporter)


def _load_network(cfg: Config, algorithm: Algorithm, split: Split, reporter: Reporter) -> None:
    """Load the network of ``load_from``, and say which of its other parts start afresh."""
    source = Path(cfg["load_from"])
    checkpoint = read_checkpoint(source)
    if "task" in checkpoint["meta"]:
        check_no_leak(cfg, split, checkpoint, source, reporter)
    state = checkpoint["state_dict"]
    own = {key.removeprefix("network."): state[key] for key in state if key.startswith("network.")}
    load_state(algorithm.network, own)
    left = {key.partition(".")[0] for key in state} - {"network", "pseudo_labels"}
    if left:
        reporter.warn(
            f"load_from takes the network alone, and leaves out the checkpoint's "
            f"{', '.join(sorted(left))}. To go on with all of it, use --resume."
        )


def _is_chosen(key: str, section: Pretrained) -> bool:
    """Say whether the stage's own options set ``key``, so that the run's value must not."""
    return key in flatten(section.options or {})


def _fit_batch_size(recipe: Config, cfg: Config, section: Pretrained) -> None:
    wanted, own = (each["train_dataloader"]["batch_size"] for each in (cfg, recipe))
    is_chosen = _is_chosen("train_dataloader.batch_size", section)
    if not is_chosen and wanted < min(section.usual_batch_size or 0, own):
        recipe["train_dataloader"]["batch_size"] = wanted
        recipe["optim_wrapper"]["optimizer"]["lr"] *= wanted / own


def _pretrain_once(
    cfg: Config, section: Pretrained, algorithm: Algorithm, split: Split, reporter: Reporter
) -> str:
    assert section.stage is not None
    recipe = load_config(section.stage, flatten(section.options) if section.options else None)
    # What the main run will freeze has to be trained here.
    recipe["model"]["backbone"] = {
        key: value
        for key, value in cfg["model"]["backbone"].items()
        if key not in ("frozen_stages", "trainable_blocks")
    }
    if recipe["model"]["augmenter"].get("mean") and cfg["model"]["augmenter"].get("mean"):
        for key in {"mean", "std"} & cfg["model"]["augmenter"].keys():
            recipe["model"]["augmenter"][key] = cfg["model"]["augmenter"][key]
    recipe["train_dataloader"]["dataset"] = cfg["train_dataloader"]["dataset"]
    is_chosen = _is_chosen("train_dataloader.num_workers", section)
    if "num_workers" in cfg["train_dataloader"] and not is_chosen:
        recipe["train_dataloader"]["num_workers"] = cfg["train_dataloader"]["num_workers"]
    recipe.update({key: cfg[key] for key in SHARED_KEYS if key in cfg})
    _fit_batch_size(recipe, cfg, section)
    recipe = smoke.shrink(recipe) if cfg["smoke"] else recipe
    # The images in the dataset's order, which is the same for every seed, and without labels.
    indices = torch.cat([split.labelled_indices, split.answers["unlabelled"].indices])
    indices, order = indices.sort()
    data = TrainingData(take(split.data.inputs, order), torch.zeros(0).long(), 0)
    # Weights from a few steps must never be found by a real run.
    folder = Path(cfg["work_dir"] if cfg["smoke"] else section.folder)
    name = f"{recipe['name'].replace('/', '_')}_{hash_recipe(recipe, data, indices)}"
    result = folder / f"{name}.pth"
    if result.is_file():
        load_weights(algorithm.network.backbone, str(result))
        return str(result)

    hint = f", or put {section.released} in {section.folder}/" if section.released else ""
    reporter.say(
        f"No pre-trained weights were found, so {recipe['name']} runs first, in batches of "
        f"{recipe['train_dataloader']['batch_size']}, and its result is kept as {result}. To skip "
        f"this, set pretrained.weights=FILE{hint}."
    )
    recipe["work_dir"] = str(folder / name)
    learner = build_algorithm(recipe, Task.of(data, 1), algorithm.pseudo_labels.device)
    interrupted = list_checkpoints(folder / name)
    with closing(OpenWorldRunner(recipe, learner, data, reporter)) as runner:
        runner.train(read_checkpoint(folder / name, reporter.warn) if interrupted else None)
    weights = learner.network.backbone.state_dict()
    if rank() == 0:
        state = {f"network.backbone.{key}": value for key, value in weights.items()}
        save_checkpoint(result, {"meta": {"config": as_json(recipe)}, "state_dict": state})
    algorithm.network.backbone.load_state_dict(weights)
    return str(result)


def hash_recipe(recipe: Config, data: TrainingData, indices: Tensor) -> str:
    """Hash the recipe, the images and their ``indices``: weights are reused only if all agree."""
    settings = {
        key: recipe[key] for key in ("model", "optim_wrapper", "param_scheduler", "randomness")
    }
    if recipe["micro_batch_size"]:  # it changes what batch norm sees
        settings["micro_batch_size"] = recipe["micro_batch_size"]
    settings["epochs"] = recipe["train_cfg"]["max_epochs"]
    settings["batches"] = {**recipe["train_dataloader"], "dataset": None, "num_workers": None}
    digest = hashlib.sha256(json.dumps(as_json(settings), sort_keys=True).encode())
    # Images on disk are known by their places and by a sample of their pixels.
    images = data.inputs if isinstance(data.inputs, Tensor) else sample_to_hash(data.inputs)
    digest.update(indices.numpy().data)
    digest.update(images.contiguous().numpy().data)
    return digest.hexdigest()[:8]
