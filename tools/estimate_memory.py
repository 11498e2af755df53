"""Estimate the GPU memory of a config's training step, without a GPU or the data.

The step runs on tensors that have shapes but no values, and the most bytes that are alive at once
are counted. With no config given, tools/model_zoo_memory.json is rewritten for all shipped ones.
"""

import argparse
import functools
import json
import sys
import weakref
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from owcd.algorithms.dccl import DCCL  # noqa: E402
from owcd.cli.run_options import parse_value  # noqa: E402
from owcd.engine.build import build_algorithm  # noqa: E402
from owcd.engine.config import as_json, load_config  # noqa: E402
from owcd.fileio.atomic import write_json  # noqa: E402
from owcd.fileio.config_names import shipped_names  # noqa: E402
from owcd.registry import DATASETS  # noqa: E402
from owcd.structures import Batch, Clock, Config, Task  # noqa: E402
from owcd.training.prelude import prelude_config  # noqa: E402

# CUDA itself, cuDNN's workspaces and the allocator's gaps take the rest of a 24 GiB card.
USABLE_GIB = 19
MICRO_BATCH_SIZES = (256, 128, 64, 32)
SMALL_DATASETS = ("Digits", "FashionMNIST", "Features")
POOL_ROWS = 100_000


class PeakBytes(TorchDispatchMode):
    """Counts the tensors that are made within its block, for as long as they live."""

    def __init__(self) -> None:
        super().__init__()
        self.alive = self.peak = 0
        self._seen: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        for tensor in tree_leaves(result):
            if torch.is_tensor(tensor) and (storage := tensor.untyped_storage()) not in self._seen:
                self._seen.add(storage)
                self._count(storage.nbytes())
                weakref.finalize(storage, self._count, -storage.nbytes())
        return result

    def _count(self, change: int) -> None:
        self.alive += change
        self.peak = max(self.peak, self.alive)


def step_gib(cfg: Config) -> float:
    """Return the peak of a step in float32, once every ramp has ended, preludes included."""
    earlier = prelude_config(cfg)
    return max(_own_step_gib(cfg), step_gib(earlier) if earlier else 0.0)


def _own_step_gib(cfg: Config) -> float:
    dataset = DATASETS.build(cfg["train_dataloader"]["dataset"])
    return _step_gib(
        model=json.dumps(as_json(cfg["model"])),
        side=getattr(dataset, "image_size", 32),
        num_classes=getattr(dataset, "num_classes", 100),
        batch_size=cfg["train_dataloader"].get("batch_size", 0),
        labelled_share={"labelled": 1.0, "unlabelled": 0.0}.get(
            cfg["train_dataloader"].get("rows"),
            cfg["train_dataloader"].get("labelled_share", 0.5) or 0.25,
        ),
        micro_batch_size=cfg["micro_batch_size"],
    )


@functools.cache
def _step_gib(
    model: str,
    side: int,
    num_classes: int,
    batch_size: int,
    labelled_share: float,
    micro_batch_size: int | None,
) -> float:
    task = Task(num_classes, (1,) * (num_classes // 2), POOL_ROWS, (3, side, side))
    algorithm = build_algorithm({"model": json.loads(model), "randomness": {"seed": 0}}, task)
    algorithm.clock = Clock(epoch=199, max_epochs=200)
    algorithm.network.micro_batch_size = micro_batch_size
    with PeakBytes() as counter:
        algorithm.to("meta")
        trained = [weight for weight in algorithm.parameters() if weight.requires_grad]
        optimiser_state = [torch.empty_like(weight) for weight in 2 * trained]
        if isinstance(algorithm, DCCL):
            algorithm.second_batch_size = algorithm.concepts_per_batch * algorithm.rows_per_concept
        extra = getattr(algorithm, "second_batch_size", 0)
        rows = torch.empty(batch_size + extra, dtype=torch.long, device="meta")
        images = torch.empty(len(rows), *task.input_shape, dtype=torch.uint8, device="meta")
        if optimiser_state:
            terms = algorithm(Batch(images, rows, rows[: round(batch_size * labelled_share)]))
            losses = [term for name, term in terms.items() if name.startswith("loss_")]
            torch.as_tensor(sum(losses)).backward()
    return counter.peak / 2**30


def estimate(cfg: Config) -> dict[str, Any]:
    """Return the step's ``gib``, and if that is too much for 24 GiB a ``micro_batch_size``."""
    found: dict[str, Any] = {"gib": round(step_gib(cfg), 1)}
    for size in MICRO_BATCH_SIZES if found["gib"] > USABLE_GIB else ():
        if (gib := step_gib({**cfg, "micro_batch_size": size})) <= USABLE_GIB:
            return {**found, "micro_batch_size": size, "micro_batch_gib": round(gib, 1)}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", help="one that trains on colour images")
    parser.add_argument("--cfg-options", nargs="+", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if arguments.config:
        pairs = (pair.split("=", 1) for pair in arguments.cfg_options)
        options = {key: parse_value(text) for key, text in pairs}
        print(json.dumps(estimate(load_config(arguments.config, options))))
        return
    configs = {name: load_config(name) for name in shipped_names()}
    table = {
        name: estimate(cfg)
        for name, cfg in configs.items()
        if "backbone" in cfg["model"]
        and cfg["train_dataloader"]["dataset"]["type"] not in SMALL_DATASETS
    }
    write_json(ROOT / "tools/model_zoo_memory.json", table)


if __name__ == "__main__":
    main()
