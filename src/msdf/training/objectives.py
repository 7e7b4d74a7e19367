"""What each network is trained to do with a batch of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from msdf.model.networks import tensors
from msdf.text.arrays import recent_tokens, selector_rows, stack, stack_selector_rows, stack_sources
from msdf.text.layout import Layout
from msdf.text.tokenizer import Tokens
from msdf.training.batches import Batch
from msdf.training.rows import Row


class Task(NamedTuple):
    """A prepared batch: how many predictions it holds, and their summed loss under a network on a device."""

    size: int
    loss: Callable[[nn.Module, torch.device], Tensor]


class Objective(Protocol):
    def __call__(self, batch: Batch, random: np.random.Generator) -> Task: ...


def teacher_forced(network: nn.Module, rows: Sequence[Row], start: int, device: torch.device) -> Tensor:
    """The log-probability of every target token, (rows, tokens), and 0 at padding."""
    sources = [tensors(stack_sources(source), device) for source in zip(*(row.sources for row in rows), strict=True)]
    recent = [np.concatenate([recent_tokens(reply, start)[:-1] for reply in row.replies()]) for row in rows]
    arrays = stack(recent), stack([row.turns for row in rows], -1), stack([row.targets for row in rows])
    recent_ids, turns, targets = tensors(arrays, device)
    return network(sources, recent_ids, turns).log_probs_of(targets) * (turns >= 0)


@dataclass(frozen=True)
class WriteReply:
    """Cross-entropy of Eq. 10."""

    layout: Layout

    def __call__(self, batch: Batch, random: np.random.Generator) -> Task:
        rows, start = batch.rows(), self.layout.tokenizer.special["[BOS]"]
        count = sum(len(row.targets) for row in rows)
        return Task(count, lambda network, device: -teacher_forced(network, rows, start, device).sum())


@dataclass(frozen=True)
class TellTrueReply:
    """Cross-entropy of true replies against random ones from other dialogs of the same corpus."""

    layout: Layout
    causal: bool
    negatives: int

    def __call__(self, batch: Batch, random: np.random.Generator) -> Task:
        rows, labels = [], []
        for number, row in zip(batch.numbers, batch.rows(), strict=True):
            history = row.sources[0]
            candidates, truth = [], []
            for cues, reply in zip(history.cues, row.replies(), strict=True):
                seen, true = int((cues[history.lines, 0] > 0).sum()), self.layout.without_goal(reply.tolist())
                others = (self._random_reply(batch, number, random) for _ in range(self.negatives))
                for tokens in (true, *(other for other in others if other != true)):
                    candidates.append((seen, tokens))
                    truth.append(int(tokens == true))
            rows += selector_rows(history.ids.tolist(), candidates, self.layout.tokenizer.special, self.causal)
            labels += [np.array(truth)] if self.causal else [np.array([label]) for label in truth]
        targets = stack(labels, -1)

        def loss(network: nn.Module, device: torch.device) -> Tensor:
            *inputs, wanted = tensors([*stack_selector_rows(rows), targets], device)
            losses = nn.functional.binary_cross_entropy_with_logits(network(*inputs), wanted.float(), reduction="none")
            return (losses * (wanted >= 0)).sum()

        return Task(int((targets >= 0).sum()), loss)

    def _random_reply(self, batch: Batch, own: int, random: np.random.Generator) -> Tokens:
        rows = len(batch.corpus)
        replies = batch.corpus[(own + int(random.integers(1, max(rows, 2)))) % rows].replies()
        return self.layout.without_goal(replies[random.integers(len(replies))].tolist())
