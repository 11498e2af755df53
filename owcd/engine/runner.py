"""The runner: one algorithm, its data, and mmengine's hooks, optimisers and schedulers."""

import dataclasses
import random
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from mmengine.config import Config as ConfigFile
from mmengine.hooks import EarlyStoppingHook
from mmengine.optim import ReduceOnPlateauParamScheduler
from mmengine.registry import PARAM_SCHEDULERS

import owcd
from owcd.algorithms import Algorithm
from owcd.engine.build import build_loader, build_optimiser, move_data
from owcd.engine.checkpoint import Checkpoint, load_state
from owcd.engine.config import as_json
from owcd.engine.launch import allow_determinism
from owcd.engine.loop import TrainLoop
from owcd.engine.reporter import Reporter
from owcd.engine.scoring import Scorer
from owcd.engine.standard_parts import (
    VALIDATION_KEY,
    build_hook,
    check_backends,
    check_monitor,
    signals,
    unheard_calls,
)
from owcd.engine.workarounds import MendedRunner
from owcd.errors import OwcdError
from owcd.fileio.atomic import without_nan
from owcd.models import Network
from owcd.models.global_batch_norm import share_batch_norms
from owcd.ops.devices import has_fast_bfloat16, tensor_float32
from owcd.ops.distributed import rank, world_size
from owcd.registry import resolve
from owcd.structures import Config, TrainingData

STARTING, TRAINING, SCORING = range(3)


class OpenWorldRunner(MendedRunner):
    """Trains ``algorithm`` on ``data``. Only the ``scorer`` holds hidden labels.

    Args:
        settings: A config as `load_config` returns it.
        notes: Plain values to keep in each checkpoint, such as the split's fingerprint.
    """

    will_predict = True  # a prelude that only hands on its network need not be made ready to

    def __init__(
        self,
        settings: Config,
        algorithm: Algorithm,
        data: TrainingData,
        reporter: Reporter,
        scorer: Scorer | None = None,
        notes: dict[str, Any] | None = None,
    ) -> None:
        self.settings, self.algorithm, self.reporter = settings, algorithm, reporter
        self.scorer, self.notes = scorer, notes or {}
        self.device = algorithm.pseudo_labels.device
        self.data = move_data(data, self.device)
        self.history: list[dict[str, Any]] = []
        source = algorithm.augmenter.source(self.data.inputs)
        loader = build_loader(settings, self.data._replace(inputs=source))
        algorithm.num_workers = loader.num_workers
        allow_determinism(settings["randomness"]["deterministic"])
        algorithm.global_batch = bool(settings.get("global_batch")) and world_size() > 1
        if algorithm.global_batch:
            share_batch_norms(algorithm, self.device, algorithm.network.twice_differentiable)
        optimiser = build_optimiser(settings, algorithm)
        check_backends(settings["visualizer"]["vis_backends"])
        hooks = [*settings["default_hooks"].values(), *settings["custom_hooks"]]
        built_hooks = [
            (build_hook(hook), hook.get("priority")) for hook in hooks if hook is not None
        ]
        benchmark = self.device.type == "cuda" and not settings["randomness"]["deterministic"]
        super().__init__(
            model=algorithm,
            work_dir=settings["work_dir"],
            launcher="pytorch" if world_size() > 1 and optimiser is not None else "none",
            env_cfg=dict(
                cudnn_benchmark=benchmark and settings["env_cfg"]["cudnn_benchmark"],
                mp_cfg=settings["env_cfg"]["mp_cfg"],
            ),
            visualizer=settings["visualizer"],
            default_scope=None,
            randomness=settings["randomness"],
            experiment_name="owcd",
        )
        for hook, priority in built_hooks:
            self.register_hook(hook, priority)
        schedule = settings["train_cfg"]
        self._train_loop = TrainLoop(
            self, loader, schedule["max_epochs"], val_interval=schedule["val_interval"]
        )
        self.optim_wrapper: Any = optimiser
        self.param_schedulers: Any = self._build_schedulers()
        self._check_parts()
        self._tune_for_speed()

    def _check_parts(self) -> None:
        has_validation = self.scorer is not None and "validation" in self.scorer.split.answers
        for part in (*self.hooks, *self.param_schedulers):
            check_monitor(part, has_validation)
        if self.scorer is not None:
            self.algorithm.check_prediction()
        for hook in self.hooks:
            if calls := unheard_calls(hook):
                self.reporter.warn(f"owcd never calls {type(hook).__name__}'s {', '.join(calls)}.")

    def register_default_hooks(self, hooks: Any = None) -> None:
        """mmengine's own read every loss back from the device at every step."""

    def _build_schedulers(self) -> list[Any]:
        configs = self.settings["param_scheduler"] if self.optim_wrapper is not None else None
        schedulers = []
        for cfg in [configs] if isinstance(configs, dict) else configs or []:
            resolve(PARAM_SCHEDULERS, cfg.get("type"))
            end = self.max_epochs if cfg.get("by_epoch", True) else self.max_iters
            if cfg.get("begin", 0) >= end:
                continue  # a phase that a shortened run never reaches
            try:
                schedulers += self._build_param_scheduler(cfg, self.optim_wrapper)
            except (AssertionError, TypeError, ValueError) as error:
                raise OwcdError(f"Cannot build the scheduler {cfg}: {error}") from error
        return schedulers

    def _tune_for_speed(self) -> None:
        wrapper = self.settings["optim_wrapper"] or {}
        wants_amp = self.settings["amp"] or wrapper.get("type") == "AmpOptimWrapper"
        self.mixed_precision = bool(wants_amp) and has_fast_bfloat16(self.device)
        for module in self.algorithm.modules():  # a moving average is a network too
            if isinstance(module, Network):
                module.use_bfloat16 = self.mixed_precision
        if wants_amp and not self.mixed_precision:
            self.reporter.say("This hardware has no fast bfloat16, so the run uses float32.")
        self.algorithm.network.micro_batch_size = self.settings.get("micro_batch_size")
        if self.settings["compile"] and self.algorithm.network.twice_differentiable:
            raise OwcdError(
                f"{type(self.algorithm).__name__} takes second derivatives, which a compiled "
                "network lacks. Set compile=False."
            )
        self.compile_backbone(self.algorithm.network.backbone)
        if self.settings.get("cuda_graph") and self.optim_wrapper is not None:
            if world_size() > 1 or wrapper.get("accumulative_counts", 1) > 1:
                raise OwcdError("cuda_graph needs one process, and no accumulative_counts.")
            if self.device.type == "cuda":
                self.train_loop.use_cuda_graph()
            else:
                self.reporter.say("There is no GPU, so cuda_graph has no effect.")

    def describe_precision(self) -> str:
        if not self.mixed_precision:
            return "Precision: float32."
        tf32 = ", and other gradients use TF32" if self.device.type == "cuda" else ""
        return (
            f"Precision: the backbone runs in bfloat16{tf32}. Heads, losses and statistics stay "
            "in float32, as everything does with --no-amp."
        )

    def precision(self, backward: bool = False) -> AbstractContextManager[None]:
        """Allow TF32 in convolutions and in gradients, but never in a loss or a statistic."""
        is_fast = self.mixed_precision and self.device.type == "cuda"
        return tensor_float32(products=is_fast and backward, convolutions=is_fast)

    def compile_backbone(self, backbone: torch.nn.Module) -> None:
        """Apply the config's ``compile``: True, or the arguments of ``torch.compile``."""
        if options := self.settings["compile"]:
            # A step's few shapes never change, and kernels for fixed shapes are the quickest.
            backbone.compile(**{"dynamic": False, **(options if options is not True else {})})

    @contextmanager
    def between_epochs(self) -> Iterator[None]:
        """For the passes over the data, which take less time than compiling them would."""
        compiles = self.settings["compile"]
        with (
            torch.compiler.set_stance("force_eager") if compiles else nullcontext(),
            self.precision(),
        ):
            yield

    def reseed(self, epoch: int, purpose: int = TRAINING) -> None:
        """Make all that is drawn next depend on the seed, the epoch and the process alone."""
        seed = int(np.random.SeedSequence([self.seed, epoch, rank(), purpose]).generate_state(1)[0])
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)

    def begin(self, checkpoint: Checkpoint | None = None) -> None:
        """Get ready for the first step of a new run, or for the one after ``checkpoint``."""
        self.algorithm.augmenter.bind(self.data)
        if checkpoint is not None:
            self._restore(checkpoint)
        else:
            self.reseed(0, STARTING)
            with self.between_epochs():
                if self.settings["train_cfg"]["kmeans_start"]:
                    self.algorithm.start_from_kmeans(self.data)
                self.algorithm.start(self.data)
        if self.optim_wrapper is not None:
            self.optim_wrapper.initialize_count_status(self.model, self.iter, self.max_iters)

    def train(self, checkpoint: Checkpoint | None = None) -> Algorithm:
        # Only now, so that checking a config opens no run on a tracking server.
        if self.settings["visualizer"]["vis_backends"] and rank() == 0:
            try:
                self.visualizer.add_config(ConfigFile(as_json(self.settings)))
            except Exception as error:  # each tracking library has errors of its own
                raise OwcdError(f"A logging backend failed to start: {error}") from error
        self.logger.info(self.describe_precision())
        if self.mixed_precision or self.device.type == "cuda":
            self.reporter.say(self.describe_precision())
        self.call_hook("before_run")
        self.begin(checkpoint)
        self.reporter.start(self.settings["name"], self.iter, self.max_iters, self.max_epochs)
        try:
            self.train_loop.run()
        finally:
            self.reporter.stop()
        self.call_hook("after_run")
        return self.algorithm

    def score(self, epoch: int) -> dict[str, Any]:
        """Make the algorithm ready to predict after ``epoch`` epochs, and return its scores."""
        self.reseed(epoch, SCORING)
        with self.between_epochs():
            self.algorithm.prepare_prediction(self.data)
            return {} if self.scorer is None else self.scorer.measure(self.algorithm, self.data)

    def validate(self, epoch: int) -> dict[str, float]:
        """Return the accuracy on the labelled rows that the split holds out, if it does."""
        if self.scorer is None or self.scorer.split.validation_inputs is None:
            return {}
        self.reseed(epoch, SCORING)
        with self.between_epochs():
            self.algorithm.prepare_prediction(self.data)
            return {VALIDATION_KEY: self.scorer.validation_accuracy(self.algorithm)}

    def steer(self, record: dict[str, Any]) -> None:
        """Let early stopping and a plateau's scheduler hear how an epoch went."""
        figures = signals(record)
        for part in (*self.hooks, *self.param_schedulers):
            watches = isinstance(part, EarlyStoppingHook | ReduceOnPlateauParamScheduler)
            if watches and part.monitor not in figures:
                raise OwcdError(
                    f"{type(part).__name__} watches '{part.monitor}', but epoch "
                    f"{record['epoch']} has only {', '.join(figures)}."
                )
        self.call_hook("after_val_epoch", metrics=figures)

    def snapshot(self) -> Checkpoint:
        """Return the checkpoint for the epoch that is just ending."""
        optimiser = None if self.optim_wrapper is None else self.optim_wrapper.optimizer
        meta = {
            "owcd_version": owcd.__version__,
            "epoch": self.epoch + 1,
            "config": self.settings,
            "task": dataclasses.asdict(self.algorithm.task),
            "history": self.history,
            "embedding_network": self.algorithm.embedding_network,
            **self.notes,
        }
        return {
            "meta": without_nan(as_json(meta)),
            "state_dict": self.algorithm.state_dict(),
            "optimizer": {} if optimiser is None else optimiser.state_dict()["state"],
        }

    def _restore(self, checkpoint: Checkpoint) -> None:
        epoch = checkpoint["meta"]["epoch"]
        load_state(self.algorithm, checkpoint["state_dict"])
        self.history = checkpoint["meta"]["history"]
        self.train_loop._epoch, self.train_loop._iter = epoch, epoch * len(self.train_dataloader)
        if self.optim_wrapper is None:
            return
        optimiser = self.optim_wrapper.optimizer
        # Loading replaces the parameter groups by copies, whose rates the schedulers go on with.
        optimiser.load_state_dict({**optimiser.state_dict(), "state": checkpoint["optimizer"]})
        # The schedule is replayed, not loaded, so that it follows a changed max_epochs.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*optimizer.step.*")
            for record in self.history:
                for _ in range(len(self.train_dataloader)):
                    self._step_schedulers(by_epoch=False)
                self.steer(record)
                self._step_schedulers(by_epoch=True)

    def _step_schedulers(self, by_epoch: bool) -> None:
        for scheduler in self.param_schedulers:
            if scheduler.by_epoch == by_epoch:
                scheduler.step()
