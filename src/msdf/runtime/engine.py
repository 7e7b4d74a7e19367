"""What the decoding loop needs from whatever runs the networks."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np

from msdf.errors import InputError, needs_extra
from msdf.folder import GRAPHS, ModelFolder
from msdf.runtime.onnx_engine import OnnxEngine
from msdf.text.arrays import SelectorArrays

EngineName = Literal["onnx", "torch"]


class Engine(Protocol):
    name: str

    def start(self, sources: Sequence[Sequence[np.ndarray]]) -> tuple[Any, list[Any]]:
        """Encode one turn's sources, batched as one row. Returns the memory and a one-row cache."""

    def step(self, memory: Any, cache: list[Any], recent: np.ndarray, position: int) -> tuple[np.ndarray, list[Any]]:
        """Log-probabilities (rows, vocabulary) after `recent` (rows, 1, MATCH_LENGTH), and the longer cache."""

    def score(self, rows: SelectorArrays) -> np.ndarray:
        """The selector's log-odds (rows, candidates)."""


def open_engine(folder: ModelFolder, name: EngineName | None = None, threads: int | None = None) -> Engine:
    """ONNX Runtime by default, and PyTorch for a model that has no graphs."""
    has_graphs = (folder.generator.path / GRAPHS).exists()
    if name not in ("onnx", "torch", None):
        raise InputError(f"engine: expected onnx or torch, not {name}")
    if name == "onnx" and not has_graphs:
        raise InputError(f"{folder.path} has no ONNX graphs: use the torch engine")
    if name != "torch" and has_graphs:
        return OnnxEngine(folder, threads)
    with needs_extra("train", "The torch engine"):
        from msdf.runtime.torch_engine import TorchEngine
    return TorchEngine(folder, threads)
