"""A follow-up: a closed-world method that trains on the pseudo-labels of a finished source run.

The config's ``first_stage`` is the source run's folder.
"""

import zipfile
from pathlib import Path

import numpy as np
import torch

from owcd.algorithms import Algorithm
from owcd.algorithms.self_training import SelfTraining
from owcd.datasets import Split
from owcd.engine.inference import refuse_code
from owcd.errors import OwcdError
from owcd.fileio.runs import read_record
from owcd.structures import UNLABELLED, Config


def _read(cfg: Config, name: str) -> Config:
    path = Path(cfg["first_stage"], name)
    try:
        return read_record(path)
    except (OSError, OwcdError) as error:
        raise OwcdError(f"first_stage must be the folder of a finished run. {error}") from error


def adopt_source_run(cfg: Config) -> Config:
    """Take the source run's data, split and class count, and its network if ``cfg`` has none."""
    metrics, source = _read(cfg, "metrics.json"), _read(cfg, "config.json")
    if metrics["smoke"] and not cfg["smoke"]:
        raise OwcdError(f"{cfg['first_stage']} is a smoke run, which only a smoke run may follow.")
    own_dataset = cfg["train_dataloader"].get("dataset") or {}
    dataset = source["train_dataloader"]["dataset"]
    if "data_root" in own_dataset:
        dataset["data_root"] = own_dataset["data_root"]
    cfg = {
        **cfg,
        "train_dataloader": {**cfg["train_dataloader"], "dataset": dataset},
        "split": {"seed": metrics["seed"], **source["split"]},
        "val_evaluator": source["val_evaluator"],
        "model": {**cfg["model"], "num_classes": metrics["num_classes"]},
    }
    if "backbone" not in cfg["model"]:
        network = {key: source["model"][key] for key in ("backbone", "augmenter")}
        refuse_code(network)
        cfg["model"] = {**network, **cfg["model"]}
        if cfg["pretrained"] is None and source["pretrained"] is not None:
            cfg["pretrained"] = {"weights": metrics["starting_weights"]}
    return cfg


def hand_over(cfg: Config, algorithm: Algorithm, split: Split) -> None:
    """Give ``algorithm`` the source run's predictions. Its true labels are not opened."""
    if not isinstance(algorithm, SelfTraining):
        raise OwcdError("Only FixMatch, MixMatch and UDA can follow up the run in first_stage.")
    # A smoke run draws a sample of the split.
    if not cfg["smoke"] and _read(cfg, "metrics.json")["split_fingerprint"] != split.fingerprint:
        raise OwcdError(f"The data is not that on which {cfg['first_stage']} was trained.")
    path = Path(cfg["first_stage"], "outputs.npz")
    try:
        with np.load(path, allow_pickle=False) as outputs:
            indices, confidence, predicted = (
                outputs[f"unlabelled_{key}"] for key in ("indices", "confidence", "predicted")
            )
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise OwcdError(f"{path} is missing or damaged. `owcd test` writes it anew.") from error
    place = {index: row for row, index in enumerate(indices.tolist())}
    rows = [place.get(index, -1) for index in split.answers["unlabelled"].indices.tolist()]
    algorithm.learn_from(
        torch.from_numpy(np.append(confidence, 0)[rows]),
        torch.from_numpy(np.append(predicted, UNLABELLED)[rows]),
    )
