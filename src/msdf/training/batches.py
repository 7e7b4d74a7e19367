"""The order of training: a seeded function of the position, so that a run resumes exactly and in flat memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from msdf.training.cache import RowCache
from msdf.training.pairs import Pairs

# Rows are sorted and shuffled this many at a time.
_WINDOW_ROWS = 50_000
_LENGTH_BUCKET = 48


class Batch(NamedTuple):
    """Rows of like length from one corpus."""

    corpus: RowCache | Pairs
    numbers: np.ndarray

    def rows(self) -> list[Any]:
        return [self.corpus[number] for number in self.numbers]


class Position(NamedTuple):
    window: int = 0
    batch: int = 0


@dataclass(frozen=True)
class Batches:
    """`corpora` pairs each with how many times an epoch passes over it."""

    corpora: Sequence[tuple[RowCache | Pairs, float]]
    tokens: int
    size: int | None
    seed: int

    @property
    def windows(self) -> int:
        """Windows in an epoch. Each takes every nth row of every corpus."""
        return math.ceil(sum(len(corpus) * repeat for corpus, repeat in self.corpora) / _WINDOW_ROWS)

    def follow(self, start: Position) -> Iterator[tuple[Batch, Position, float]]:
        """Without end: each batch from `start` on, the position after it, and the epochs done by then."""
        for window in count(start.window):
            batches = self.window(window)
            for index in range(start.batch if window == start.window else 0, len(batches)):
                yield batches[index], Position(window, index + 1), (window + (index + 1) / len(batches)) / self.windows

    def window(self, window: int) -> list[Batch]:
        random = np.random.default_rng([self.seed, window])
        passes: list[tuple[float, Batch]] = []
        for corpus, repeat in self.corpora:
            numbers = np.arange(window % self.windows, len(corpus), self.windows)
            for done in range(math.ceil(repeat)):
                share = min(1, repeat - done)
                drawn = random.permutation(numbers)[: math.ceil(len(numbers) * share)]
                # One pass over a corpus ends before its next begins.
                passes += [((done + random.random() * share) / repeat, batch) for batch in self._split(corpus, drawn)]
        return [batch for _, batch in sorted(passes, key=lambda entry: entry[0])]

    def _split(self, corpus: RowCache | Pairs, numbers: np.ndarray) -> Iterator[Batch]:
        lengths = corpus.lengths(numbers)
        coarse = lengths // _LENGTH_BUCKET
        order = np.lexsort((lengths[:, -1] // 8, coarse[:, 0], coarse[:, 1:-1].sum(1)))
        start, widest = 0, np.zeros(lengths.shape[1], np.int64)
        for end, length in enumerate(lengths[order]):
            widest = np.maximum(widest, length)
            rows = end + 1 - start
            if rows > 1 and (rows > self.size if self.size else rows * widest.sum() > self.tokens):
                yield Batch(corpus, numbers[order[start:end]])
                start, widest = end, length
        if len(numbers):
            yield Batch(corpus, numbers[order[start:]])
