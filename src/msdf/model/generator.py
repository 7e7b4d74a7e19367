"""The response generator, Eq. 1–10. Shapes are those of `layers`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from msdf.config import GeneratorConfig, SourceName
from msdf.model.copying import Copier, CopySource, Prediction
from msdf.model.layers import Block, SourceView, Stack, as_bias, in_compute_type, initialise
from msdf.text.arrays import CUE_SCALE, MATCH_LENGTH
from msdf.text.cues import CUES

# Head n of each decoder layer leans this far toward the lines that have cue n.
_CUE_STRENGTH = 3.0


def per_token(lines: Tensor, cues: Tensor) -> Tensor:
    """Cues by line (B, turns, lines, C) as cues by token (B, turns, S, C), zero at padding."""
    rows = torch.arange(lines.shape[0], device=lines.device)[:, None]
    return cues.transpose(1, 2)[rows, lines.clamp(min=0)].transpose(1, 2) * (lines >= 0)[:, None, :, None] / CUE_SCALE


class ReplyModel(nn.Module):
    """What the training and decoding loops need of a model that writes replies."""

    def __init__(self, config: GeneratorConfig, vocabulary: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(vocabulary, config.dim)
        self.head = nn.Linear(config.dim, vocabulary)
        self.head.weight = self.embedding.weight

    def remember(self, sources: Sequence[Sequence[Tensor]], turns: Tensor) -> Any:
        """Encode batched `SourceArrays`, in the order of `config.sources`, for reply tokens of `turns` (B, T).

        What `Meanings` adds comes last.
        """
        raise NotImplementedError

    def begin(self, memory: Any) -> list[Tensor]:
        """The cache before a reply's first token. Every tensor in it has rows first."""
        raise NotImplementedError

    def decode(
        self, recent: Tensor, positions: Tensor, bias: Tensor | None, memory: Any, past: list[Tensor]
    ) -> tuple[Prediction, list[Tensor]]:
        """Predict what follows `recent` (B, T, MATCH_LENGTH), the last tokens at each place, and extend the cache.

        `bias` masks the reply's own tokens. It is None in a single step, where a pool shares one row of memory.
        """
        raise NotImplementedError

    def forward(self, sources: Sequence[Sequence[Tensor]], recent: Tensor, turns: Tensor) -> Prediction:
        """Teacher forcing over rows that hold several replies end to end. `turns` (B, T) is -1 at padding."""
        places = torch.arange(turns.shape[1], device=turns.device)[None]
        same_reply = turns[:, None] == turns[..., None]
        positions = (places - same_reply.int().argmax(-1)) * (turns >= 0)
        bias = as_bias(same_reply & (places[:, None] <= places[..., None]))
        memory = self.remember(sources, turns.clamp(min=0))
        return self.decode(recent, positions, bias, memory, self.begin(memory))[0]


class Reading(NamedTuple):
    """What a source's tokens alone decide: each decoder layer's key and value in turn, then the copy key and gate."""

    layers: list[Tensor]
    copy: list[Tensor]


class Focus(NamedTuple):
    """What a turn makes of the sources: each one's `bias` and `present` of `SourceView`, and what may be copied.

    meaning: (M, T or 1, D), which is added to each token of the reply.
    """

    views: list[tuple[Tensor, Tensor]]
    copyable: CopySource | None
    meaning: Tensor | None


class Memory(NamedTuple):
    """All that the decoder needs: each source's `Reading.layers`, and the turn's focus."""

    sources: list[list[Tensor]]
    focus: Focus


def _meaning_reader(config: GeneratorConfig) -> nn.Module:
    width = config.ffn_ratio * config.dim
    norm = nn.LayerNorm(config.meaning)
    return nn.Sequential(norm, nn.Linear(config.meaning, width), nn.GELU(), nn.Linear(width, config.dim))


class Generator(ReplyModel):
    def __init__(self, config: GeneratorConfig, vocabulary: int) -> None:
        super().__init__(config, vocabulary)
        limits = config.limits
        longest = max(limits.history, limits.knowledge, limits.persona)
        names = dict.fromkeys(config.encoders.values())
        self.encoders = nn.ModuleDict({f"{name}_encoder": Stack(config, config.layers, longest) for name in names})
        self.decoder = Stack(config, config.decoder_layers, limits.reply, sources=len(config.sources))
        self.copier = Copier(config) if config.copy_from else None
        self.meaning = _meaning_reader(config) if config.meaning else None
        initialise(self)

    def encoder(self, source: SourceName) -> nn.Module:
        return self.encoders[f"{self.config.encoders[source]}_encoder"]

    def encode(self, source: SourceName, ids: Tensor, lines: Tensor, in_order: Tensor) -> Tensor:
        """Token ids and their line numbers, both (B, S), to states (B, S, D).

        Under causal masks a token sees those before it if `in_order` is true, and else its own line. That is a tensor,
        so that sources which share an encoder share its exported graph.
        """
        places = torch.arange(ids.shape[1], device=ids.device)[None]
        if self.config.masks == "full":
            positions, bias = places, as_bias((lines >= 0)[:, None])
        else:
            together = (lines[:, None] == lines[..., None]) | in_order
            positions = places - together.int().argmax(-1)
            bias = as_bias(together & ((places[:, None] <= places[..., None]) | ~in_order))
        return in_compute_type(self.encoder(source)(self.embedding(ids), positions, bias)[0])

    def read(self, source: SourceName, ids: Tensor, lines: Tensor, in_order: Tensor) -> Reading:
        states = self.encode(source, ids, lines, in_order)
        layers = [part for block in self.decoder.blocks for part in cast(Block, block).fusion.project(states)]
        return Reading(layers, [self.copier.key(states), self.copier.source_gate(states)] if self.copier else [])

    def focus(self, sources: Sequence[Sequence[Tensor]], turns: Tensor) -> Focus:
        """Each source is its `SourceArrays`, then its `Reading.copy`."""
        rows = torch.arange(turns.shape[0], device=turns.device)[:, None]
        meaning = self.meaning(sources[-1][0])[rows, turns] if self.meaning else None
        views, copyable = [], []
        for name, (ids, lines, line_cues, *copy) in zip(self.config.sources, sources, strict=False):
            cues = per_token(lines, line_cues)
            bias = self._source_bias(cues).transpose(1, 2)[rows, turns].transpose(1, 2)
            views.append((bias, in_compute_type(cues[..., 0].amax(-1, keepdim=True))[rows, turns]))
            if name in self.config.copy_from:
                copyable.append((ids, *copy, cues))
        if not copyable:
            return Focus(views, None, meaning)
        # History last: a match that ran on from its [BOS] into another source would differ in a packed row.
        ids, key, gate, cues = (
            torch.cat(parts, axis)
            for parts, axis in zip(zip(*reversed(copyable), strict=True), (1, 1, 1, 2), strict=True)
        )
        return Focus(views, CopySource(ids, key, gate, cues[rows, turns]), meaning)

    def remember(self, sources: Sequence[Sequence[Tensor]], turns: Tensor) -> Memory:
        readings = [
            self.read(name, ids, lines, ids.new_full((), name == "history", dtype=torch.bool))
            for name, (ids, lines, _) in zip(self.config.sources, sources, strict=False)
        ]
        with_copy = [[*source, *reading.copy] for source, reading in zip(sources, readings, strict=False)]
        focus = self.focus([*with_copy, *sources[len(readings) :]], turns)
        return Memory([reading.layers for reading in readings], focus)

    def _source_bias(self, cues: Tensor) -> Tensor:
        """Cues by token as each turn's attention bias, (B, H or 1, turns, S)."""
        bias = as_bias(cues[..., 0] > 0)
        if not self.config.cues:
            return bias
        leans = torch.eye(self.config.heads, CUES, device=cues.device) * _CUE_STRENGTH
        return bias + in_compute_type((cues[:, None, ..., 1:] * leans[:, None, None]).sum(-1))

    def begin(self, memory: Memory) -> list[Tensor]:
        return [part[:, :, :0].detach() for part in memory.sources[0]]

    def decode(
        self, recent: Tensor, positions: Tensor, bias: Tensor | None, memory: Memory, past: list[Tensor]
    ) -> tuple[Prediction, list[Tensor]]:
        pairs = list(zip(past[::2], past[1::2], strict=True)) if bias is None else None
        sources = list(zip(memory.sources, memory.focus.views, strict=True))
        views = [
            [SourceView(parts[at], parts[at + 1], *view) for parts, view in sources] for at in range(0, len(past), 2)
        ]
        embedded = self.embedding(recent[..., 0])
        if memory.focus.meaning is not None:
            embedded = embedded + memory.focus.meaning
        states, layers = self.decoder(embedded, positions, bias, views, pairs)
        cache = [tensor for pair in layers for tensor in pair]
        rows = memory.sources[0][0].shape[0]
        states, recent = states.reshape(rows, -1, states.shape[-1]), recent.reshape(rows, -1, MATCH_LENGTH)
        logits = self.head(states).float()
        if self.copier is None or memory.focus.copyable is None:
            return Prediction(logits), cache
        return self.copier(states, logits, recent, memory.focus.copyable), cache
