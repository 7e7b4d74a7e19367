"""Which tokens a reply may not take next."""

import numpy as np

from msdf.text.layout import Turn
from msdf.text.tokenizer import Tokens


class Constraints:
    def __init__(self, turn: Turn, no_repeat: int) -> None:
        special = turn.names.tokenizer.special
        self._end, self._goal = special["[EOS]"], special["[goal]"]
        self._never = sorted({*special.values()} - {self._end, self._goal, *turn.names.names})
        self._length = no_repeat
        lines = [line.tokens for name, source in turn.sources.items() if name != "history" for line in source]
        self._has_goals = any(tokens[0] == self._goal for tokens in lines)
        self._copied = {run for tokens in lines for run in zip(*(tokens[at:] for at in range(no_repeat)), strict=False)}

    def apply(self, log_probs: np.ndarray, replies: list[Tokens]) -> None:
        """Set to -inf, in place, what may not follow each row's reply so far."""
        log_probs[:, self._never] = -np.inf
        for row, reply in zip(log_probs, replies, strict=True):
            row[self._banned(reply)] = -np.inf

    def _banned(self, reply: Tokens) -> list[int]:
        if not reply:
            return [self._end] if self._has_goals else [self._end, self._goal]
        if reply[0] == self._goal:
            if self._goal not in reply[1:]:
                return [self._end]
            reply = reply[reply.index(self._goal, 1) + 1 :]
        return [self._goal, *self._repeats(reply)] if reply else [self._goal, self._end]

    def _repeats(self, reply: Tokens) -> list[int]:
        """Tokens that would end a run seen before. A run that the sources hold is a copied value, and stays whole."""
        length = self._length
        if not length or len(reply) < length:
            return []
        tail = reply[len(reply) - length + 1 :]
        runs = (reply[at : at + length] for at in range(len(reply) - length + 1) if reply[at : at + length - 1] == tail)
        return [run[-1] for run in runs if run not in self._copied]
