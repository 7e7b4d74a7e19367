"""Find the sentence, or the stored question, that is closest to a question."""

from collections.abc import Sequence

import numpy as np

from msdf.dialog import Fact
from msdf.knowledge.index import TextIndex
from msdf.knowledge.matching import Matcher
from msdf.text.wording import content, fold_all

# Up to this many passages, all are compared by meaning. Past it, only those that share the most characters.
_ALL_BY_MEANING, _SHORTLIST = 3000, 12
_SHARED_WORDS = 0.3


class Passages:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self._facts = facts
        self._texts = fold_all([fact.predicate or fact.value for fact in facts])
        self._index = TextIndex(self._texts)
        self._vectors: dict[Matcher, np.ndarray] = {}

    def by_words(self, question: str, count: int) -> list[Fact]:
        return [self._facts[number] for number in self._index.near(content(question), count)]

    def closest(self, question: str, matcher: Matcher) -> tuple[float, Fact] | None:
        """With its score: the cosine, and a little for the share of the question's characters that it has."""
        if 0 < len(self._facts) <= _ALL_BY_MEANING:
            if matcher not in self._vectors:
                self._vectors[matcher] = matcher.vectors(self._texts)
            shares, numbers = self._index.near(content(question), len(self._facts)), [*range(len(self._facts))]
            scores = self._vectors[matcher] @ matcher.read(question).vector
        elif shares := self._index.near(content(question), _SHORTLIST):
            numbers = list(shares)
            scores = matcher.closeness(question, [self._texts[number] for number in numbers])
        else:
            return None
        scores = scores + _SHARED_WORDS * np.array([shares.get(number, 0) for number in numbers])
        return float(scores.max()), self._facts[numbers[scores.argmax()]]
