"""The paper's baselines, which read the history alone. BERT-GPT is the generator itself, with one source and no copy.

Each has the generator's `remember`, `begin` and `decode`, so it trains and decodes in the same loops.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from msdf.config import GeneratorConfig
from msdf.model.copying import Prediction
from msdf.model.generator import ReplyModel, per_token
from msdf.model.layers import Dropout, KeyValue, Stack, as_bias, attend, initialise


def _visible(lines: Tensor, cues: Tensor, turns: Tensor) -> Tensor:
    """Which history tokens each reply token may see, (B, T, S)."""
    rows = torch.arange(len(lines), device=lines.device)[:, None]
    return (per_token(lines, cues)[..., 0] > 0)[rows, turns]


class _Prefix(NamedTuple):
    cache: list[KeyValue]
    visible: Tensor


class DialoGPT(ReplyModel):
    """One causal stack, in which the reply continues the history."""

    def __init__(self, config: GeneratorConfig, vocabulary: int) -> None:
        super().__init__(config, vocabulary)
        self.decoder = Stack(config, config.decoder_layers, config.limits.history + config.limits.reply)
        initialise(self)

    def remember(self, sources: Sequence[Sequence[Tensor]], turns: Tensor) -> _Prefix:
        ids, lines, cues = sources[0]
        places = torch.arange(ids.shape[1], device=ids.device)[None]
        _, cache = self.decoder(self.embedding(ids), places, as_bias(places[:, None] <= places[..., None]))
        return _Prefix(cache, _visible(lines, cues, turns))

    def begin(self, memory: _Prefix) -> list[Tensor]:
        return [tensor for pair in memory.cache for tensor in pair]

    def decode(
        self, recent: Tensor, positions: Tensor, bias: Tensor | None, memory: _Prefix, past: list[Tensor]
    ) -> tuple[Prediction, list[Tensor]]:
        if bias is not None:
            bias = torch.cat([as_bias(memory.visible), bias], -1)
        embedded = self.embedding(recent[..., 0])
        pairs = list(zip(past[::2], past[1::2], strict=True))
        states, cache = self.decoder(embedded, positions + memory.visible.sum(-1), bias, past=pairs)
        return Prediction(self.head(states).float()), [tensor for pair in cache for tensor in pair]


class _Summary(NamedTuple):
    """states: (B, S, D), to attend over. visible: (B, T, S). last: (B, T, D), the history's state at each turn."""

    states: Tensor
    visible: Tensor
    last: Tensor


class _Recurrent(ReplyModel):
    """A GRU decoder that is fed the history's last state at every step."""

    def __init__(self, config: GeneratorConfig, vocabulary: int) -> None:
        super().__init__(config, vocabulary)
        self.dropout = Dropout(config.dropout)
        self.encoder = nn.GRU(config.dim, config.dim, config.layers, batch_first=True)
        self.decoder = nn.GRU(2 * config.dim, config.dim, config.decoder_layers, batch_first=True)
        self.readout = nn.Linear(3 * config.dim, config.dim)
        self.norm = nn.LayerNorm(config.dim)
        initialise(self)

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(self.embedding(ids) * self.config.dim**0.5)

    def read(self, states: Tensor, memory: _Summary) -> Tensor:
        """What the readout takes from the history besides its last state."""
        raise NotImplementedError

    def begin(self, memory: _Summary) -> list[Tensor]:
        return [memory.last.new_zeros(len(memory.last), self.config.decoder_layers, self.config.dim)]

    def decode(
        self, recent: Tensor, positions: Tensor, bias: Tensor | None, memory: _Summary, past: list[Tensor]
    ) -> tuple[Prediction, list[Tensor]]:
        last = memory.last.expand(len(recent), -1, -1)
        inputs = torch.cat([self.embed(recent[..., 0]), last], -1)
        if bias is None:
            states, hidden = _run(self.decoder, inputs, past[0].transpose(0, 1).contiguous())
            past = [hidden.transpose(0, 1)]
        else:
            states = _run_pieces(self.decoder, inputs, positions == 0)
        mixed = self.readout(self.dropout(torch.cat([states, last, self.read(states, memory)], -1)))
        return Prediction(self.head(self.norm(mixed.tanh())).float()), past

    @staticmethod
    def summarise(states: Tensor, visible: Tensor) -> _Summary:
        rows = torch.arange(len(states), device=states.device)[:, None]
        return _Summary(states, visible, states[rows, (visible.sum(-1) - 1).clamp(min=0)])


class Seq2Seq(_Recurrent):
    """A GRU over the history's tokens, and a GRU decoder that attends to them."""

    def remember(self, sources: Sequence[Sequence[Tensor]], turns: Tensor) -> _Summary:
        ids, lines, cues = sources[0]
        return self.summarise(_run(self.encoder, self.embed(ids))[0], _visible(lines, cues, turns))

    def read(self, states: Tensor, memory: _Summary) -> Tensor:
        source = memory.states[:, None]
        return attend(states[:, None], source, source, as_bias(memory.visible))


class HRED(_Recurrent):
    """A GRU over each message's tokens, a second over the messages, and a decoder with no attention."""

    def __init__(self, config: GeneratorConfig, vocabulary: int) -> None:
        super().__init__(config, vocabulary)
        self.context = nn.GRU(config.dim, config.dim, batch_first=True)

    def remember(self, sources: Sequence[Sequence[Tensor]], turns: Tensor) -> _Summary:
        ids, lines, cues = sources[0]
        words = _run_pieces(self.encoder, self.embed(ids), lines != nn.functional.pad(lines, (1, 0), value=-2)[:, :-1])
        numbers = torch.arange(cues.shape[2], device=ids.device)[:, None]
        ends = ((lines[:, None] >= 0) & (lines[:, None] <= numbers)).sum(-1) - 1
        rows = torch.arange(len(ids), device=ids.device)[:, None]
        return self.summarise(_run(self.context, words[rows, ends])[0], (cues[..., 0] > 0)[rows, turns])

    def read(self, states: Tensor, memory: _Summary) -> Tensor:
        return states * memory.last


def _run(gru: nn.GRU, inputs: Tensor, hidden: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """In fp32, since rounding errors add up along a recurrence."""
    with torch.autocast(next(gru.parameters()).device.type, enabled=False):
        return gru(inputs, hidden)


def _run_pieces(gru: nn.GRU, inputs: Tensor, starts: Tensor) -> Tensor:
    """Run over rows (B, T, D) whose pieces each begin, with a fresh state, where `starts` (B, T) is true."""
    flat = starts.flatten()
    piece = flat.cumsum(0) - 1
    place = torch.arange(len(flat), device=flat.device) - flat.nonzero()[piece, 0]
    lengths = torch.bincount(piece).cpu()
    pieces = inputs.new_zeros(len(lengths), int(lengths.max()), inputs.shape[-1])
    pieces[piece, place] = inputs.flatten(0, 1)
    packed = pack_padded_sequence(pieces, lengths, batch_first=True, enforce_sorted=False)
    states, _ = pad_packed_sequence(_run(gru, packed)[0], batch_first=True)  # type: ignore[arg-type]
    return states[piece, place].unflatten(0, starts.shape)


BASELINES: dict[str, type[ReplyModel]] = {"seq2seq": Seq2Seq, "hred": HRED, "dialogpt": DialoGPT}
