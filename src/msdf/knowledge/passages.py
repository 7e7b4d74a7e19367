"""Find the sentence, or the stored question, that is closest to a question."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from msdf.dialog import Fact
from msdf.text.cues import pairs
from msdf.text.wording import content, fold


def _terms(text: str) -> set[str]:
    """Characters and their pairs, or whole Latin words."""
    parts = content(fold(text))
    return {term for part in parts for term in ([part] if part.isascii() else (*part, *pairs(part)))}


class Passages:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self._facts = facts
        self._postings: dict[str, list[int]] = defaultdict(list)
        for number, fact in enumerate(facts):
            for term in _terms(fact.predicate or fact.value):
                self._postings[term].append(number)

    def search(self, question: str, count: int) -> list[tuple[float, Fact]]:
        """The best matches, each with the share of the question that it covers. Rare terms weigh more."""
        terms = sorted(_terms(question))
        covered: Counter[int] = Counter()
        for term in terms:
            covered.update(dict.fromkeys(self._postings.get(term, ()), self._weight(term)))
        total = sum(map(self._weight, terms))
        found = []
        for number, weight in covered.most_common(8 * count):
            fact, share = self._facts[number], weight / total
            if fact.predicate:  # a stored question must be covered too
                share = 2 * weight / (total + sum(map(self._weight, sorted(_terms(fact.predicate)))))
            found.append((share, fact))
        return sorted(found, key=lambda match: -match[0])[:count]

    def _weight(self, term: str) -> float:
        # A term that no passage has may be a name that is missing, so it counts as one of the rarest.
        weight = math.log(1 + len(self._facts) / len(self._postings.get(term, "?")))
        return weight if len(term) == 1 or term in self._postings else weight / 3
