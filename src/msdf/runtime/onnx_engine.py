"""The default engine: int8 graphs on ONNX Runtime, with weights quantised as they load."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import onnxruntime as ort

from msdf.config import SourceName
from msdf.errors import InputError
from msdf.files import parse_json, read_text
from msdf.folder import GRAPHS, ModelFolder, NetworkFiles, encoder_graph
from msdf.int8 import as_floats, as_int8
from msdf.text.arrays import SelectorArrays

ort.disable_telemetry_events()
_SOURCES_KEPT = 6


class Graph:
    def __init__(self, model: bytes, weights: dict[str, np.ndarray], threads: int | None) -> None:
        options = ort.SessionOptions()
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it keeps a plan for every shape that it meets
        options.intra_op_num_threads = threads or 0
        # Each graph has its own threads, which must not spin while another graph runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_external_initializers(list(weights), [*map(ort.OrtValue.ortvalue_from_numpy, weights.values())])
        self._session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.inputs = [node.name for node in self._session.get_inputs()]

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self.inputs, arrays, strict=True)))


def load_graphs(files: NetworkFiles[Any], threads: int | None) -> dict[str, Graph]:
    stored = files.stored()

    @lru_cache(1)  # a matrix and its scales are listed side by side
    def quantised(name: str) -> dict[str, np.ndarray]:
        matrix, scale = as_int8(stored, name)
        return {"int8": np.ascontiguousarray(matrix.T), "scale": scale}

    def tensor(key: str) -> np.ndarray:
        name, _, form = key.partition(":")
        return as_floats(stored, name) if form == "fp32" else quantised(name)[form]

    graphs = {}
    for name, keys in parse_json(read_text(files.path / GRAPHS), files.path / GRAPHS).items():
        path = files.path / f"{name}.onnx"
        try:
            graphs[name] = Graph(path.read_bytes(), {key: tensor(key) for key in keys}, threads)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path}: damaged, or not made for these weights: {error}") from None
    return graphs


class OnnxEngine:
    name = "onnx-int8"

    def __init__(self, folder: ModelFolder, threads: int | None = None) -> None:
        self._graphs = load_graphs(folder.generator, threads)
        if folder.selector:
            self._graphs |= load_graphs(folder.selector, threads)
        self._config = config = folder.generator.config
        if lacking := {"focus", "decoder", *(encoder_graph(config, s) for s in config.sources)} - self._graphs.keys():
            raise InputError(f"{folder.generator.path / GRAPHS}: has no {min(lacking)} graph: use the torch engine")
        self._empty_cache = [np.zeros((1, config.heads, 0, config.dim // config.heads), np.float32)] * (
            2 * config.decoder_layers
        )
        self._read_again = lru_cache(_SOURCES_KEPT)(self._read)

    def start(self, sources: Sequence[Sequence[np.ndarray]]) -> tuple[Any, list[Any]]:
        layers, to_focus, split = [], [], len(self._empty_cache)
        for name, (ids, lines, cues) in zip(self._config.sources, sources, strict=False):
            # The history is new at every turn. Knowledge and persona mostly aren't.
            read = self._read if name == "history" else self._read_again
            reading = read(name, ids.tobytes(), lines.tobytes())
            layers += reading[:split]
            to_focus += [ids, lines, cues, *reading[split:]]
        if self._config.meaning:
            to_focus += sources[-1]
        return layers + self._graphs["focus"](*to_focus), self._empty_cache

    def _read(self, source: SourceName, ids: bytes, lines: bytes) -> list[np.ndarray]:
        arrays = (np.frombuffer(array, np.int64)[None] for array in (ids, lines))
        return self._graphs[encoder_graph(self._config, source)](*arrays, np.array(source == "history"))

    def step(self, memory: Any, cache: list[Any], recent: np.ndarray, position: int) -> tuple[np.ndarray, list[Any]]:
        log_probs, *cache = self._graphs["decoder"](recent, np.array([[position]], np.int64), *memory, *cache)
        return log_probs, cache

    def score(self, rows: SelectorArrays) -> np.ndarray:
        return self._graphs["selector"](*rows)[0]
