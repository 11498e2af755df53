"""Replay a step's forward and backward passes as one CUDA graph.

A step on small images is a thousand short kernels. Python takes longer to launch them than a GPU
takes to run them, whereas a recorded graph is launched at once.
"""

import pickle
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from owcd.errors import OwcdError
from owcd.ops.mixup import weights_drawn_on
from owcd.structures import Batch

ADVICE = "Set cuda_graph=False."


def host_state(module: nn.Module) -> dict[str, object]:
    """Return what a replay cannot change, under the words for a step that changes it."""
    generators = (random.getstate(), np.random.get_state(), torch.get_rng_state().tolist())
    return {
        "draws random numbers on the host": pickle.dumps(generators),
        "replaces a buffer, where it must write into it": [id(each) for each in module.buffers()],
    }


class Trace(TorchDispatchMode):
    """Lists all that a recording would freeze: operations, shapes, numbers and addresses.

    Args:
        inputs: Tensors whose addresses do not matter, since a replay gets copies of them.
    """

    def __init__(self, inputs: Batch) -> None:
        super().__init__()
        self.operations: list[tuple[object, ...]] = []
        self._fresh = {_address(each) for each in inputs}

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        given = tree_leaves((args, kwargs))
        if function is torch.ops.aten.lift_fresh.default:  # a constant that Python has just made
            self._fresh.add(_address(given[0]))
            self.operations.append((given[0].tolist(),))
        self.operations.append((function, *map(self._describe, given)))
        result = function(*args, **(kwargs or {}))
        made = {_address(each) for each in tree_leaves(result) if torch.is_tensor(each)}
        self._fresh |= made - {_address(each) for each in given if torch.is_tensor(each)}
        return result

    def _describe(self, value: object) -> object:
        if not isinstance(value, Tensor):
            return value
        return value.shape, None if _address(value) in self._fresh else value.data_ptr()


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


class GraphedStep:
    """Records ``compute`` once for each phase of training, and replays it.

    An epoch's first step is a plain one, whose `Trace` shows whether the recording still holds.
    If it does not, one more plain step warms up, and the next is recorded.

    Args:
        compute: Takes a batch, leaves the gradients in ``module``, and returns scalars.
    """

    def __init__(self, module: nn.Module, compute: Callable[[Batch], dict[str, Tensor]]) -> None:
        self.module, self.compute = module, compute
        self._stream = torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None
        self._operations: list[tuple[object, ...]] = []
        self._warm = self._is_new_epoch = False

    def begin_epoch(self) -> None:
        self._is_new_epoch = True

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        if self._is_new_epoch:
            return self._check_phase(batch)
        if not self._warm:
            self._warm = True
            return self._plain_step(batch)
        graph = self._graph or self._record(batch)
        for recorded, part in zip(self._batch, batch, strict=True):
            recorded.copy_(part)
        graph.replay()
        # A copy, since the next replay writes to the same place.
        return dict(zip(self._names, self._values.clone(), strict=True))

    def _compute(self, batch: Batch) -> dict[str, Tensor]:
        with weights_drawn_on(batch.ids.device):
            return self.compute(batch)

    def _check_phase(self, batch: Batch) -> dict[str, Tensor]:
        with torch.compiler.set_stance("force_eager"), Trace(batch) as trace:
            terms = self._plain_step(batch)
        if trace.operations != self._operations:
            self._graph, self._warm = None, False
        elif self._graph is not None:  # the optimiser must go on reading where the graph writes
            for weight, recorded in self._gradients:
                assert weight.grad is not None
                weight.grad = recorded.copy_(weight.grad)
        self._operations, self._is_new_epoch = trace.operations, False
        return terms

    def _plain_step(self, batch: Batch) -> dict[str, Tensor]:
        """Take a step in which libraries may tune, compile and allocate."""
        self.module.zero_grad()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            terms = {name: term.detach() for name, term in self._compute(batch).items()}
        torch.cuda.current_stream().wait_stream(self._stream)
        return terms

    def _record(self, batch: Batch) -> torch.cuda.CUDAGraph:
        # Gradients that are absent now are overwritten by each replay, and not added to.
        self.module.zero_grad()
        self._batch = Batch(*(part.clone() for part in batch))
        graph, before = torch.cuda.CUDAGraph(), host_state(self.module)
        try:
            # Threads that load images may go on using CUDA meanwhile.
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                terms = self._compute(self._batch)
                self._names = list(terms)
                self._values = torch.stack([term.detach().float() for term in terms.values()])
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            cause = str(error.__context__ or error).partition("\n")[0]
            raise OwcdError(
                f"The step cannot be recorded as a CUDA graph ({cause}). {ADVICE}"
            ) from error
        for fault, state in host_state(self.module).items():
            if state != before[fault]:
                raise OwcdError(f"A CUDA graph cannot replay a step that {fault}. {ADVICE}")
        weights = self.module.parameters()
        self._graph = graph
        self._gradients = [(each, each.grad) for each in weights if each.grad is not None]
        return graph
