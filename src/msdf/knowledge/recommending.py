"""Pick a catalogue's rows for a request, the user's profile and the goals."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from msdf.dialog import Dialog, Fact
from msdf.knowledge.base import Table
from msdf.knowledge.catalogue import ITEM_SEPARATOR
from msdf.knowledge.conditions import Condition, Wish, read_wish
from msdf.knowledge.finding import Finding
from msdf.knowledge.matching import Matcher
from msdf.text.placeholders import NAME_KEYS
from msdf.text.wording import fold, fold_all, has_chinese

_SEVERAL = re.compile(r"哪些|哪几|几[个家款种]|都有|[有卖](?:什么|啥)(?!.*推荐)")
_LISTED, _SHORT_CELL, _SHOWN_CELLS, _MOST_TABLES, _MOST_PREFERENCES = 5, 24, 2, 12, 16


class Request(NamedTuple):
    """What was asked of one table, over one or more turns."""

    table: Table
    wish: Wish

    @property
    def stated(self) -> list[Condition]:
        return [condition for condition in self.wish.conditions if not condition.soft]


def read_request(texts: Sequence[str], tables: Sequence[Table], topic: Iterable[str], matcher: Matcher) -> Request:
    """Folded texts, oldest first, as a request to the table that understands the most of them."""
    requests = [Request(table, _merged(texts, table, matcher)) for table in tables[:_MOST_TABLES]]
    if len(requests) == 1:
        return requests[0]
    titles = fold_all([Path(request.table.title).name for request in requests])
    closeness = matcher.closeness(texts[0], titles)

    def fit(at: int) -> float:
        table, wish = requests[at]
        columns, in_play = table.catalogue.columns, any(subject in table.rows for subject in topic)
        # A word that most rows have says what kind of thing they are. One in a long list may be there by chance.
        weights = (
            0.4 if c.column and columns[c.column].is_list else 1 + c.rows.mean() * bool(c.words)
            for c in requests[at].stated
        )
        is_titled = has_chinese(titles[at]) * closeness[at]
        return sum(weights) + bool(wish.order) - wish.unmet + 2 * wish.sureness + is_titled + 0.3 * in_play

    return requests[max(range(len(requests)), key=fit)]


def _merged(texts: Sequence[str], table: Table, matcher: Matcher) -> Wish:
    """A later condition on a column replaces an earlier one."""
    merged = Wish()
    for wish in (read_wish(text, table.catalogue, matcher) for text in texts):
        changed = {condition.column for condition in wish.conditions if not (condition.negated or condition.soft)}
        kept = [condition for condition in merged.conditions if condition.column not in changed]
        totals = merged.unmet + wish.unmet, merged.sureness + wish.sureness
        merged = Wish(kept + wish.conditions, wish.order or merged.order, wish.counts, *totals)
    return merged


def recommend(request: Request, dialog: Dialog, topic: Sequence[str], seen: Iterable[str], matcher: Matcher) -> Finding:
    """The best row that wasn't `seen`, as the cells that show why."""
    (table, wish), catalogue = request, request.table.catalogue
    conditions = wish.conditions + _preferences(request, dialog, matcher)
    rows = np.full(len(catalogue.subjects), not wish.unmet)
    rows[[catalogue.numbers[subject] for subject in seen if subject in table.rows]] = False
    for condition in conditions:
        rows &= condition.soft | condition.rows
    keys = np.zeros(len(rows))
    if order := wish.order:
        keys = -order.column.numbers if order.descending else order.column.numbers
        rivals = [keys[catalogue.numbers[subject]] for subject in topic if subject in table.rows and order.relative]
        rows &= keys < min(rivals, default=np.inf)
    for condition in conditions:
        if condition.soft and not (order and wish.counts) and (rows & condition.rows).any():
            rows &= condition.rows
    found = np.flatnonzero(rows)
    wanted = _LISTED if _SEVERAL.search(dialog.question) else 1
    facts: list[Fact] = []
    for number in found[np.argsort(keys[found], kind="stable")][:wanted]:
        met = {c.column: c.words * (not c.negated) for c in conditions if c.column and c.rows[number]}
        row = table.rows[catalogue.subjects[number]]
        cells = [
            _matching(fact, met.get(fact.predicate, ""))
            for fact in row
            if fact.predicate in met or (order and fact.predicate == order.column.name)
        ]
        shown = [fact for fact in cells if fact and catalogue.columns[fact.predicate].varies]
        facts += shown or overview([f for f in row if catalogue.columns[f.predicate].varies] or row, _SHOWN_CELLS)
    return Finding("recommend", facts, has_more=len(found) > wanted > 1) if facts else Finding("no match")


def overview(row: Sequence[Fact], count: int) -> list[Fact]:
    """A row's first short cells."""
    return [fact for fact in row if len(fact.value) <= _SHORT_CELL][:count] or list(row[:1])


def _matching(fact: Fact, words: str) -> Fact | None:
    """Of a long list, only the items that were asked for."""
    if len(fact.value) <= _SHORT_CELL:
        return fact
    items = [item for item in ITEM_SEPARATOR.split(fact.value) if words and words in fold(item)]
    return fact._replace(value="、".join(items)) if items else None


def _preferences(request: Request, dialog: Dialog, matcher: Matcher) -> list[Condition]:
    """Goals and likes only rank rows. Dislikes and a budget rule some out, unless the request says otherwise."""
    profile = [(key, value) for key, value in dialog.profile_items() if key.strip().lower() not in NAME_KEYS]
    texts = [*dialog.goals, *(key + item for key, value in profile for item in value.split("、"))]
    said = {condition.column for condition in request.stated if not (condition.words and condition.negated)}
    preferences = []
    for text in texts[:_MOST_PREFERENCES]:
        wish = read_wish(fold(text[:80]), request.table.catalogue, matcher)
        for condition in wish.conditions:
            binds = (condition.negated or wish.counts) and not (condition.column in said and not condition.words)
            preferences.append(condition._replace(soft=not binds))
    return preferences
