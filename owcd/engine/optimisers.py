"""The optimisers that PyTorch lacks."""

from typing import Any

import torch
from mmengine.registry import OPTIMIZERS
from torch.optim.adam import adam


@OPTIMIZERS.register_module()
class SGDAndAdam(torch.optim.SGD):
    """SGD, but a group with an ``adam_lr`` takes Adam's steps at that rate, with no decay.

    Schedulers leave that rate alone. ``paramwise_cfg.custom_keys`` gives it to a group.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        groups = self.param_groups
        self.param_groups = [group for group in groups if "adam_lr" not in group]
        try:
            loss = super().step(closure)
        finally:
            self.param_groups = groups
        for group in groups:
            for weight in group["params"] if "adam_lr" in group else ():
                if weight.grad is not None:
                    self._adam_step(weight, weight.grad, group["adam_lr"])
        return loss

    def _adam_step(self, weight: torch.Tensor, gradient: torch.Tensor, rate: float) -> None:
        if not (state := self.state[weight]):
            state["step"] = torch.zeros(())
            state["mean"], state["square"] = torch.zeros_like(weight), torch.zeros_like(weight)
        adam(
            params=[weight],
            grads=[gradient],
            exp_avgs=[state["mean"]],
            exp_avg_sqs=[state["square"]],
            max_exp_avg_sqs=[],
            state_steps=[state["step"]],
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
