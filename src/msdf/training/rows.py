"""Training rows: as many turns of a dialog as can share one encoding of their sources."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from msdf.dialog import Dialog, Message
from msdf.text.arrays import SourceArrays, source_arrays
from msdf.text.layout import Layout, Turn
from msdf.text.tokenizer import Tokens


@dataclass(frozen=True)
class Row:
    """Sources in the layout's order, and the replies end to end: `targets` and their `turns`, both (tokens,)."""

    sources: list[SourceArrays]
    targets: np.ndarray
    turns: np.ndarray

    def replies(self) -> list[np.ndarray]:
        return np.split(self.targets, np.flatnonzero(np.diff(self.turns)) + 1)


def pack(
    dialog: Dialog, layout: Layout, causal: bool, keep: Callable[[Dialog, Message], bool] | None = None
) -> Iterator[Row]:
    """Lay out each bot turn as serving would. Under causal masks, turns whose histories nest share a row."""
    group: list[tuple[Turn, Tokens]] = []
    for before, message in dialog.bot_turns(dialog.context):
        if not message.content or (keep and not keep(before, message)):
            continue
        turn = layout(before)
        if group and not (causal and _continues(group[-1][0], turn)):
            yield _row(group, causal)
            group = []
        group.append((turn, layout.target(message, turn.names)))
    if group:
        yield _row(group, causal)


def _continues(earlier: Turn, later: Turn) -> bool:
    old, new = earlier.sources["history"], later.sources["history"]
    return len(new) > len(old) and all(a.tokens == b.tokens for a, b in zip(old, new, strict=False))


def _row(group: list[tuple[Turn, Tokens]], causal: bool) -> Row:
    turns, targets = zip(*group, strict=True)
    sources = [
        source_arrays([turn.sources[name] for turn in turns], ordered=name == "history" or not causal)
        for name in turns[0].sources
    ]
    numbers = np.repeat(np.arange(len(targets)), [len(target) for target in targets])
    return Row(sources, np.concatenate(targets), numbers)
