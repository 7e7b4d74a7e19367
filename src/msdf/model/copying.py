"""The copy mechanism, Eq. 7–10. Shapes are those of `layers`, with V the vocabulary."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from msdf.config import GeneratorConfig
from msdf.model.layers import HIDDEN
from msdf.text.arrays import MATCH_LENGTH
from msdf.text.cues import CUES

_TINY = 1e-12


class CopySource(NamedTuple):
    """All that may be copied, end to end.

    ids: (M, S). key: (M, S, D). gate: (M, S, 1), each token's share of Eq. 9. cues: (M, T or 1, S, 1 + CUES).
    """

    ids: Tensor
    key: Tensor
    gate: Tensor
    cues: Tensor


class Prediction(NamedTuple):
    """Eq. 10's terms, in fp32. logits: (M, T, V). attention: (M, T, S). p_gen: (M, T, 1). ids: (M, S)."""

    logits: Tensor
    attention: Tensor | None = None
    p_gen: Tensor | None = None
    ids: Tensor | None = None

    def log_probs(self) -> Tensor:
        """Eq. 10 for every token, (M, T, V)."""
        if self.attention is None or self.p_gen is None or self.ids is None:
            return self.logits.log_softmax(-1)
        places = self.ids[:, None].expand_as(self.attention)
        mixed = (self.p_gen * self.logits.softmax(-1)).scatter_add(-1, places, (1 - self.p_gen) * self.attention)
        return (mixed + _TINY).log()

    def log_probs_of(self, targets: Tensor) -> Tensor:
        """Eq. 10 for the targets (M, T) alone, which spares training a pass over the vocabulary."""
        generated = self.logits.log_softmax(-1).gather(-1, targets[..., None])
        if self.attention is None or self.p_gen is None or self.ids is None:
            return generated[..., 0]
        copied = (self.attention * (self.ids[:, None] == targets[..., None])).sum(-1, keepdim=True)
        return (self.p_gen * generated.exp() + (1 - self.p_gen) * copied + _TINY).log()[..., 0]


class Copier(nn.Module):
    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.dim, config.dim, bias=False)
        self.key = nn.Linear(config.dim, config.dim, bias=False)
        # W^mlp of Eq. 9 in its two halves, so that the source's half is applied once and not at every step.
        self.source_gate = nn.Linear(config.dim, 1, bias=False)
        self.state_gate = nn.Linear(config.dim, 1)
        self.cue_weights = nn.Linear(config.dim, CUES + MATCH_LENGTH + 1) if config.cues else None

    def forward(self, states: Tensor, logits: Tensor, recent: Tensor, source: CopySource) -> Prediction:
        """States (M, T, D), with the last tokens (M, T, MATCH_LENGTH) written before each, newest first."""
        scores = ((self.query(states) * states.shape[-1] ** -0.5) @ source.key.transpose(1, 2)).float()
        visible = source.cues[..., 0] > 0
        if self.cue_weights is not None:
            cue_weights, match_weights = self.cue_weights(states).float().split([CUES, MATCH_LENGTH + 1], -1)
            matched = _matched_length(recent, source.ids)
            scores = scores + (source.cues[..., 1:] * cue_weights[:, :, None]).sum(-1)
            scores = scores + match_weights.gather(-1, matched) + matched
        attention = torch.where(visible, scores, HIDDEN).softmax(-1)
        from_source = (attention * source.gate.float().transpose(1, 2)).sum(-1, keepdim=True)
        p_gen = (from_source + self.state_gate(states).float()).sigmoid()
        return Prediction(logits, attention, torch.where(visible.any(-1, keepdim=True), p_gen, 1.0), source.ids)


def _matched_length(recent: Tensor, ids: Tensor) -> Tensor:
    """For each source token, how many of the tokens before it equal the reply's last ones. (M, T, S)."""
    padded = nn.functional.pad(ids, (MATCH_LENGTH, 0), value=-1)
    runs: list[Tensor] = []
    for back in range(1, MATCH_LENGTH + 1):
        equal = padded[:, None, MATCH_LENGTH - back : -back] == recent[:, :, back - 1 : back]
        runs.append(equal & runs[-1] if runs else equal)
    return sum((run.int() for run in runs[1:]), runs[0].int()).long()
