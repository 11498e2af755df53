"""The training loop."""

import math
import time
from typing import TYPE_CHECKING, Any

import torch
from mmengine.runner import EpochBasedTrainLoop
from torch import Tensor

from owcd.datasets.loader import BatchLoader
from owcd.engine.cuda_graph import GraphedStep
from owcd.errors import OwcdError
from owcd.ops.distributed import all_mean
from owcd.structures import Batch, Clock

if TYPE_CHECKING:
    from owcd.engine.runner import OpenWorldRunner

# Reading a value back stalls a GPU, so there the terms are checked only this often.
STEPS_BETWEEN_CHECKS_ON_GPU = 50
ADVICE = "Nothing from this epoch was saved. Try a lower learning rate or a higher temperature."


class TermMeter:
    """Averages the terms of an epoch's steps, and stops the run at the first that is not finite."""

    def __init__(self, epoch: int, interval: int) -> None:
        self.epoch, self.interval = epoch, interval
        self._waiting: list[dict[str, Tensor]] = []
        self._values: dict[str, list[float]] = {}
        self._steps = 0

    def add(self, terms: dict[str, Tensor]) -> None:
        self._waiting.append({name: value.detach() for name, value in terms.items()})
        if len(self._waiting) >= self.interval:
            self._check()

    def _check(self) -> None:
        waiting, self._waiting = self._waiting, []
        tensors = [value.float() for terms in waiting for value in terms.values()]
        values = iter(all_mean(torch.stack(tensors)).tolist() if tensors else ())
        for terms in waiting:
            self._steps += 1
            step = {name: next(values) for name in terms}
            broken = [
                f"{name} is {value}" for name, value in step.items() if not math.isfinite(value)
            ]
            if broken:
                raise OwcdError(
                    f"Training stopped in epoch {self.epoch + 1}, at step {self._steps}: "
                    f"{', '.join(broken)}. {ADVICE}"
                )
            for name, value in step.items():
                self._values.setdefault(name, []).append(value)

    def means(self) -> dict[str, float]:
        self._check()
        means = {name: sum(values) / len(values) for name, values in self._values.items()}
        return {"loss": sum(means[name] for name in means if name.startswith("loss_")), **means}


def _objective(terms: dict[str, Tensor]) -> Tensor:
    losses = [term for name, term in terms.items() if name.startswith("loss_")]
    if not losses:
        raise OwcdError("Every loss is switched off, so there is nothing to train.")
    return torch.stack(losses).sum()


class TrainLoop(EpochBasedTrainLoop):
    """Each epoch is reseeded, so it runs the same whether or not the run was interrupted."""

    runner: "OpenWorldRunner"
    dataloader: BatchLoader
    graphed_step: GraphedStep | None = None

    def run(self) -> torch.nn.Module:
        self.runner.call_hook("before_train")
        while self._epoch < self._max_epochs and not self.stop_training:
            self.run_epoch()
        self.runner.call_hook("after_train")
        return self.runner.model

    def begin_epoch(self) -> None:
        runner, algorithm = self.runner, self.runner.algorithm
        runner.reseed(self._epoch)
        algorithm.clock = Clock(self._epoch, self._max_epochs)
        if self.graphed_step is not None:
            algorithm.clock = algorithm.clock._replace(
                device_epoch=self._device_epoch.fill_(self._epoch)
            )
            self.graphed_step.begin_epoch()
        self.dataloader.epoch = self._epoch
        with runner.between_epochs():
            algorithm.prepare_epoch(runner.data)
        self.dataloader.set_labelled(*algorithm.labelled_set(runner.data))
        self.dataloader.extra_rows = algorithm.extra_rows(len(self.dataloader))
        on_gpu = runner.device.type == "cuda"
        self.meter = TermMeter(self._epoch, STEPS_BETWEEN_CHECKS_ON_GPU if on_gpu else 1)
        runner.model.train()

    def run_epoch(self) -> None:
        runner, algorithm = self.runner, self.runner.algorithm
        started = time.perf_counter()
        self.begin_epoch()
        runner.call_hook("before_train_epoch")
        record: dict[str, Any] = {"epoch": self._epoch + 1}
        if runner.optim_wrapper is not None:
            record["lr"] = float(runner.optim_wrapper.param_groups[0]["lr"])
            for index, batch in enumerate(self.dataloader):
                self.run_iter(index, batch)
            record.update(self.meter.means())
            self._check_weights()
        algorithm.average_batch_norms()
        with runner.between_epochs():
            algorithm.end_epoch(runner.data)
        record["seconds"] = time.perf_counter() - started

        record.update(runner.validate(self._epoch + 1))
        runner.steer(record)

        last = self.stop_training or self._epoch + 1 == self._max_epochs
        is_due = runner.scorer is not None and (self._epoch + 1) % self.val_interval == 0
        if runner.will_predict and (last or is_due):
            record.update(runner.score(self._epoch + 1))
        runner.history.append(record)
        runner.call_hook("after_train_epoch")
        self._epoch += 1

    def run_iter(self, index: int, batch: Batch) -> None:
        runner = self.runner
        batch = Batch(*(part.to(runner.device, non_blocking=True) for part in batch))
        runner.call_hook("before_train_iter", batch_idx=index, data_batch=batch)
        if runner.settings["compile"]:
            # With CUDA graphs, the outputs of a step's several passes must outlive each other.
            torch.compiler.cudagraph_mark_step_begin()
        if self.graphed_step is None:
            with runner.optim_wrapper.optim_context(runner.model):
                terms = self._terms(batch)
            self.meter.add(terms)
            with runner.precision(backward=True):
                runner.optim_wrapper.update_params(_objective(terms))
        else:
            terms = self.graphed_step(batch)
            self.meter.add(terms)
            runner.optim_wrapper.step()
        runner.algorithm.after_step()
        runner.call_hook("after_train_iter", batch_idx=index, data_batch=batch, outputs=terms)
        self._iter += 1

    def use_cuda_graph(self) -> None:
        def compute(batch: Batch) -> dict[str, Tensor]:
            terms = self._terms(batch)
            with self.runner.precision(backward=True):
                _objective(terms).backward()
            return terms

        self._device_epoch = torch.zeros((), device=self.runner.device)
        self.graphed_step = GraphedStep(self.runner.algorithm, compute)

    def _terms(self, batch: Batch) -> dict[str, Tensor]:
        with self.runner.precision():
            returned = self.runner.model(batch)
        terms = {}
        for name, term in returned.items():
            if torch.is_tensor(term):
                # Under a graph, a ramp turns a loss that is switched off into a tensor.
                if self.graphed_step is None or term.requires_grad or not name.startswith("loss_"):
                    terms[name] = term
            elif not name.startswith("loss_"):
                terms[name] = torch.full((), float(term), device=self.runner.device)
            elif term != 0:  # a loss that is switched off is the number 0
                raise OwcdError(
                    f"{name} is the plain number {term}, which has no gradient. Return the tensor "
                    "itself, without .item() or float(), or drop 'loss_' to only log it."
                )
        return terms

    def _check_weights(self) -> None:
        for name, weight in self.runner.algorithm.named_parameters():
            if weight.requires_grad and not weight.isfinite().all():
                raise OwcdError(
                    f"Training stopped in epoch {self._epoch + 1}: {name} is not finite. {ADVICE}"
                )
