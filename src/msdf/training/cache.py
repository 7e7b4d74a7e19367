"""Rows tokenised once into a memory-mapped file, so that a corpus of any size needs the same memory."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from msdf.files import replacing
from msdf.text.arrays import SourceArrays
from msdf.text.cues import CUES
from msdf.training.rows import Row

# An index entry: where the row starts, its turns and target tokens, then each source's tokens and lines.
_START, _TURNS, _TARGETS, _SOURCES = 0, 1, 2, 3


class RowCache:
    def __init__(self, folder: Path, sources: int) -> None:
        self._index = _mapped(folder / "index.bin", np.int64).reshape(-1, _SOURCES + 2 * sources)
        self._values = _mapped(folder / "values.bin", np.int32)

    @staticmethod
    def write(folder: Path, rows: Iterable[Row]) -> None:
        with replacing(folder) as draft:
            draft.mkdir()
            with (draft / "index.bin").open("wb") as index, (draft / "values.bin").open("wb") as values:
                start = 0
                for row in rows:
                    sizes = [size for source in row.sources for size in (len(source.ids), source.cues.shape[1])]
                    index.write(np.array([start, row.turns[-1] + 1, len(row.targets), *sizes], np.int64).tobytes())
                    parts = [row.targets, row.turns, *(part.ravel() for source in row.sources for part in source)]
                    start += values.write(np.concatenate(parts, dtype=np.int32).tobytes()) // 4

    def __len__(self) -> int:
        return len(self._index)

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        """Tokens in each source and in the targets, (rows, sources + 1)."""
        entries = self._index[rows]
        return np.column_stack([entries[:, _SOURCES::2], entries[:, _TARGETS]])

    def __getitem__(self, row: int) -> Row:
        at, turns, targets, *sizes = self._index[row].tolist()

        def take(count: int) -> np.ndarray:
            nonlocal at
            at += count
            return self._values[at - count : at]

        target_ids, target_turns = take(targets), take(targets)
        sources = [
            SourceArrays(take(tokens), take(tokens), take(turns * lines * (1 + CUES)).reshape(turns, lines, 1 + CUES))
            for tokens, lines in zip(sizes[::2], sizes[1::2], strict=True)
        ]
        return Row(sources, target_ids, target_turns)


def _mapped(path: Path, dtype: type) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.zeros(0, dtype)
