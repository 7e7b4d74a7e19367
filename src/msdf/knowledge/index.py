"""Which of many texts share a text's characters and their pairs, which stand in for words in Chinese."""

from collections.abc import Sequence

import numpy as np

# Past this many postings a search stops, having read the rarest terms first.
_MOST_POSTINGS = 30_000
_SHIFT, _LOW = np.uint64(32), np.uint64(2**32 - 1)


def _terms(texts: Sequence[str]) -> np.ndarray:
    """Each distinct term of each text as `term << 32 | text's number`, sorted."""
    points = np.frombuffer("\0".join(texts).encode("utf-32-le", "replace"), np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.uint32), [len(text) + 1 for text in texts])[: len(points)]
    paired = (points[:-1] > 0) & (points[1:] > 0)
    pairs = (points[:-1] * np.uint32(2654435761) + points[1:]) | np.uint32(1 << 31)
    keys = np.concatenate([points[points > 0], pairs[paired]], dtype=np.uint64)
    keys <<= _SHIFT
    keys |= np.concatenate([owners[points > 0], owners[:-1][paired]])
    keys.sort()
    return keys[np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]]


class TextIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        self._keys, self._count = _terms(texts), len(texts)

    def near(self, parts: Sequence[str], count: int) -> dict[int, float]:
        """The nearest texts' numbers, each with the share of the parts that it covers. Rare terms weigh more."""
        terms = _terms(["\0".join(parts)])
        starts, ends = self._keys.searchsorted(terms), self._keys.searchsorted(terms | _LOW, "right")
        sizes = ends - starts
        # A character that no text has may be part of a missing name, so it counts as one of the rarest.
        weights = np.log1p(self._count / sizes.clip(min=1)) / np.where(
            (sizes == 0) & (terms >> np.uint64(63) > 0), 3, 1
        )
        order = np.argsort(sizes, kind="stable")
        order = order[sizes[order].cumsum() - sizes[order] < _MOST_POSTINGS]
        postings = [self._keys[starts[at] : min(ends[at], starts[at] + _MOST_POSTINGS)] & _LOW for at in order]
        if not sum(map(len, postings)):
            return {}
        numbers, places = np.unique(np.concatenate(postings), return_inverse=True)
        shares = np.bincount(places, np.repeat(weights[order], [*map(len, postings)])) / weights[order].sum()
        best = np.argsort(-shares, kind="stable")[:count]
        return dict(zip(numbers[best].tolist(), shares[best].tolist(), strict=True))
