"""The PyTorch engine: fp32, on a GPU where there is one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from msdf.folder import ModelFolder
from msdf.model.networks import Network, tensors
from msdf.text.arrays import SelectorArrays


class TorchEngine:
    name = "torch-fp32"

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        if threads:
            torch.set_num_threads(threads)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._generator = Network.load(folder.generator).module.to(self._device)
        if folder.selector:
            self._selector = Network.load(folder.selector).module.to(self._device)

    @torch.inference_mode()
    def start(self, sources: Sequence[Sequence[np.ndarray]]) -> tuple[Any, list[Any]]:
        turns = torch.zeros(1, 1, dtype=torch.int64, device=self._device)
        memory = self._generator.remember([tensors(source, self._device) for source in sources], turns)
        return memory, self._generator.begin(memory)

    @torch.inference_mode()
    def step(self, memory: Any, cache: list[Any], recent: np.ndarray, position: int) -> tuple[np.ndarray, list[Any]]:
        inputs = tensors([recent, np.array([[position]], np.int64)], self._device)
        prediction, cache = self._generator.decode(*inputs, None, memory, cache)
        return prediction.log_probs().flatten(0, 1).cpu().numpy(), cache

    @torch.inference_mode()
    def score(self, rows: SelectorArrays) -> np.ndarray:
        return self._selector(*tensors(rows, self._device)).cpu().numpy()
