"""The competition's metrics. Each pair gives a row of counts, so that resampling is only a sum."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

Words = Sequence[str]
SUMMED = ("f1", "bleu1", "bleu2")


def pair_counts(predictions: Sequence[Words], references: Sequence[Words]) -> np.ndarray:
    """(pairs, 3, 3): for characters, words and word pairs, the clipped overlap and each side's count."""
    counts = np.zeros((len(predictions), 3, 3), np.int64)
    for row, pair in zip(counts, zip(predictions, references, strict=True), strict=True):
        for order in range(3):
            said, wanted = (Counter(_grams(words, order) if order else "".join(words)) for words in pair)
            row[order] = (said & wanted).total(), said.total(), wanted.total()
    return counts


def from_counts(totals: np.ndarray) -> dict[str, np.ndarray]:
    """F1 in percent, and BLEU with its brevity penalty and no smoothing, from summed counts (..., 3, 3)."""
    overlap, said, wanted = np.moveaxis(totals, -1, 0)
    precision = overlap / np.maximum(said, 1)
    brevity = np.exp(np.minimum(0, 1 - wanted[..., 1] / np.maximum(said[..., 1], 1)))
    return {
        "f1": 200 * overlap[..., 0] / np.maximum(said[..., 0] + wanted[..., 0], 1),
        "bleu1": brevity * precision[..., 1],
        "bleu2": brevity * np.sqrt(precision[..., 1] * precision[..., 2]),
    }


def distinct(texts: Sequence[Words], order: int) -> float:
    grams = [gram for words in texts for gram in _grams(words, order)]
    return len(set(grams)) / max(len(grams), 1)


def score(predictions: Sequence[Words], references: Sequence[Words]) -> dict[str, float]:
    figures = {name: float(value) for name, value in from_counts(pair_counts(predictions, references).sum(0)).items()}
    return figures | {f"distinct{order}": distinct(predictions, order) for order in (1, 2)}


def _grams(words: Words, order: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[at:] for at in range(order)), strict=False))
