"""What the last message means, by the matcher's pretrained layers, as one more source for the generator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from msdf.text.arrays import SourceArrays
from msdf.text.tokenizer import Tokenizer
from msdf.text.wording import fold


@dataclass(frozen=True)
class Meanings:
    """`read` turns folded texts into vectors. It is None for a generator that takes none."""

    tokenizer: Tokenizer
    read: Callable[[Sequence[str]], np.ndarray] | None = None

    def after(self, sources: Sequence[SourceArrays]) -> list[Sequence[np.ndarray]]:
        """Batched sources, then one more whose only array holds the vectors (rows, turns, width)."""
        if not self.read:
            return [*sources]
        ids, lines, cues = sources[0]
        last = cues[..., 1].argmax(-1)
        # Names are placeholders by now, and are left out.
        is_text = ids < self.tokenizer.text_size
        tokens = (ids[row, is_text[row] & (lines[row] == line)] for (row, _), line in np.ndenumerate(last))
        vectors = self.read([fold(self.tokenizer.decode(message.tolist())) for message in tokens])
        return [*sources, [vectors.reshape(*last.shape, -1)]]
