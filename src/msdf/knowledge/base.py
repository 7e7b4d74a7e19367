"""Facts, indexed once for every turn that uses them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msdf.dialog import Fact
from msdf.errors import InputError
from msdf.knowledge.names import Names
from msdf.knowledge.passages import Passages
from msdf.knowledge.reading import SUFFIXES, read_facts
from msdf.text.wording import fold, without_gloss

KnowledgeItem = str | Path | Sequence[str]
_LONGEST_VALUE = 20
_OTHER_DOCUMENTS = (".xls", ".ods", ".et", ".numbers", ".pdf", ".doc", ".docx")


class Knowledge:
    """Files, `[subject, predicate, value]` triples and sentences. A string that ends like a file name is a file."""

    def __init__(self, items: str | Path | Iterable[KnowledgeItem] = ()) -> None:
        items = [items] if isinstance(items, str | Path) else items
        self.facts = list(dict.fromkeys(fact for item in items for fact in _facts_of(item)))
        self.rows: dict[str, list[Fact]] = defaultdict(list)
        for fact in self.facts:
            self.rows[fact.subject].append(fact)
        self.rows = dict(self.rows)
        self.loose = self.rows.pop("", [])
        """Sentences, and questions with their answers."""

    @cached_property
    def names(self) -> Names:
        return Names(self.rows)

    @cached_property
    def passages(self) -> Passages:
        return Passages(self.loose)

    @cached_property
    def columns(self) -> set[str]:
        predicates = {fact.predicate for fact in self.facts if fact.subject}
        return {without_gloss(fold(predicate)) for predicate in predicates}

    def holding(self, phrase: str) -> list[Fact]:
        """The facts whose value is the longest stretch of the phrase that is any value."""
        for length in range(min(len(phrase), _LONGEST_VALUE), 1, -1):
            for start in range(len(phrase) - length + 1):
                if facts := self._by_value.get(phrase[start : start + length]):
                    return facts
        return []

    @cached_property
    def _by_value(self) -> dict[str, list[Fact]]:
        facts = defaultdict(list)
        for fact in self.facts:
            # A bare number in a question is more likely a condition than a cell.
            if fact.subject and len(fact.value) <= _LONGEST_VALUE and not fact.value[0].isdigit():
                facts[fact.value.lower()].append(fact)
        return dict(facts)

    def summary(self) -> str:
        answers = sum(bool(fact.predicate) for fact in self.loose)
        counts = {
            f"facts about {len(self.rows):,} things": len(self.facts) - len(self.loose),
            "questions with answers": answers,
            "sentences": len(self.loose) - answers,
        }
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _facts_of(item: KnowledgeItem) -> list[Fact]:
    if isinstance(item, Fact):
        return [item] if item.value else []
    if isinstance(item, Path) or (isinstance(item, str) and item.lower().endswith(SUFFIXES + _OTHER_DOCUMENTS)):
        return read_facts(Path(item).expanduser())
    try:
        return _facts_of(Fact.parse(item))
    except ValueError as error:
        raise InputError(f"knowledge: {error}, not {item!r}") from None
