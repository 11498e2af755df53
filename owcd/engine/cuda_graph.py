"""Replay a step's forward and backward passes as one CUDA graph.

A step on small images is a thousand short kernels. Python takes longer to launch them than a GPU
takes to run them, whereas a recorded graph is launched at once.
"""

import pickle
import random
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from owcd.errors import OwcdError
from owcd.structures import Batch

ADVICE = "Set cuda_graph=False."


def host_state(module: nn.Module) -> dict[str, object]:
    """Return what a replay cannot change, under the words for a step that changes it."""
    generators = (random.getstate(), np.random.get_state(), torch.get_rng_state().tolist())
    return {
        "draws random numbers on the host": pickle.dumps(generators),
        "replaces a buffer, where it must write into it": [id(each) for each in module.buffers()],
    }


class GraphedStep:
    """Runs ``compute`` at the first call, records it at the second, and replays it from then on.

    A recording freezes every Python value, such as a ramp's weight, so `forget` it when one moves.

    Args:
        compute: Takes a batch, leaves the gradients in ``module``, and returns scalars.
    """

    def __init__(self, module: nn.Module, compute: Callable[[Batch], dict[str, Tensor]]) -> None:
        self.module, self.compute = module, compute
        self._stream = torch.cuda.Stream()
        self.forget()

    def forget(self) -> None:
        self._warm = False
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        if not self._warm:
            return self._warm_up(batch)
        graph = self._graph or self._record(batch)
        for recorded, part in zip(self._batch, batch, strict=True):
            recorded.copy_(part)
        graph.replay()
        # A copy, since the next replay writes to the same place.
        return dict(zip(self._names, self._values.clone(), strict=True))

    def _warm_up(self, batch: Batch) -> dict[str, Tensor]:
        """Take a plain step, in which libraries may tune, compile and allocate."""
        self.module.zero_grad()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            terms = {name: term.detach() for name, term in self.compute(batch).items()}
        torch.cuda.current_stream().wait_stream(self._stream)
        self._warm = True
        return terms

    def _record(self, batch: Batch) -> torch.cuda.CUDAGraph:
        # Gradients that are absent now are overwritten by each replay, and not added to.
        self.module.zero_grad()
        self._batch = Batch(*(part.clone() for part in batch))
        graph, before = torch.cuda.CUDAGraph(), host_state(self.module)
        try:
            # Threads that load images may go on using CUDA meanwhile.
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                terms = self.compute(self._batch)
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
        self._graph = graph
        return graph
