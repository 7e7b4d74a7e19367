"""Lines of tokens as the arrays that the networks take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from msdf.text.cues import CUES
from msdf.text.layout import Line, Turn
from msdf.text.tokenizer import Tokens

# Cues are stored as whole hundredths.
CUE_SCALE = 100
# How many of the reply's last tokens the copy attention compares with what precedes each source token.
MATCH_LENGTH = 4
# CPU kernels are compiled for each shape, so batches are padded to few lengths.
_ROUND_TO = 16


class SourceArrays(NamedTuple):
    """One source for one or more turns of a dialog.

    ids, lines: (tokens,). `lines` numbers the line that each token is in, and is -1 at padding.
    cues: (turns, lines, 1 + CUES). The first channel is 0 where a turn may not see a line.
    """

    ids: np.ndarray
    lines: np.ndarray
    cues: np.ndarray


def source_arrays(turns: Sequence[Sequence[Line]], ordered: bool) -> SourceArrays:
    """Hold each distinct line once. In an `ordered` source the same tokens at another place are another line."""
    numbers: dict[tuple[int, Tokens], int] = {}
    seen = [
        (turn, numbers.setdefault((place * ordered, line.tokens), len(numbers)), line.cue)
        for turn, lines in enumerate(turns)
        for place, line in enumerate(lines)
    ]
    cues = np.zeros((len(turns), len(numbers), 1 + CUES), np.int32)
    if seen:
        turn, number, cue = zip(*seen, strict=True)
        cues[turn, number, 0] = CUE_SCALE
        cues[turn, number, 1:] = np.rint(np.array(cue) * CUE_SCALE)
    ids = np.array([token for _, tokens in numbers for token in tokens], np.int32)
    lengths = [len(tokens) for _, tokens in numbers]
    return SourceArrays(ids, np.repeat(np.arange(len(numbers), dtype=np.int32), lengths), cues)


def stack(arrays: Sequence[np.ndarray], fill: int = 0) -> np.ndarray:
    """Pad arrays of one rank to a common shape, at least 1 long each way, and stack them as int64."""
    shape = np.max([array.shape for array in arrays], axis=0).clip(min=1)
    if len(arrays) > 1 and shape[0] > _ROUND_TO:
        shape[0] += -shape[0] % _ROUND_TO
    batch = np.full((len(arrays), *shape), fill, np.int64)
    for row, array in zip(batch, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return batch


def stack_sources(sources: Sequence[SourceArrays]) -> SourceArrays:
    """Add a batch dimension. A missing source becomes one token of padding."""
    ids, lines, cues = zip(*sources, strict=True)
    return SourceArrays(stack(ids), stack(lines, -1), stack(cues))


def turn_arrays(turn: Turn) -> list[SourceArrays]:
    """One turn's sources as a batch of one row."""
    return [stack_sources([source_arrays([lines], ordered=True)]) for lines in turn.sources.values()]


def recent_tokens(reply: np.ndarray, start: int) -> np.ndarray:
    """The last tokens, newest first, at each of a reply's n + 1 places. (..., n) to (..., n + 1, MATCH_LENGTH)."""
    padded = np.concatenate([np.full((*reply.shape[:-1], MATCH_LENGTH), start), reply], -1)
    return padded[..., np.arange(reply.shape[-1] + 1)[:, None] + np.arange(MATCH_LENGTH - 1, -1, -1)]


class SelectorArrays(NamedTuple):
    """One row for the selector. All but `marks` are (tokens,).

    A token sees its own `group` unless that is 0, and the first `reach` tokens of the row.
    `marks` (candidates,) says where each candidate's `[CLS]` is.
    """

    ids: np.ndarray
    positions: np.ndarray
    groups: np.ndarray
    reach: np.ndarray
    marks: np.ndarray


def selector_rows(
    history: Sequence[int], candidates: Sequence[tuple[int, Tokens]], special: dict[str, int], causal: bool
) -> list[SelectorArrays]:
    """Lay out candidates, each given as (how much of the history it follows, its tokens).

    Under causal masks they all share one row and one copy of the history. Otherwise each has a row of its own.
    """
    cls, speaker, end = special["[CLS]"], special["[speaker2]"], special["[SEP]"]
    if not causal:
        rows = [np.array([cls, *history[1:seen], speaker, *tokens, end]) for seen, tokens in candidates]
        return [
            SelectorArrays(ids, np.arange(len(ids)), np.zeros_like(ids), np.full_like(ids, len(ids)), np.array([0]))
            for ids in rows
        ]
    ids, positions = list(history), list(range(len(history)))
    groups, reach, marks = [0] * len(history), list(range(1, len(history) + 1)), []
    for group, (seen, tokens) in enumerate(candidates, 1):
        body = [speaker, *tokens, cls]
        ids += body
        positions += range(seen, seen + len(body))
        groups += [group] * len(body)
        reach += [seen] * len(body)
        marks.append(len(ids) - 1)
    return [SelectorArrays(*map(np.array, (ids, positions, groups, reach, marks)))]


def stack_selector_rows(rows: Sequence[SelectorArrays]) -> SelectorArrays:
    ids, positions, groups, reach, marks = zip(*rows, strict=True)
    return SelectorArrays(stack(ids), stack(positions), stack(groups), stack(reach, 1), stack(marks))
