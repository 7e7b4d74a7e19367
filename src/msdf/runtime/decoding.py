"""The one decoding loop: encode a turn once, then sample its whole pool against that one copy."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from msdf.config import Decoding
from msdf.runtime.constraints import Constraints
from msdf.runtime.engine import Engine
from msdf.runtime.meanings import Meanings
from msdf.runtime.sampling import draw
from msdf.text.arrays import MATCH_LENGTH, turn_arrays
from msdf.text.layout import Turn
from msdf.text.tokenizer import Tokens


class Sample(NamedTuple):
    """A distinct reply, how many of the pool drew it, and whether it ended before the length limit."""

    tokens: Tokens
    draws: int
    finished: bool


def sample_pool(
    engine: Engine, meanings: Meanings, turn: Turn, decoding: Decoding, longest: int, random: np.random.Generator
) -> list[Sample]:
    """Samples that agree so far share a row of the cache, and finished ones leave it."""
    special = turn.names.tokenizer.special
    padding = (special["[BOS]"],) * MATCH_LENGTH
    constraints = Constraints(turn, decoding.no_repeat)
    memory, cache = engine.start(meanings.after(turn_arrays(turn)))
    replies: list[Tokens] = [()]
    rows = np.zeros(decoding.pool, np.int64)
    # Each sample has numbers of its own, so that a changed fact leaves the samples that don't use it as they were.
    uniform = random.random((decoding.pool, longest))
    finished: Counter[Tokens] = Counter()
    for position in range(longest):
        recent = np.array([[(padding + reply)[: -MATCH_LENGTH - 1 : -1]] for reply in replies], np.int64)
        log_probs, cache = engine.step(memory, cache, recent, position)
        constraints.apply(log_probs, replies)
        tokens = draw(log_probs, rows, uniform[:, position], decoding)
        ended = tokens == special["[EOS]"]
        finished.update(replies[row] for row in rows[ended])
        uniform = uniform[~ended]
        branches, rows = np.unique(rows[~ended] * log_probs.shape[1] + tokens[~ended], return_inverse=True)
        parents, tokens = np.divmod(branches, log_probs.shape[1])
        if not np.array_equal(parents, np.arange(len(replies))):
            cache = [tensor[parents] for tensor in cache]
        replies = [(*replies[parent], token) for parent, token in zip(parents.tolist(), tokens.tolist(), strict=True)]
        if not replies:
            break
    cut_off = Counter(replies[row] for row in rows)
    return [Sample(reply, draws, pool is finished) for pool in (finished, cut_off) for reply, draws in pool.items()]
