"""What each network is trained to do with a batch of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
import torch
from torch import Tensor, nn

from msdf.model.matcher import NO_MATCH, SHARPNESS
from msdf.model.networks import tensors
from msdf.runtime.meanings import Meanings
from msdf.text.arrays import recent_tokens, selector_rows, stack, stack_selector_rows, stack_sources
from msdf.text.layout import Layout
from msdf.text.phrases import phrase_tokens
from msdf.text.tokenizer import Tokenizer, Tokens
from msdf.training.batches import Batch
from msdf.training.pairs import Pair
from msdf.training.rows import Row

_TEACHER_SHARE = 0.85
_SPELT_OUT = 0.35


class Task(NamedTuple):
    """A prepared batch: how many predictions it holds, and their summed loss under a network on a device."""

    size: int
    loss: Callable[[nn.Module, torch.device], Tensor]


class Objective(Protocol):
    def __call__(self, batch: Batch, random: np.random.Generator) -> Task: ...


def forced_inputs(
    rows: Sequence[Row], meanings: Meanings, device: torch.device
) -> tuple[tuple[Any, Tensor, Tensor], Tensor]:
    """A generator's arguments for teacher forcing, and the targets (rows, tokens)."""
    start = meanings.tokenizer.special["[BOS]"]
    stacked = [stack_sources(source) for source in zip(*(row.sources for row in rows), strict=True)]
    sources = [tensors(source, device) for source in meanings.after(stacked)]
    recent = [np.concatenate([recent_tokens(reply, start)[:-1] for reply in row.replies()]) for row in rows]
    arrays = stack(recent), stack([row.turns for row in rows], -1), stack([row.targets for row in rows])
    recent_ids, turns, targets = tensors(arrays, device)
    return (sources, recent_ids, turns), targets


@dataclass(frozen=True)
class WriteReply:
    """Cross-entropy of Eq. 10, against the true reply and, in training, against a teacher's whole distribution."""

    meanings: Meanings
    teacher: tuple[nn.Module, Meanings] | None = None

    def __call__(self, batch: Batch, random: np.random.Generator) -> Task:
        rows = batch.rows()

        def loss(network: nn.Module, device: torch.device) -> Tensor:
            inputs, targets = forced_inputs(rows, self.meanings, device)
            prediction = network(*inputs)
            fit = prediction.log_probs_of(targets)
            if self.teacher and network.training:
                teacher, meanings = self.teacher
                with torch.no_grad():
                    taught = teacher(*forced_inputs(rows, meanings, device)[0]).log_probs().exp()
                fit = fit.lerp((taught * prediction.log_probs()).sum(-1), _TEACHER_SHARE)
            return -(fit * (inputs[-1] >= 0)).sum()

        return Task(sum(len(row.targets) for row in rows), loss)


@dataclass(frozen=True)
class TellTrueReply:
    """Cross-entropy of true replies against random ones from other dialogs of the corpus, and from their own."""

    layout: Layout
    causal: bool
    negatives: int
    own_negatives: int
    teacher: nn.Module | None = None

    def __call__(self, batch: Batch, random: np.random.Generator) -> Task:
        rows, labels = [], []
        for number, row in zip(batch.numbers, batch.rows(), strict=True):
            history = row.sources[0]
            candidates, truth = [], []
            replies = [self.layout.without_goal(reply.tolist()) for reply in row.replies()]
            for cues, true in zip(history.cues, replies, strict=True):
                seen = int((cues[history.lines, 0] > 0).sum())
                others = [self._random_reply(batch, number, random) for _ in range(self.negatives)]
                others += [replies[turn] for turn in random.integers(len(replies), size=self.own_negatives)]
                for tokens in (true, *(other for other in others if other != true)):
                    candidates.append((seen, tokens))
                    truth.append(int(tokens == true))
            rows += selector_rows(history.ids.tolist(), candidates, self.layout.tokenizer.special, self.causal)
            labels += [np.array(truth)] if self.causal else [np.array([label]) for label in truth]
        targets = stack(labels, -1)

        def loss(network: nn.Module, device: torch.device) -> Tensor:
            *inputs, wanted = tensors([*stack_selector_rows(rows), targets], device)
            if self.teacher and network.training:
                with torch.no_grad():
                    taught = wanted.float().lerp(self.teacher(*inputs).sigmoid(), _TEACHER_SHARE)
                wanted = torch.where(wanted >= 0, taught, -1)
            return _binary_loss(network(*inputs), wanted)

        return Task(int((targets >= 0).sum()), loss)

    def _random_reply(self, batch: Batch, own: int, random: np.random.Generator) -> Tokens:
        rows = len(batch.corpus)
        row = cast(Row, batch.corpus[(own + int(random.integers(1, max(rows, 2)))) % rows])
        replies = row.replies()
        reply = self.layout.without_goal(replies[random.integers(len(replies))].tolist())
        # A placeholder reads as this dialog's name, so the reply is hard to tell. Spelt out, it is a stranger's name.
        if "knowledge" in self.layout.sources and random.random() < _SPELT_OUT:
            names = self.layout.topic_names(row.sources[1].ids.tolist())
            return tuple(part for token in reply for part in names.get(token, (token,)))[: self.layout.limits.reply]
        return reply


@dataclass(frozen=True)
class MatchQuestions:
    """A question picks its own target among the batch's, and with that taken away picks none."""

    tokenizer: Tokenizer
    longest: int

    def __call__(self, batch: Batch, random: np.random.Generator) -> Task:
        pairs: list[Pair] = sorted(batch.rows(), key=lambda pair: pair.target is None)
        matched = [pair for pair in pairs if pair.target is not None]
        questions = [phrase_tokens(self.tokenizer, pair.question, self.longest) for pair in pairs]
        targets = [phrase_tokens(self.tokenizer, pair.target or "", self.longest) for pair in matched or pairs[:1]]
        arrays = [
            *(stack([np.array(ids) for ids, _ in texts], -1) for texts in (questions, targets)),
            np.array([-1 if pair.asks is None else int(pair.asks) for pair in pairs]),
            stack([_name_labels(pair, spans) for pair, (_, spans) in zip(pairs, questions, strict=True)], -1),
            np.array([[one is other or one.key in other.fits for other in matched] for one in matched], bool),
        ]

        def loss(network: nn.Module, device: torch.device) -> Tensor:
            question_ids, target_ids, asks, names, suits = tensors(arrays, device)
            vectors, asking, naming, _ = network(question_ids)
            total = _binary_loss(asking, asks) + _binary_loss(naming, names) / 2
            if not matched:
                return total
            cosines = (vectors[: len(matched), None] * network(target_ids)[0]).sum(-1)  # in fp32
            logits = SHARPNESS * (cosines - NO_MATCH)
            wrong = nn.functional.softplus(logits.masked_fill(suits, -SHARPNESS).logsumexp(-1))
            return total + (nn.functional.softplus(wrong - logits.diagonal()) + wrong / 2).sum()

        return Task(len(pairs), loss)


def _name_labels(pair: Pair, spans: Sequence[tuple[int, int]]) -> np.ndarray:
    start = pair.question.find(pair.name or "")
    end = start + len(pair.name or "")
    return np.array([-1 if pair.name is None or start < 0 else int(a < end and b > start) for a, b in spans])


def _binary_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Summed over the labels that aren't -1."""
    losses = nn.functional.binary_cross_entropy_with_logits(logits, labels.float(), reduction="none")
    return (losses * (labels >= 0)).sum()
