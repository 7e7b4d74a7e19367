"""The transformer parts that the encoders, the decoder and the selector share.

Shapes: B rows, T query tokens, S source tokens, D model width, H heads of size K.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from msdf.config import NetworkConfig

# Finite even in fp16, so that a row with nothing to see gives no NaN.
HIDDEN = -30_000.0
KeyValue = tuple[Tensor, Tensor]
Rotation = tuple[Tensor, Tensor] | None


def as_bias(allowed: Tensor) -> Tensor:
    """(B, T, S) booleans as an attention bias (B, 1, T, S)."""
    return in_compute_type(torch.where(allowed, 0.0, HIDDEN).unsqueeze(1))


def in_compute_type(tensor: Tensor) -> Tensor:
    """Cast once what every layer would otherwise cast again."""
    device = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else tensor


def split_heads(states: Tensor, heads: int) -> Tensor:
    """(B, T, D) to (B, H, T, K)."""
    return states.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """Query (B, H, T, K) over key and value (B, H, S, K), as (B, T, D)."""
    if query.is_cuda:
        mixed = F.scaled_dot_product_attention(query, key, value, bias)
    else:
        # On a CPU, bf16 matrix products train about three times as fast as the fused kernel.
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
        mixed = (scores if bias is None else scores.add_(bias)).softmax(-1) @ value
    return mixed.transpose(1, 2).flatten(2)


class Dropout(nn.Dropout):
    """Draws eight decisions from each random number, which on a CPU is three times as fast."""

    def forward(self, states: Tensor) -> Tensor:
        if states.is_cuda or not (self.training and self.p):
            return super().forward(states)
        words = torch.empty(-(-states.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        dropped = int(self.p * 256 + 0.5)
        kept = words.view(torch.uint8)[: states.numel()].view(states.shape) >= dropped
        return states * kept.to(states.dtype).mul_(256 / (256 - dropped))


class SelfAttention(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv = nn.Linear(config.dim, 3 * config.dim)
        self.out = nn.Linear(config.dim, config.dim)

    def forward(
        self, states: Tensor, bias: Tensor | None, rotation: Rotation, past: KeyValue | None
    ) -> tuple[Tensor, KeyValue]:
        """States (B, T, D), and the keys and values (B, H, earlier, K) of `past` with this call's added."""
        query_key, value = split_heads(self.qkv(states), 3 * self.heads).split([2 * self.heads, self.heads], 1)
        if rotation is not None:
            cos, sin = rotation
            query_key = query_key * cos + torch.cat(query_key.chunk(2, -1)[::-1], -1) * sin
        query, key = query_key.chunk(2, 1)
        if past is not None:
            key, value = torch.cat([past[0], key], 2), torch.cat([past[1], value], 2)
        return self.out(attend(query, key, value, bias)), (key, value)


class SourceView(NamedTuple):
    """What one decoder layer sees of one source. M is B, or 1 where the whole pool shares one copy.

    key, value: (M, H, S, K). bias: (M, H or 1, T or 1, S). present: (M, T or 1, 1), 0 for a missing source.
    """

    key: Tensor
    value: Tensor
    bias: Tensor
    present: Tensor


class Fusion(nn.Module):
    """Eq. 4 and 5: one Q, K and V for all sources, one softmax for each, then W^P over their concatenation."""

    def __init__(self, config: NetworkConfig, sources: int) -> None:
        super().__init__()
        self.heads = config.heads
        self.query = nn.Linear(config.dim, config.dim)
        self.key_value = nn.Linear(config.dim, 2 * config.dim)
        self.out = nn.Linear(sources * config.dim, config.dim)

    def project(self, encoded: Tensor) -> KeyValue:
        """A source (B, S, D) as this layer's keys and values."""
        key, value = split_heads(self.key_value(encoded), 2 * self.heads).chunk(2, 1)
        return key, value

    def forward(self, states: Tensor, views: Sequence[SourceView]) -> Tensor:
        # A pool that shares its sources attends as so many queries of one row.
        query = split_heads(self.query(states).reshape(views[0].key.shape[0], -1, states.shape[-1]), self.heads)
        read = [attend(query, view.key, view.value, view.bias) * view.present for view in views]
        return self.out(torch.cat(read, -1)).reshape(states.shape)


class Block(nn.Module):
    """Eq. 1–3. With no sources it is an encoder layer."""

    def __init__(self, config: NetworkConfig, sources: int = 0) -> None:
        super().__init__()
        self.pre_norm = config.norm == "pre"
        self.dropout = Dropout(config.dropout)
        self.attention = SelfAttention(config)
        self.attention_norm = nn.LayerNorm(config.dim, config.norm_eps)
        if sources:
            self.fusion = Fusion(config, sources)
            self.fusion_norm = nn.LayerNorm(config.dim, config.norm_eps)
        width = config.ffn_ratio * config.dim
        self.ffn = nn.Sequential(nn.Linear(config.dim, width), nn.GELU(config.gelu), nn.Linear(width, config.dim))
        self.ffn_norm = nn.LayerNorm(config.dim, config.norm_eps)

    def forward(
        self,
        states: Tensor,
        bias: Tensor | None,
        rotation: Rotation,
        views: Sequence[SourceView],
        past: KeyValue | None,
    ) -> tuple[Tensor, KeyValue]:
        attended, cache = self.attention(self.attention_norm(states) if self.pre_norm else states, bias, rotation, past)
        states = states + self.dropout(attended)
        if not self.pre_norm:
            states = self.attention_norm(states)
        if views:
            # Always pre-norm: a fusion that starts at zero then leaves pretrained layers exactly as they were.
            states = states + self.dropout(self.fusion(self.fusion_norm(states), views))
        states = states + self.dropout(self.ffn(self.ffn_norm(states) if self.pre_norm else states))
        return (states if self.pre_norm else self.ffn_norm(states)), cache


class Stack(nn.Module):
    """Positions, layers and the one outer norm: after the layers as in GPT-2, or before them as in BERT."""

    def __init__(self, config: NetworkConfig, layers: int, length: int, sources: int = 0) -> None:
        super().__init__()
        self.config = config
        if config.positions == "learned":
            self.positions = nn.Embedding(length, config.dim)
        self.dropout = Dropout(config.dropout)
        self.blocks = nn.ModuleList(Block(config, sources) for _ in range(layers))
        self.norm = nn.LayerNorm(config.dim, config.norm_eps)

    def forward(
        self,
        embedded: Tensor,
        positions: Tensor,
        bias: Tensor | None,
        views: Sequence[Sequence[SourceView]] | None = None,
        past: Sequence[KeyValue] | None = None,
    ) -> tuple[Tensor, list[KeyValue]]:
        """Embedded tokens (B, T, D) at positions (B or 1, T) to states (B, T, D) and each layer's cache."""
        states, caches = zip(*self.layers(embedded, positions, bias, views, past), strict=True)
        return self.closed(states[-1]), list(caches)

    def layers(
        self,
        embedded: Tensor,
        positions: Tensor,
        bias: Tensor | None,
        views: Sequence[Sequence[SourceView]] | None = None,
        past: Sequence[KeyValue] | None = None,
    ) -> Iterator[tuple[Tensor, KeyValue]]:
        """Each layer's states and cache in turn."""
        rotation = None
        if self.config.positions == "learned":
            embedded = embedded + self.positions(positions.clamp(max=self.positions.num_embeddings - 1))
        else:
            rotation = self._rotation(positions)
        states = self.dropout(embedded if self.config.norm == "pre" else self.norm(embedded))
        for index, block in enumerate(self.blocks):
            states, cache = block(states, bias, rotation, views[index] if views else (), past[index] if past else None)
            yield states, cache

    def closed(self, states: Tensor) -> Tensor:
        return self.norm(states) if self.config.norm == "pre" else states

    def _rotation(self, positions: Tensor) -> Rotation:
        half = self.config.dim // self.config.heads // 2
        frequencies = 1000.0 ** (-torch.arange(half, device=positions.device) / half)
        angles = positions[:, None, :, None] * frequencies
        cos, sin = angles.cos(), angles.sin()
        return in_compute_type(torch.cat([cos, cos], -1)), in_compute_type(torch.cat([-sin, sin], -1))


def initialise(network: nn.Module) -> None:
    """Small weights, and residual branches that start at zero."""
    for name, module in network.named_modules():
        if isinstance(module, nn.Linear):
            closes_branch = name.endswith((".out", "ffn.2", "meaning.3"))
            nn.init.normal_(module.weight, std=0.0 if closes_branch else 0.5 * module.in_features**-0.5)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=0.6 * module.embedding_dim**-0.5)
