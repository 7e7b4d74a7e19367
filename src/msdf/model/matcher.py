"""The question matcher: what a short text means, whether it asks for a fact, and where it names a thing."""

import torch
from torch import Tensor, nn

from msdf.config import MatcherConfig
from msdf.model.layers import Stack, as_bias, initialise

# Cosines are multiplied by the first before a softmax. A match should be above the second, and all else below.
SHARPNESS, NO_MATCH = 20.0, 0.5


class Matcher(nn.Module):
    def __init__(self, config: MatcherConfig, vocabulary: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(vocabulary, config.dim)
        self.encoder = Stack(config, config.layers, config.longest)
        self.asking = nn.Linear(config.dim, 1)
        self.naming = nn.Linear(config.dim, 1)
        self.prototypes = nn.Parameter(torch.zeros(config.prototypes, config.dim), requires_grad=False)
        initialise(self)
        # Training sees few words. The first layers stay as they are, and keep what they know of the rest.
        if config.frozen_layers:
            self.embedding.requires_grad_(False)
            self.encoder.requires_grad_(False)
            self.encoder.blocks[config.frozen_layers :].requires_grad_(True)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Ids (B, T), -1 at padding, to unit vectors (B, D), log-odds of asking (B,) and of naming (B, T), and the
        mean state (B, D) after the frozen layers, which no training changes.
        """
        present, places = ids >= 0, torch.arange(ids.shape[1], device=ids.device)[None]
        layers = list(self.encoder.layers(self.embedding(ids.clamp(min=0)), places, as_bias(present[:, None])))
        states, frozen = self.encoder.closed(layers[-1][0]), layers[: self.config.frozen_layers or 1][-1][0]
        mean, meaning = (
            (x.float() * present[..., None]).sum(1) / present.sum(1, keepdim=True) for x in (states, frozen)
        )
        vectors = _unit(mean)
        if not self.training:  # two wordings of a known meaning are both drawn toward it, and so toward each other
            pull = (SHARPNESS * (vectors @ self.prototypes.T - NO_MATCH)).exp()
            vectors = _unit(vectors + pull / (1 + pull.sum(-1, keepdim=True)) @ self.prototypes)
        return vectors, self.asking(mean)[..., 0].float(), self.naming(states)[..., 0].float(), meaning


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors * vectors).sum(-1, keepdim=True).rsqrt()
