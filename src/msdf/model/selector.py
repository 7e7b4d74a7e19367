"""The consistency selector of section 3.2.2: does this reply follow this history?"""

import torch
from torch import Tensor, nn

from msdf.config import SelectorConfig
from msdf.model.layers import Stack, as_bias, initialise


class Selector(nn.Module):
    def __init__(self, config: SelectorConfig, vocabulary: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(vocabulary, config.dim)
        self.encoder = Stack(config, config.layers, config.limits.history + config.limits.reply + 2)
        self.classifier = nn.Linear(config.dim, 1)
        initialise(self)

    def forward(self, ids: Tensor, positions: Tensor, groups: Tensor, reach: Tensor, marks: Tensor) -> Tensor:
        """Log-odds (B, candidates) for a batch of `SelectorArrays`."""
        places = torch.arange(ids.shape[1], device=ids.device)
        own_group = (groups[:, None] == groups[..., None]) & (groups > 0)[..., None]
        states, _ = self.encoder(self.embedding(ids), positions, as_bias(own_group | (places < reach[..., None])))
        marked = states.gather(1, marks[..., None].expand(-1, -1, states.shape[-1]))
        return self.classifier(marked)[..., 0].float()
