"""The question matcher at run time: texts as vectors, on ONNX Runtime."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from threading import Lock
from typing import NamedTuple

import numpy as np

from msdf.config import MatcherConfig
from msdf.folder import ModelFolder, NetworkFiles
from msdf.runtime.onnx_engine import Graph, load_graphs
from msdf.text.phrases import phrase_tokens

_BATCH = 64


class Reading(NamedTuple):
    """What a text means, whether it asks for a fact, and the stretches of it that name things.

    `meaning` is for the generator. It is empty under a graph that doesn't give it.
    """

    vector: np.ndarray
    asks: bool
    names: tuple[str, ...]
    meaning: np.ndarray


class Matcher:
    """Takes folded text. It loads on first use, so a bot with nothing to match doesn't wait for it."""

    def __init__(
        self, files: NetworkFiles[MatcherConfig] | None = None, threads: int | None = None, remembered: int = 4096
    ) -> None:
        """None stands for the starter's."""
        self._given, self._threads, self._remembered = files, threads, remembered
        self._readings: dict[str, Reading] = {}
        self._loaded: Graph | None = None
        self._loading = Lock()

    @cached_property
    def files(self) -> NetworkFiles[MatcherConfig]:
        files = self._given or ModelFolder.open().matcher
        assert files is not None
        return files

    @property
    def _graph(self) -> Graph:
        with self._loading:
            self._loaded = self._loaded or load_graphs(self.files, self._threads)["matcher"]
        return self._loaded

    def read(self, text: str) -> Reading:
        return self._read_all([text])[0]

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors (texts, D)."""
        return np.array([reading.vector for reading in self._read_all(texts)])

    def meanings(self, texts: Sequence[str]) -> np.ndarray:
        """Mean states after the frozen layers, (texts, D)."""
        return np.array([reading.meaning for reading in self._read_all(texts)])

    def closeness(self, text: str, others: Sequence[str]) -> np.ndarray:
        """The cosine of the text with each of the others. Training puts a match above 0.5."""
        vectors = self.vectors([text, *others])
        return vectors[1:] @ vectors[0]

    def _read_all(self, texts: Sequence[str]) -> list[Reading]:
        known = self._readings
        found = {text: known[text] for text in texts if text in known}
        # Only texts of one length share a batch. With no padding, a reading doesn't depend on the others.
        by_length = defaultdict(list)
        for text in dict.fromkeys(text for text in texts if text not in found):
            ids, spans = phrase_tokens(self.files.tokenizer, text, self.files.config.longest)
            by_length[len(ids)].append((text, ids, spans))
        for alike in by_length.values():
            for batch in (alike[at : at + _BATCH] for at in range(0, len(alike), _BATCH)):
                outputs = self._graph(np.array([ids for _, ids, _ in batch], np.int64))
                for (text, _, spans), vector, asking, naming, *meaning in zip(batch, *outputs, strict=True):
                    found[text] = Reading(
                        vector.copy(), bool(asking > 0), _names(text, spans, naming), np.array(meaning).ravel()
                    )
        if len(known) + len(found) > self._remembered:
            known = self._readings = {}  # a new one, since other threads may be reading the old
        if len(found) <= self._remembered:
            known.update(found)
        return [found[text] for text in texts]


def _names(text: str, spans: Sequence[tuple[int, int]], naming: np.ndarray) -> tuple[str, ...]:
    tagged = groupby(zip(spans[1:-1], naming[1:-1] > 0, strict=True), lambda token: token[1])
    runs = [[span for span, _ in run] for is_name, run in tagged if is_name]
    return tuple(filter(None, (text[run[0][0] : run[-1][1]].removesuffix("的").strip("《》“”\"'") for run in runs)))
