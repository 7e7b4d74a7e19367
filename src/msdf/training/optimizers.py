"""Optimisers and their schedule."""

from typing import Any

import torch
from torch import nn

from msdf.training.recipe import Stage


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
        optimizers.append(torch.optim.Muon(hidden, rate, decay, adjust_lr_fn="match_rms_adamw"))
    return optimizers


def learning_rate(stage: Stage, before: float, after: float) -> float:
    """A linear rise, a plateau and a linear fall, for a step between these two shares of the stage."""
    middle = (before + min(after, 1)) / 2
    rise = middle / stage.warmup if stage.warmup else 1
    fall = (1 - middle) / stage.decay if stage.decay else 1
    return stage.learning_rate * min(1, rise, fall)
