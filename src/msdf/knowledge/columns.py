"""Which columns a question asks for."""

import math
import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

import numpy as np

from msdf.knowledge.matching import Matcher
from msdf.text import wording
from msdf.text.amounts import UNITS, Amount
from msdf.text.phrases import column_phrase
from msdf.text.wording import content, fold, without_gloss

_CLAUSE = re.compile(r"[^,;。!?]+[,;。!?]*")
_AND = re.compile(r"还有(?!什么|[啥哪何没别其多几货吗]|.{0,3}[吗么])|以及|[和与跟及、]")
_SECOND_QUESTION = re.compile(r"(.*?(?:多|几|什么|啥|哪).+?)((?:多[少大重高长久远]|几|什么|啥|在?哪)\w.*)")
_HOW_MANY = re.compile(f"(?:多少|几)(钱|{UNITS})")
_MOST_CLAUSES, _MOST_COMPARED = 8, 48
# What words shared with the header, words shared with a cell, and the unit asked for add to the matcher's cosine.
_SPELT, _HELD, _UNIT = 0.35, 0.25, 0.2
# The score that one column alone must reach. Among many, one comes close by chance, so the bar rises.
_ENOUGH, _PER_RIVAL = 0.43, 0.05


def asked_columns(question: str, cells: Mapping[str, str], matcher: Matcher) -> dict[str, float]:
    """Of the columns, each given with one of its cells, those that the folded question asks for, with their scores."""
    if not cells or not question:
        return {}
    parts = _asking_parts(question, cells)
    picks = [_pick(part, cells, matcher) for part in parts]
    if len(parts) < 2 or not any(picks):  # what was said around a question may be needed to understand it
        picks = [max([*picks, _pick(question, cells, matcher)], key=lambda pick: max(pick.values(), default=0))]
    return {column: score for pick in picks for column, score in pick.items()}


def column_scores(text: str, cells: Mapping[str, str], matcher: Matcher) -> dict[str, float]:
    # As in 有健身房吗, where only a cell has the word.
    words = [
        part for part in content(text) if len(part) > 1 and not part.isdigit() and not any(part in c for c in cells)
    ]
    shared = {
        column: _SPELT * _spelt_share(text, column) + _HELD * any(part in fold(cell[:2000]) for part in words)
        for column, cell in cells.items()
    }
    if asked := _HOW_MANY.search(text):
        shared = {column: score + _unit_fit(asked[1], cells[column]) for column, score in shared.items()}
    compared = sorted(cells, key=lambda column: -shared[column])[:_MOST_COMPARED]
    cosines = matcher.closeness(text, [column_phrase(column, cells[column]) for column in compared])
    return dict(zip(compared, (cosines + np.array([shared[column] for column in compared])).tolist(), strict=True))


def spelt_columns(question: str, columns: Iterable[str]) -> dict[str, str]:
    """The columns that the folded question names in full, with those words. A name inside a longer one is no name."""
    found = {column: name for column in columns if len(name := without_gloss(fold(column))) > 1 and name in question}
    return {
        column: name
        for column, name in found.items()
        if content(name) and name in wording.without(question, (o for o in found.values() if name in o and name != o))
    }


def _asking_parts(question: str, columns: Iterable[str]) -> list[str]:
    """`好的，地址和电话是多少？` asks twice."""
    parts: list[str] = []
    clauses = _CLAUSE.findall(question)[-_MOST_CLAUSES:]
    for clause in clauses:
        spelt = spelt_columns(clause, columns).values()
        is_remark = len("".join(content(wording.without(clause, spelt)))) > 3 and any(map(wording.is_question, clauses))
        if wording.is_question(clause) or (spelt and not is_remark):
            twice = _SECOND_QUESTION.fullmatch(clause)
            joined = [clause] if any(map(_AND.search, spelt)) else _AND.split(clause)
            parts += joined if len(joined) > 1 or not twice else twice.groups()
    return [part for part in parts if content(part) or wording.is_wh_question(part)][:_MOST_CLAUSES]


def _pick(text: str, cells: Mapping[str, str], matcher: Matcher) -> dict[str, float]:
    scores = column_scores(text, cells, matcher)
    best, spelt = max(scores, key=scores.__getitem__), spelt_columns(text, scores)
    if len(spelt) > 1:
        # 价格(旺季) and 价格(淡季) are both wanted, unless the question says which.
        return {
            column: scores[column] for column in [c for c in spelt if fold(c) in text or _gloss_said(c, text)] or spelt
        }
    return {best: scores[best]} if scores[best] >= _ENOUGH + _PER_RIVAL * math.log(len(scores)) else {}


def _gloss_said(column: str, text: str) -> bool:
    return any(part in text for part in content(fold(column.removeprefix(without_gloss(column)))))


def _unit_fit(unit: str, cell: str) -> float:
    """多少钱 is answered in 元, and never in 千克."""
    unit, amount = unit.replace("钱", "元"), Amount.in_cell(fold(cell[:40]))
    if not (amount and amount.unit):
        return 0
    return -_UNIT if amount.in_unit(unit) is None else _UNIT * (Amount(1, unit).in_unit("元") is not None)


def _spelt_share(text: str, column: str) -> float:
    name = without_gloss(fold(column))
    if name in text:
        return 1.0
    common = SequenceMatcher(None, text, name, autojunk=False).find_longest_match()
    own = "".join(content(name))
    if not own or (own.isascii() and common.size < 4):
        return 0.0
    return (sum(character in text for character in own) / len(own) + (common.size > 1) * common.size / len(name)) / 3
