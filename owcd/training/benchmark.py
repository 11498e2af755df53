"""Time a steady training step beside the bare network, and say where the difference goes."""

import copy
import functools
import itertools
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.nn.functional import normalize

from owcd.algorithms import Algorithm
from owcd.algorithms.promptcal import PromptCAL
from owcd.datasets.split import take
from owcd.engine import OpenWorldRunner, Reporter
from owcd.engine.build import build_algorithm, build_loader, build_split
from owcd.engine.launch import join_processes, keep_freed_memory
from owcd.engine.memory import explained_memory_errors
from owcd.errors import OwcdError
from owcd.fileio.usage import peak_resident_bytes
from owcd.models import Network
from owcd.ops.devices import pick_device
from owcd.structures import Batch, Config, Task, TrainingData
from owcd.training.bare_network import bare_step, record_passes

LONGEST_CPU_STEP_SECONDS = 4.0
LAYOUTS = {"channels_last": torch.channels_last, "contiguous": torch.contiguous_format}


def benchmark(
    cfg: Config,
    reporter: Reporter,
    repeats: int = 5,
    full_batch: bool = False,
    pool_factor: int = 1,
) -> dict[str, Any]:
    """Return the median ``step_seconds`` and ``bare_network_seconds`` of ``repeats`` timings.

    Weights are random, which costs the same. ``pool_factor`` repeats the unlabelled rows.
    """
    if repeats < 1 or pool_factor < 1:
        raise OwcdError("The repeats and the pool factor must be 1 or more.")
    join_processes()
    keep_freed_memory()
    cfg, device = copy.deepcopy(cfg), pick_device()
    split = build_split(cfg)
    data = _enlarge(split.data, pool_factor)
    count = cfg["model"].get("num_classes")
    task = Task.of(data, count if isinstance(count, int) else len(split.class_names))
    algorithm = build_algorithm(cfg, task, device)
    loader = build_loader(cfg, data)
    if device.type == "cpu" and not full_batch:
        affordable = int(LONGEST_CPU_STEP_SECONDS / seconds_per_row(algorithm))
        if affordable < loader.batch_size:
            size = cfg["train_dataloader"]["batch_size"] = max(affordable // 8 * 8, 8)
            reporter.say(f"The batch is cut from {loader.batch_size} to {size} rows for this CPU.")
    cfg["train_cfg"]["kmeans_start"] = False
    cfg["default_hooks"].update(checkpoint=None)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cfg["work_dir"]:
        runner = OpenWorldRunner(cfg, algorithm, data, reporter)
        with closing(runner), explained_memory_errors(cfg):
            timings = _measure(runner, repeats)
    return {
        "config": cfg["name"],
        **timings,
        "overhead_percent": 100 * (timings["step_seconds"] / timings["bare_network_seconds"] - 1),
        "batch_size": runner.train_dataloader.batch_size,
        "configured_batch_size": loader.batch_size,
        "steps_per_epoch": len(loader),
        "unlabelled_rows": task.num_unlabelled,
        "peak_memory_mb": _peak_bytes(device) / 1e6,
        "state_mb": sum(buffer.nbytes for buffer in algorithm.buffers()) / 1e6,
        "device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu",
        "threads": torch.get_num_threads(),
        "bfloat16": algorithm.network.use_bfloat16,
    }


def seconds_per_row(algorithm: Algorithm) -> float:
    """Estimate roughly what one row of a batch adds to a step on the CPU."""
    rows, timings = torch.zeros(8, *algorithm.task.input_shape), []
    for _ in range(3):
        started = time.perf_counter()
        algorithm.embed_all(rows)
        timings.append(time.perf_counter() - started)
    # Two views of each row, and a backward pass that costs two forward ones.
    return 2 * 3 * min(timings) / len(rows)


def _enlarge(data: TrainingData, factor: int) -> TrainingData:
    if factor == 1:
        return data
    rows = torch.arange(len(data.inputs))
    rows = torch.cat([rows[: len(data.labels)], rows[len(data.labels) :].repeat(factor)])
    return data._replace(inputs=take(data.inputs, rows), views=None)


def _peak_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated()
    return peak_resident_bytes()


def _now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def _measure(runner: OpenWorldRunner, repeats: int) -> dict[str, Any]:
    if runner.optim_wrapper is None:
        raise OwcdError("This method has no training step to time.")
    algorithm, loop, device = runner.algorithm, runner.train_loop, runner.device
    with _made_up_features(algorithm):
        runner.begin()
        loop.begin_epoch()
        loop._epoch = runner.max_epochs - 1  # every ramp has ended by then
        loop.begin_epoch()
    for name in ("bank", "queue"):  # an empty one is quicker to search
        if isinstance(memory := getattr(algorithm, name, None), Tensor):
            memory.copy_(normalize(torch.randn_like(memory), dim=-1))
    if isinstance(algorithm, PromptCAL):
        algorithm.written.fill_(len(algorithm.queue_labels))
    reporter, runner.reporter = runner.reporter, Reporter()
    batches: Iterator[Batch] = itertools.chain.from_iterable(itertools.repeat(loop.dataloader))

    def step() -> None:
        loop.run_iter(0, next(batches))

    def timed(work: Callable[[], object], times: int = 1) -> float:
        started = _now(device)
        for _ in range(times):
            work()
        return (_now(device) - started) / times

    reporter.say("Warming up.")
    passes = record_passes(step)
    safe = (torch.contiguous_format, runner.algorithm.network.layout)
    bare = {name: bare_step(runner, passes, each) for name, each in LAYOUTS.items() if each in safe}
    for _ in range(5 if device.type == "cuda" else 0):  # autotuning and compilation
        for work in (step, *bare.values()):
            work()
    # Short steps are timed in runs of about half a second, so that a GPU's queue stays full.
    times = max(1, int(0.5 / timed(step)))
    layout = min(bare, key=lambda name: min(timed(bare[name], times) for _ in range(2)))
    pairs = [(timed(step, times), timed(bare[layout], times)) for _ in range(repeats)]
    steps, bare_steps = zip(*pairs, strict=True)
    return {
        "step_seconds": statistics.median(steps),
        "bare_network_seconds": statistics.median(bare_steps),
        "step_timings": steps,
        "bare_network_timings": bare_steps,
        "bare_network_layout": layout,
        "shares_percent": _shares(runner, batches, times),
    }


@contextmanager
def _made_up_features(algorithm: Algorithm) -> Iterator[None]:
    """Let the passes over all rows that precede an epoch skip the backbone, which takes hours.

    The features come in clusters, so that a method which looks for some has its usual work.
    """
    shape = (algorithm.task.num_classes, algorithm.network.pooled_width)
    centres = torch.randn(shape, device=algorithm.pseudo_labels.device)

    def pool(_network: Network, inputs: Tensor) -> Tensor:
        chosen = centres[torch.randint(len(centres), (len(inputs),))]
        return chosen + 0.3 * torch.randn_like(chosen)

    with mock.patch.object(Network, "pool", pool):
        yield


def _shares(runner: OpenWorldRunner, batches: Iterator[Batch], times: int) -> dict[str, float]:
    """Return each part's share of a step. A part's time leaves out that of the parts it calls."""
    algorithm, spent = runner.algorithm, defaultdict[str, float](float)
    runner.train_loop.graphed_step = None  # the parts of a graph cannot be timed
    algorithm.zero_grad()
    running = ["heads and the rest"]
    clock = _now(runner.device)

    def book() -> None:
        nonlocal clock
        previous, clock = clock, _now(runner.device)
        spent[running[-1]] += clock - previous

    def watch(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*arguments: Any, **keywords: Any) -> Any:
            book()
            running.append(name)
            result = function(*arguments, **keywords)
            book()
            running.pop()
            return result

        return watched

    refiner, assigner = (getattr(algorithm, name, None) for name in ("refiner", "assigner"))
    # A teacher's pass is a backbone's too.
    networks = [each for each in algorithm.modules() if isinstance(each, Network)]
    parts = [
        ("augmentation", algorithm.augmenter, "weak"),
        ("augmentation", algorithm.augmenter, "strong"),
        *(("backbone forward", network, "pool") for network in networks),
        *(("backbone forward", network, "pool_with_prompts") for network in networks),
        ("look-ahead step", algorithm, "look_ahead"),
        ("assigner", assigner, "forward"),
        ("refiner", refiner, "loss"),
        ("refiner", refiner, "refine"),
        *((name.replace("_", " "), algorithm, name) for name in vars(algorithm) if "_loss" in name),
        ("backward", runner.optim_wrapper, "backward"),
        ("optimiser", runner.optim_wrapper, "step"),
        ("optimiser", algorithm, "after_step"),
    ]
    with ExitStack() as stack:
        for name, owner, attribute in parts:
            if hasattr(owner, attribute):
                watched = watch(name, getattr(owner, attribute))
                stack.enter_context(mock.patch.object(owner, attribute, watched))
        draw = watch("data", functools.partial(next, batches))
        clock = _now(runner.device)
        for _ in range(times):
            runner.train_loop.run_iter(0, draw())
        book()
    total = sum(spent.values())
    return {name: 100 * spent[name] / total for name in sorted(spent, key=lambda n: -spent[n])}
