"""The conditions that a request sets on a catalogue's rows, as in 人均一百以内，不要川菜."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from msdf.knowledge.catalogue import Catalogue, Column
from msdf.knowledge.columns import column_scores, spelt_columns
from msdf.knowledge.matching import Matcher
from msdf.text import wording
from msdf.text.amounts import AMOUNT, Amount

_BEFORE = {
    "at most": "[不别](?:要|能|得)?(?:超过?|过|高于|多于|大于)|最多|至多|顶多|最高|预算(?:只有|是|在)?|<=|≤",
    "at least": "[不别](?:要|能|得)?(?:低于|少于|小于)|至少|最少|起码|>=|≥",
    "under": "低于|少于|小于|不到|不足|<",
    "over": "高于|多于|大于|超过|>",
}
_AFTER = {
    "at most": "及?以[内下]|之[内下]|内|往下|封顶",
    "at least": "及?以上|之上|往上|起步?|\\+",
    "about": "左右|上下|来块",
}
_BOUND = re.compile(
    rf"(?P<before>{'|'.join(_BEFORE.values())})?(?P<low>{AMOUNT})(?:[-~到至](?P<high>{AMOUNT})(?:之间)?)?"
    rf"(?P<after>{'|'.join(_AFTER.values())})?"
)
_LOW, _HIGH = (
    "便宜|实惠|划算|省|低|少|小|短|轻|近|薄|早|矮|安静|慢",
    "贵|高|多|大|长|重|远|厚|晚|快|新|久|宽|强|好(?![是能有在要别不])",
)
_ORDER = re.compile(
    rf"(?:最|(?<=哪[个款家种台])(?:比较)?(?=\w{{1,2}}\W*$))(?P<most>{_LOW}|{_HIGH})"
    rf"|[再更](?P<more>{_LOW}|{_HIGH})(?:一?[点些]儿?)?"
    rf"|(?P<rather>{_LOW}|{_HIGH})(?:一?[点些]儿?|(?=的))|太(?P<too>{_LOW}|{_HIGH})"
)
_CLAUSE = re.compile(r"(?<=的)|[,;。!?]|并且|而且|同时|但是?|还要")
_ASKING = re.compile(r"(\w)不\1|不错|别的|特别|不如|最近(?![的是])")
_NEGATION = re.compile(r"[不没别]|无(?!线)|非(?!常)|除了|以外|之外|忌口?|过敏|讨厌|拒绝")
_REQUESTING = re.compile(
    r"推荐|介绍|[想要找来买租报换]|我们?|你们?|[一几][个家款杯台套门盆种份间本部辆些]|可以|能|[吃喝住去玩]到?|或者?|给|帮|请"
)
_REQUIRING = re.compile(r"(?:有|带|含|提供|支持|吃到|能吃|喝到|位于|在)$")
_VAGUE = re.compile(r"好|不错|合适|适合|靠谱|值得|别|其[他它]|满意|符合|要求|条件|性价比|人气|热门")
_ARTICLES = {"一个人", "一人", "一件", "一块", "一座", "一天", "一层"}
_ABOUT, _LONGEST_VALUE = 0.15, 24
# Scores that a column needs, to be the one that a number bounds, and to be the one that other words speak of.
_BOUNDED, _SPOKEN_OF = 0.4, 0.55


class Condition(NamedTuple):
    """`rows` is a mask. A soft condition gives way where no row meets it."""

    column: str
    rows: np.ndarray
    words: str = ""
    soft: bool = False
    negated: bool = False


class Order(NamedTuple):
    """`relative` means past the row last talked about."""

    column: Column
    descending: bool
    relative: bool


@dataclass
class Wish:
    conditions: list[Condition] = field(default_factory=list)
    order: Order | None = None
    counts: bool = False
    """It bounds a number or asks for an extreme, which only a search does."""
    unmet: int = 0
    """Requirements of which the catalogue knows nothing."""
    sureness: float = 0
    """How well its numbers matched their columns, to choose between tables."""


def sets_bounds(text: str) -> bool:
    bounds = (match["before"] or match["high"] or match["after"] for match in _BOUND.finditer(text))
    return any(bounds) or any(match["most"] or match["more"] for match in _ORDER.finditer(_ASKING.sub("·", text)))


def read_wish(text: str, catalogue: Catalogue, matcher: Matcher) -> Wish:
    """From folded text. Each step takes out the words that it understood."""
    reader = _Reader(catalogue, matcher)
    text = _ASKING.sub("·", text.replace("有没有", "有"))
    # In 川菜、湘菜都不要 the negation reaches over the list.
    for clause in filter(None, _CLAUSE.split(text if re.search("都|[不别]要", text) else text.replace("、", ","))):
        clause = reader.orders(reader.bounds(clause))
        reader.values(clause)
    return reader.wish


class _Reader:
    def __init__(self, catalogue: Catalogue, matcher: Matcher) -> None:
        self.wish, self.catalogue, self.matcher = Wish(), catalogue, matcher
        self.columns = list(catalogue.columns.values())
        self.numeric = [column for column in self.columns if column.is_numeric]
        self.worded = [column for column in self.columns if not (column.is_numeric or column.is_yes_or_no)]

    def bounds(self, clause: str) -> str:
        rest, start = "", 0
        for match in _BOUND.finditer(clause):
            if self._bound(match, lead := clause[start : match.start()]):
                rest, start = f"{rest}{self._without_header(lead)}·", match.end()
        rest += clause[start:]
        return self._free(rest)

    def _free(self, clause: str) -> str:
        """免费 and 不要押金 ask for a zero, but 免费停车 may be a cell's own words."""
        for name, words in spelt_columns(clause, (column.name for column in self.numeric)).items():
            if none := re.search(f"(?:不需?[要用收]|免|没有|无){re.escape(words)}(?!太)", clause):
                self.wish.conditions.append(Condition(name, self.catalogue.columns[name].numbers == 0))
                return clause.replace(none[0], "·")
        free = re.search("(免费|不要钱|不收费|不花钱)(?=(\\w{2})?)", clause)
        if not free or any(c.has_item(free[1]) or (free[2] and c.has(free[1] + free[2])) for c in self.worded):
            return clause
        column = self._numeric_column(f"{clause[: free.start()][-4:]}多少钱", lambda column: 0)
        if not column or column.unit not in ("", "元"):
            return clause
        self.wish.conditions.append(Condition(column.name, column.numbers == 0))
        return self._without_header(clause.replace(free[0], "·"))

    def _bound(self, match: re.Match[str], lead: str) -> bool:
        low, high = Amount.read(match["low"]), Amount.read(match["high"] or "")
        kind = _kind(_AFTER, match["after"]) or _kind(_BEFORE, match["before"]) or "at most" * ("预算" in lead[-5:])
        is_stated = bool(kind or high)
        spelt = spelt_columns(lead[-8:], (column.name for column in self.numeric))
        if not low or not (
            is_stated or (low.unit and match["low"] not in _ARTICLES) or (spelt and match["low"].isascii())
        ):
            return False
        heads_unit = [c for c in self.numeric if low.unit and any(low.in_unit(part) is not None for part in c.name)]
        if not (is_stated or heads_unit) and any(column.has(match[0]) for column in self.worded):
            return False
        if high:  # 两到三千 and 10-20万 give the size once
            size = next(
                (
                    size
                    for size in (1e4, 1e3, 100)
                    if low.value < 100 and low.value * size < high.value <= low.value * size * 5
                ),
                1,
            )
            low = Amount(low.value * size, low.unit or high.unit)
            high = Amount(high.value, high.unit or low.unit)
        unit = low.unit

        def fit(column: Column) -> float:
            if (value := low.in_unit(column.unit)) is None:
                return -1
            plausible = np.nanmin(column.numbers) / 8 <= value <= np.nanmax(column.numbers) * 8 or not value
            return 0.3 * bool(unit and column.unit) + 0.2 * (not unit and column.unit == "元") - 0.3 * (not plausible)

        words = "".join(wording.content(_REQUESTING.sub("·", lead)))[-8:]
        is_money = low.in_unit("元") is not None and not spelt and (unit or not words or "预算" in lead + match[0])
        column = self._numeric_column(f"{words}多少{'钱' if is_money else unit}", fit)
        if not column or not (is_stated or spelt or column.unit or is_money or column in heads_unit):
            self.wish.unmet += is_stated
            return is_stated
        numbers, value = column.numbers, low.in_unit(column.unit) or 0
        if high:
            rows = (numbers >= value) & (numbers <= (high.in_unit(column.unit) or 0))
        elif kind in (
            tests := {"at most": np.less_equal, "at least": np.greater_equal, "under": np.less, "over": np.greater}
        ):
            rows = tests[kind](numbers, value)
        elif "多" in match["low"]:  # 两千多
            rows = (numbers >= value) & (numbers < value + 10 ** np.floor(np.log10(max(value, 1))))
        elif "人" in unit:  # room for more will do
            rows = numbers >= value
        else:
            rows = np.abs(numbers - value) <= abs(value) * _ABOUT * (kind == "about" or (is_money and not spelt))
        if negated := bool(_NEGATION.search(lead[-2:])):
            rows = ~rows & ~np.isnan(numbers)
        self.wish.conditions.append(Condition(column.name, rows, negated=negated))
        self.wish.counts |= is_stated
        return True

    def orders(self, clause: str) -> str:
        if not (match := _ORDER.search(clause)):
            return clause
        word, lead = next(filter(None, match.groups())), clause[: match.start()]
        about = "".join(wording.content(_REQUESTING.sub("·", lead)))[-4:]
        if word in ("便宜", "实惠", "划算", "贵"):
            column = self._numeric_column("多少钱", lambda column: 0.2 * (column.unit == "元"))
        else:
            column = self._numeric_column(f"{about}{word}不{word}", lambda column: 0)
        if not column:
            self.wish.unmet += bool(match["most"]) and word != "好"
            return clause
        descending = (re.fullmatch(_LOW, word) is None) != bool(match["too"] or _NEGATION.search(lead[-2:]))
        relative = (
            bool(match["more"] or match["too"] or "比" in lead or match["rather"] != match[0]) and not match["most"]
        )
        self.wish.order = Order(column, descending, relative)
        self.wish.counts |= bool(match["most"] or match["more"])
        return f"{self._without_header(lead)}·{clause[match.end() :]}"

    def values(self, clause: str) -> None:
        spelt = spelt_columns(clause, (column.name for column in self.worded))
        found = self._values_in(clause)
        rest = wording.without(clause, [*(words for words, _ in found), *spelt.values()])
        switches = {c.name: words for c in self.columns if c.is_yes_or_no and (words := _switch_in(rest, c.name))}
        rest = wording.without(rest, switches.values())
        negated = _NEGATION.search(rest) is not None
        for name in switches:
            self._switch(self.catalogue.columns[name], negated)
        for words, columns in found:
            for column in self._meant(words, columns, spelt, negated):
                self._value(column, words, negated, soft=False)
        rest = _NEGATION.sub("·", rest)
        for phrase in wording.content(_REQUESTING.sub("·", rest)):
            before, _, after = clause.partition(phrase)
            required = bool(_REQUIRING.search(before)) and (not after or after[0] in "的吗")
            if not _VAGUE.match(phrase):
                self._phrase(phrase, negated, required, describes=after.startswith("的") and not switches)

    def _phrase(self, phrase: str, negated: bool, required: bool, describes: bool) -> None:
        """Words that are no whole cell: part of one, another way to say a column, or only talk."""
        searched = [*self.worded, self.catalogue.names]
        # One character is too little to search by, except in 红色 and 不要奶.
        stems = [phrase[0]] if phrase[1:] == "色" or (negated and len(phrase) == 1) else []
        for words in [*_stretches(phrase, 2), *stems]:
            if columns := [column for column in searched if column.has(words)]:
                is_whole = words == phrase or words in stems
                if is_whole or not required or 2 * len(words) > len(phrase):
                    for column in self._meant(words, columns, (), negated):
                        self._value(column, words, negated, soft=not (is_whole or required))
                    return
        if len(phrase) < 2 or not (required or describes):
            return
        scores = column_scores(f"{phrase}吗", {column.name: column.sample for column in self.columns}, self.matcher)
        column = self.catalogue.columns[max(scores, key=scores.__getitem__)]
        is_spoken_of = scores[column.name] >= _SPOKEN_OF
        if is_spoken_of and column.is_yes_or_no:
            self._switch(column, negated)
        elif not negated and (required or (is_spoken_of and not column.is_numeric)):
            self.wish.unmet += 1

    def _values_in(self, clause: str) -> list[tuple[str, list[Column]]]:
        """Whole cells and items, longest first."""
        found = []
        for words in _stretches(clause, 1):
            if words in clause and "·" not in words and wording.content(words) and words not in wording.YES_OR_NO:
                columns = [column for column in self.worded if column.has_item(words)]
                if columns and not any(
                    words in name and len(name) > len(words)
                    for name in spelt_columns(clause, self.catalogue.columns).values()
                ):
                    found.append((words, columns))
                    clause = clause.replace(words, "·")
        return found

    def _meant(self, words: str, columns: list[Column], spelt: Iterable[str], negated: bool) -> list[Column]:
        """Of columns that hold the same words, the one that the clause names, or the plainest. A refusal binds all."""
        named = [column for column in columns if column.name in spelt]
        plainest = min(
            named or columns, key=lambda column: (column.is_list, not column.has_item(words), -column.frequency(words))
        )
        return (named or [c for c in columns if c is plainest or not c.is_long]) if negated else [plainest]

    def _value(self, column: Column, words: str, negated: bool, soft: bool) -> None:
        rows = column.containing(words)
        conditions = self.wish.conditions
        rival = next((c for c in conditions if c.column == column.name and c.words and not (c.negated or c.soft)), None)
        if rival and not (negated or soft or column.is_list or (rival.rows & rows).any()):  # 川菜或湘菜
            conditions[:] = [c._replace(rows=c.rows | rows) if c is rival else c for c in conditions]
        else:
            conditions.append(Condition(column.name, ~rows & column.filled if negated else rows, words, soft, negated))

    def _switch(self, column: Column, negated: bool) -> None:
        self.wish.conditions.append(Condition(column.name, column.saying(not negated), negated=negated))

    def _numeric_column(self, question: str, fit: Callable[[Column], float]) -> Column | None:
        if not self.numeric:
            return None
        scores = column_scores(question, {column.name: column.sample for column in self.numeric}, self.matcher)
        scores = {name: score + fit(self.catalogue.columns[name]) for name, score in scores.items()}
        best = max(scores, key=scores.__getitem__)
        self.wish.sureness += scores[best]
        return self.catalogue.columns[best] if scores[best] >= _BOUNDED else None

    def _without_header(self, text: str) -> str:
        """Without the name of a numeric column, and a negation that belonged to its bound."""
        text = wording.without(text, spelt_columns(text, (column.name for column in self.numeric)).values())
        return re.sub("[不别]要?$", "", text)


def _kind(patterns: dict[str, str], words: str | None) -> str:
    return next((kind for kind, pattern in patterns.items() if words and re.fullmatch(pattern, words)), "")


def _stretches(text: str, shortest: int) -> list[str]:
    lengths = range(min(len(text), _LONGEST_VALUE), shortest - 1, -1)
    return [text[start : start + length] for length in lengths for start in range(len(text) - length + 1)]


def _switch_in(text: str, header: str) -> str:
    """The words that name a yes-or-no column: 包间 for 是否有包间."""
    core = re.sub("^(?:是否)?(?:支持|需要|可以|提供|允许|[有带含可能需对])?", "", wording.fold(header))
    return next(
        (words for words in _stretches(core, max(2, (len(core) + 1) // 2)) if words in text), core * (core in text)
    )
