"""Facts, indexed once for every turn that uses them."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msdf.dialog import Fact
from msdf.errors import InputError
from msdf.knowledge.catalogue import Catalogue
from msdf.knowledge.matching import Matcher
from msdf.knowledge.names import Names
from msdf.knowledge.passages import Passages
from msdf.knowledge.reading import SUFFIXES, read_facts
from msdf.knowledge.tables import Excluded, names_rows_too
from msdf.text.phrases import column_phrase
from msdf.text.wording import fold_all, without_gloss

KnowledgeItem = str | Path | Sequence[str]
_OTHER_DOCUMENTS = (".xls", ".ods", ".et", ".numbers", ".pdf", ".doc", ".docx")
# With more kinds of fact than this, a file is a graph, whose subjects have little in common.
_MOST_COLUMNS = 80


class Table:
    """The facts of one file or sheet."""

    def __init__(self, title: str, facts: Sequence[Fact]) -> None:
        self.title, self.facts = title, facts
        self.rows: dict[str, list[Fact]] = {}
        for fact in facts:
            self.rows.setdefault(fact.subject, []).append(fact)
        self.loose = self.rows.pop("", [])
        """Sentences, and questions with their answers."""
        self.columns: dict[str, str] = {}
        """Each with its first cell."""
        for fact in facts:
            if fact.subject:
                self.columns.setdefault(fact.predicate, fact.value)

    @property
    def is_catalogue(self) -> bool:
        return 0 < len(self.columns) <= _MOST_COLUMNS

    @cached_property
    def catalogue(self) -> Catalogue:
        with _without_gc():
            return Catalogue(self.rows)

    def aliases(self) -> list[Fact]:
        columns = {*filter(names_rows_too, self.columns)} if self.is_catalogue else ()
        return [fact for fact in self.facts if fact.predicate in columns and fact.subject] if columns else []

    def summary(self) -> str:
        answers = sum(bool(fact.predicate) for fact in self.loose)
        columns = f" ({'、'.join(self.columns)})" if self.is_catalogue else ""
        counts = {
            f"facts about {len(self.rows):,} things{columns}": len(self.facts) - len(self.loose),
            "questions with answers": answers,
            "sentences": len(self.loose) - answers,
        }
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


class Knowledge:
    """Files, `[subject, predicate, value]` triples and sentences. A string that ends like a file name is a file.

    The columns in `exclude` are never loaded.
    """

    def __init__(self, items: str | Path | Iterable[KnowledgeItem] = (), exclude: str | Iterable[str] = ()) -> None:
        excluded = Excluded([exclude] if isinstance(exclude, str) else exclude)
        sources: list[tuple[str, list[Fact]]] = []
        given: list[Fact] = []
        with _without_gc():
            for item in [items] if isinstance(items, str | Path) else items:
                if isinstance(item, Path) or (
                    isinstance(item, str) and item.lower().endswith(SUFFIXES + _OTHER_DOCUMENTS)
                ):
                    sources += read_facts(Path(item).expanduser(), excluded)
                else:
                    given.append(_fact(item))
            sources.append(("", excluded.kept(given)))
            self.tables = [Table(title, facts) for title, facts in dict(sources).items() if facts]
        excluded.check_all_found()

    def __bool__(self) -> bool:
        return bool(self.tables)

    @cached_property
    def facts(self) -> list[Fact]:
        return list(dict.fromkeys(fact for table in self.tables for fact in table.facts))

    @cached_property
    def names(self) -> Names:
        with _without_gc():
            subjects = dict.fromkeys(subject for table in self.tables for subject in table.rows)
            return Names(subjects, [fact for table in self.tables for fact in table.aliases()])

    @cached_property
    def passages(self) -> Passages:
        return Passages([fact for table in self.tables for fact in table.loose])

    @cached_property
    def headers(self) -> set[str]:
        """Every column's name, folded."""
        return {*map(without_gloss, fold_all({column for table in self.tables for column in table.columns}))}

    def prepare(self, matcher: Matcher) -> None:
        self.passages.closest("", matcher)
        self.names.index.near([], 0)
        for table in self.tables:
            if table.is_catalogue:
                matcher.vectors([column_phrase(*column) for column in table.columns.items()])
                for column in table.catalogue.columns.values():
                    _ = column.is_numeric and column.numbers

    def summary(self) -> list[str]:
        """A line for each file or sheet."""
        return [f"{table.title}: {table.summary()}".removeprefix(": ") for table in self.tables]


def _fact(item: KnowledgeItem) -> Fact:
    try:
        return item if isinstance(item, Fact) else Fact.parse(item)
    except ValueError as error:
        raise InputError(f"knowledge: {error}, not {item!r}") from None


@contextmanager
def _without_gc() -> Iterator[None]:
    """Millions of new tuples hold no cycles, and looking for some would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
