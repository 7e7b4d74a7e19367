"""Optimisers and their schedule."""

from typing import Any

import torch
from torch import Tensor, nn

from msdf.training.precision import has_bf16
from msdf.training.recipe import Stage

_MOMENTUM = 0.95
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """PyTorch's Muon with AdamW's step size, but in fp32 on hardware that lacks bf16, where PyTorch's crawls."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                if not (state := self.state[weight]):
                    state["momentum_buffer"] = torch.zeros_like(weight)
                mean = state["momentum_buffer"].lerp_(weight.grad, 1 - _MOMENTUM)
                direction = _orthogonal(weight.grad.lerp(mean, _MOMENTUM))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(direction, alpha=group["lr"] * 0.2 * max(weight.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix.bfloat16() if has_bf16(matrix.device) else matrix
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def make_optimizers(network: nn.Module, stage: Stage) -> list[torch.optim.Optimizer]:
    """AdamW, and under `muon` Muon for the matrices inside the layers."""
    hidden, tables, vectors = [], [], []
    for name, weight in network.named_parameters():
        if weight.ndim < 2:
            vectors.append(weight)
        elif (
            stage.optimizer == "muon"
            and min(weight.shape) > 16
            and not any(x in name for x in ("embedding", "positions"))
        ):
            hidden.append(weight)
        else:
            tables.append(weight)
    groups: list[dict[str, Any]] = [{"params": tables}, {"params": vectors, "weight_decay": 0.0}]
    rate, decay = stage.learning_rate, stage.weight_decay
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(groups, rate, stage.betas, stage.epsilon, decay, fused=True)
    ]
    if hidden:
        optimizers.append(Muon(hidden, {"lr": rate, "weight_decay": decay}))
    return optimizers


def learning_rate(stage: Stage, before: float, after: float) -> float:
    """A linear rise, a plateau and a linear fall, for a step between these two shares of the stage."""
    middle = (before + min(after, 1)) / 2
    rise = middle / stage.warmup if stage.warmup else 1
    fall = (1 - middle) / stage.decay if stage.decay else 1
    return stage.learning_rate * min(1, rise, fall)
