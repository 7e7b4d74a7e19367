"""Find the sentence, or the stored question, that is closest to a question."""

from collections.abc import Sequence

import numpy as np

from msdf.dialog import Fact
from msdf.knowledge.index import TextIndex
from msdf.knowledge.matching import Matcher
from msdf.text.wording import content, fold_all

# Up to this many passages, all are compared by meaning. Past it, only those that share the most characters.
_ALL_BY_MEANING, _SHORTLIST = 3000, 12
_SHARED_WORDS, _INDEXED = 0.3, 300
# A passage must stand out from the next few: among many alike, one comes close by chance.
_RIVALS, _RIVALS_WEIGHT, _USUAL_RIVAL = 4, 0.5, 0.3
_USUAL_COUNT, _PER_RIVAL = 30, 0.04
# A question is further from the note that answers it than from another wording of itself.
_STATEMENT = 0.1


class Passages:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self._facts = facts
        self._texts = fold_all([fact.predicate or fact.value for fact in facts])
        self._index = TextIndex(fold_all([f"{fact.predicate}，{fact.value[:_INDEXED]}" for fact in facts]))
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
        rivals = [*np.sort(scores)[-2 : -2 - _RIVALS : -1], *[_USUAL_RIVAL] * _RIVALS][:_RIVALS]
        crowding = _PER_RIVAL * np.log(np.clip(len(self._facts), _USUAL_COUNT, _ALL_BY_MEANING) / _USUAL_COUNT)
        best = self._facts[numbers[scores.argmax()]]
        standing_out = scores.max() - _RIVALS_WEIGHT * (np.mean(rivals) - _USUAL_RIVAL) - crowding
        return float(standing_out + _STATEMENT * (not best.predicate)), best
