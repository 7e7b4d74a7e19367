"""Networks with their tokenizers: built from a config, read from a model folder, or grown from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from msdf.config import GeneratorConfig, MatcherConfig, NetworkConfig, SelectorConfig
from msdf.errors import InputError
from msdf.folder import WEIGHTS, NetworkFiles
from msdf.model.baselines import BASELINES
from msdf.model.generator import Generator
from msdf.model.matcher import Matcher
from msdf.model.selector import Selector
from msdf.text.layout import Layout
from msdf.text.tokenizer import Tokenizer


def tensors(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    return [torch.from_numpy(array).to(device) for array in arrays]


@dataclass(frozen=True)
class Network:
    module: Any
    tokenizer: Tokenizer

    @classmethod
    def new(cls, config: NetworkConfig, tokenizer: Tokenizer) -> Self:
        kind: Any = {SelectorConfig: Selector, MatcherConfig: Matcher}.get(type(config))
        if isinstance(config, GeneratorConfig):
            kind = BASELINES.get(config.architecture, Generator)
        return cls(kind(config, tokenizer.size), tokenizer)

    @classmethod
    def load(cls, files: NetworkFiles[Any]) -> Self:
        network = cls.new(files.config, files.tokenizer)
        weights = {name: torch.from_numpy(array) for name, array in files.weights().items()}
        if misfit := network.take(weights):
            raise InputError(f"{files.path / WEIGHTS}: {misfit[0]} is missing or doesn't fit config.json")
        network.module.eval()
        return network

    @property
    def config(self) -> Any:
        return self.module.config

    def layout(self) -> Layout:
        return Layout(self.tokenizer, self.config.limits, self.config.sources)

    def weights(self) -> dict[str, Tensor]:
        """Tied weights appear once."""
        return {name: weight.detach() for name, weight in self.module.named_parameters()}

    def take(self, weights: Mapping[str, Tensor]) -> list[str]:
        """Copy in each weight of the same name and shape, and return the names of those left as they were."""
        left = []
        for name, weight in self.weights().items():
            if name in weights and weights[name].shape == weight.shape:
                weight.copy_(weights[name])
            else:
                left.append(name)
        return left

    def grown(self, config: GeneratorConfig) -> Network:
        """This generator with other sources. A new encoder starts as a copy of the history's, and W^P as [W; 0]."""
        old, weights = self.config, self.weights()
        for source, name in config.encoders.items():
            parent = self.module.encoder(source if source in old.encoders else "history")
            weights |= {f"encoders.{name}_encoder.{key}": weight for key, weight in parent.state_dict().items()}
        for name in [name for name in weights if name.endswith("fusion.out.weight")]:
            columns = dict(zip(old.sources, weights[name].chunk(len(old.sources), 1), strict=True))
            zeros = torch.zeros_like(columns["history"])
            weights[name] = torch.cat([columns.get(source, zeros) for source in config.sources], 1)
        network = Network.new(config, self.tokenizer)
        if misfit := [name for name in network.take(weights) if not name.startswith(("copier.", "meaning."))]:
            raise InputError(f"generator: these settings change the size of {misfit[0]}, which comes from start")
        return network
