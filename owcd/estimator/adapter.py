"""Embedding mode from arrays: what `CategoryDiscovery` runs for the papers' methods."""

import dataclasses
import json
import math
import random
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

import numpy as np
import torch

from owcd.clustering.arrays import prefixed, under
from owcd.engine import OpenWorldRunner
from owcd.engine.build import build_algorithm
from owcd.engine.config import as_json, load_config
from owcd.engine.inference import restore_algorithm, without_plugins
from owcd.engine.provenance import plugin_hash
from owcd.engine.reporter import SilentReporter
from owcd.estimator.methods import config_of
from owcd.ops.devices import pick_device
from owcd.structures import Config, Task, TrainingData
from owcd.training.prelude import train_prelude

ROWS_PER_BATCH = 4096
PASSES_AT_SCALE = 5


@dataclasses.dataclass
class FittedAdapter:
    """A trained adapter and its head, as plain values."""

    model: Config
    task: Task
    state: dict[str, np.ndarray]

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        """[N,D] -> [N,K], the known classes first."""
        state = {key: torch.tensor(value) for key, value in self.state.items()}
        algorithm = restore_algorithm(self.model, self.task, state)
        batches = torch.tensor(features, dtype=torch.float32).split(ROWS_PER_BATCH)
        return torch.cat([algorithm.predict(batch) for batch in batches]).numpy()

    def to_arrays(self) -> dict[str, np.ndarray]:
        header = json.dumps({"model": self.model, "task": dataclasses.asdict(self.task)})
        return {"header": np.array(header), **prefixed("state", self.state)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "FittedAdapter":
        header = json.loads(str(arrays["header"]))
        return cls(header["model"], Task.from_record(header["task"]), under("state", arrays))


def fit_adapter(
    method: str, features: np.ndarray, labels: np.ndarray, num_classes: int, seed: int
) -> FittedAdapter:
    """Train ``method``'s preset on ``features`` [N,D] and ``labels`` [N] (-1 for none)."""
    cfg = load_config(config_of(method))
    cfg["randomness"]["seed"] = seed
    cfg["default_hooks"].update(checkpoint=None, logger=None)
    backbone = cfg["model"]["backbone"]
    if backbone["type"] == "LinearAdapter":  # an ETF needs a dimension for each class
        backbone["width"] = max(backbone.get("width", 0), num_classes)

    labelled, unlabelled = np.flatnonzero(labels >= 0), np.flatnonzero(labels < 0)
    if len(unlabelled) < 2:  # every method trains on unlabelled rows, so some play both parts
        unlabelled = np.concatenate([unlabelled, labelled])
    inputs = torch.tensor(features[np.concatenate([labelled, unlabelled])], dtype=torch.float32)
    data = TrainingData(inputs, torch.tensor(labels[labelled]).long(), int(labels.max()) + 1)
    loader = cfg["train_dataloader"]
    if loader.get("steps_per_epoch"):
        rows_seen = loader["batch_size"] * cfg["train_cfg"]["max_epochs"]
        needed = math.ceil(PASSES_AT_SCALE * len(inputs) / rows_seen)
        loader["steps_per_epoch"] = max(loader["steps_per_epoch"], needed)

    task = Task.of(data, num_classes)
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with _own_random_state(), torch.enable_grad(), scratch as cfg["work_dir"]:
        algorithm = build_algorithm(cfg, task, pick_device())
        algorithm.check_prediction()
        train_prelude(cfg, algorithm, data, SilentReporter())
        with closing(OpenWorldRunner(cfg, algorithm, data, SilentReporter())) as runner:
            runner.train()
    model, state = as_json(cfg["model"]), algorithm.state_dict()
    if plugin_hash(cfg) is not None:
        model, state = without_plugins(algorithm.cpu(), model, inputs[:64]) or (model, state)
    return FittedAdapter(model, task, {key: value.cpu().numpy() for key, value in state.items()})


@contextmanager
def _own_random_state() -> Iterator[None]:
    """The runner seeds the global generators; a library call must leave them as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
