"""Rows of cells as facts: a table of things, triples, or questions and answers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from msdf.dialog import Fact
from msdf.errors import InputError
from msdf.text.wording import fold, is_question, without_gloss

# Each row with its number in the file.
Grid = list[tuple[int, list[str]]]

_UNIT = re.compile(r"(.+?)\s*(?:[（(\[]\s*(?:单位[:：])?([^（）()\[\]]{1,8})[）)\]]|/(\w{1,2}))")
_NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?(?:\s*[-~～]\s*\d[\d.]*)?")
_EXPONENT, _DECIMAL_COMMA = re.compile(r"-?\d\.\d+[eE][-+]\d\d?"), re.compile(r"^(-?\d+),(\d\d?)$")
_NOT_A_NAME = re.compile(r"[\W\d_]*(?:[元分克米岁年月日天万亿][\W\d]*)*|https?:.*")
_NAME_HEADER = re.compile(
    r"名|姓|型号|标题|name|title|model|item|product|^(?:[车机房]型|[商产货菜饮药]品|项目|课程|套餐)$"
)
_SECOND_NAME_HEADER = re.compile(r"[别排签报]名|名[额次]|[英外]文|联系|负责|品牌|厂家|作者|供应|老师")
_CODE_HEADER = re.compile(r"(?:[编序货学工]号|[编代条]码|\bid|sku|\bno\.?)$")
_PREDICATE_HEADER = re.compile(r"p|predicate|relation|attribute|property|属性名?|关系|谓语|谓词")
_QUESTION_HEADER = re.compile(r"q|questions?|问|.{0,2}问题|提问|标准问")
_ANSWER_HEADER = re.compile(r"a|answers?|答|.{0,2}(?:答案|回答|回复|解答|答复)")
_TOTAL = re.compile(r"(?:[合总小共]\s*计|汇总|(?:grand |sub)?total)[:：]?", re.IGNORECASE)
_NO_VALUE = re.compile(r"#[A-Z/0]+[!?]|#?n/a|nan|null|-?inf|[-—–/]+", re.IGNORECASE)
_LONGEST_NAME = 40


class Excluded:
    """Columns to leave out, named with or without their unit."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._unseen = {fold(name): name for name in names}
        self._names = set(self._unseen)

    def __contains__(self, header: str) -> bool:
        forms = {fold(header), fold(_column(header)[0]), without_gloss(fold(header))} if self._names else set()
        self._unseen = {form: name for form, name in self._unseen.items() if form not in forms}
        return bool(forms & self._names)

    def kept(self, facts: Iterable[Fact]) -> list[Fact]:
        """The distinct facts that have a value and are in no such column."""
        distinct = [fact for fact in dict.fromkeys(facts) if fact.value]
        dropped = {name for name in {f.predicate for f in distinct if f.subject} if name in self} if self._names else ()
        return [fact for fact in distinct if fact.predicate not in dropped] if dropped else distinct

    def check_all_found(self) -> None:
        """A mistyped name would otherwise let the column through."""
        if self._unseen:
            raise InputError(f"exclude: no column is named {'、'.join(self._unseen.values())}")


def table_facts(grid: Grid, where: str, excluded: Excluded) -> list[Fact]:
    grid = [(number, row) for number, row in grid if any(row)]
    if not grid:
        return []
    # Titles above the header, merged across the table or not, say less than a full row does.
    spread = [len(set(filter(None, row))) for _, row in grid[:50]]
    usual = Counter(count for count in spread if count > 1).most_common(1)
    start = next(at for at, count in enumerate(spread) if not usual or (count > 1 and 3 * count > 2 * usual[0][0]))
    used = sorted({column for _, row in grid[start:] for column, text in enumerate(row) if text})
    rows = [[row[column] if column < len(row) else "" for column in used] for _, row in grid[start:]]
    header, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    if len(used) == 1:
        return [Fact("", "", row[0]) for row in rows]
    if pairs := _questions_and_answers(header, body):
        return pairs
    if len(used) == 3 and (triples := _triples(header, body)):
        return triples
    for (number, _), row in zip(grid[start:], rows, strict=True):
        if len(grid[start][1]) <= used[-1] and row[-1]:
            raise InputError(f"{where}:{number}: more cells than the header has. Put quotes round a cell with a comma.")
    if (
        all(_NOT_A_NAME.fullmatch(text) for text in header[1:] if text)
        and _NUMBER.fullmatch(header[-1])
        and len(used) == 2
    ):
        raise InputError(f"{where}:{grid[start][0]}: expected a header that names the columns, not {'、'.join(header)}")
    # Before rows are named, or an excluded cell could tell two of them apart.
    if len(kept := [at for at, text in enumerate(header) if text not in excluded]) < len(header):
        header, *body = ([row[at] for at in kept] for row in (header, *body))
    return _things(header, body) if header else []


def _questions_and_answers(header: list[str], body: list[list[str]]) -> list[Fact]:
    """A question stands in the predicate, with no subject."""
    question = next((at for at, text in enumerate(header) if _QUESTION_HEADER.fullmatch(fold(text))), None)
    answer = next((at for at, text in enumerate(header) if _ANSWER_HEADER.fullmatch(fold(text))), None)
    if question is None or answer is None:
        rows = [header, *body]
        if len(header) != 2 or 2 * sum(is_question(row[0]) for row in rows) <= len(rows):
            return []
        question, answer, body = 0, 1, rows if is_question(header[0]) else body
    return [Fact("", row[question], row[answer]) for row in body if row[question] and row[answer]]


def _triples(first: list[str], rest: list[list[str]]) -> list[Fact]:
    """Three columns are triples when the header says so, or when the first row is data like the others."""
    if _PREDICATE_HEADER.fullmatch(fold(first[1])):
        return [Fact(*row) for row in rest if all(row)]
    recurs = any(row[0] == first[0] or row[1] == first[1] for row in rest)
    is_data = not rest or recurs or (first[2][:1].isdigit() and not first[1][:1].isdigit())
    return [Fact(*row) for row in (first, *rest) if all(row)] if is_data else []


def _things(header: list[str], body: list[list[str]]) -> list[Fact]:
    if not body:
        return []
    key = max(
        range(len(header)),
        key=lambda at: _names_rows(header[at], [row[at] for row in body[:2000]]) - at / 50 + (at == 0) / 5,
    )
    columns = [(at, *_column(text)) for at, text in enumerate(header) if text and at != key]
    # Two columns that differ only in brackets, such as 价格(旺季) and 价格(淡季), hold no unit there.
    counts = Counter(name for _, name, _ in columns)
    columns = [(at, name, unit) if counts[name] == 1 else (at, header[at], "") for at, name, unit in columns]
    facts = []
    for subject, row in _named(body, key):
        for at, name, unit in columns:
            if (cell := row[at]) and not _NO_VALUE.fullmatch(cell):
                number = unit and _as_number(cell)
                facts.append(Fact(subject, name, number + unit) if number else Fact(subject, header[at], cell))
    return facts


def _as_number(cell: str) -> str:
    """A cell under a unit, if it is a number or a range: in ASCII, with no exponent or decimal comma."""
    cell = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    if _EXPONENT.fullmatch(cell):
        return f"{Decimal(cell):f}"
    return (_DECIMAL_COMMA.sub(r"\1.\2", cell) if "," in cell else cell) if _NUMBER.fullmatch(cell) else ""


def names_rows_too(header: str) -> bool:
    """Whether people may call a row by this column's cell, as by a stock number or an English name."""
    return bool(_CODE_HEADER.search(fold(header)) or re.search("型号|[别又文]名|[简俗昵]称", header))


def _column(text: str) -> tuple[str, str]:
    """`价格(万元)` is the column 价格 with the unit 万元."""
    match = _UNIT.fullmatch(text)
    unit = match and (match[2] or match[3])
    # 评分(1-5) and 评分(满分5) give a scale, which would read as part of the number.
    return (match[1], unit) if match and unit and not re.match(r"[^/a-zA-Z]*\d", unit) else (text, "")


def _names_rows(header: str, cells: Sequence[str]) -> float:
    """How well a column names its rows: with short, distinct words, under a header that says so."""
    names = [cell for cell in cells if 0 < len(cell) <= _LONGEST_NAME and not _NOT_A_NAME.fullmatch(cell)]
    header = fold(header)
    is_name = _NAME_HEADER.search(header) and not _SECOND_NAME_HEADER.search(header)
    hint = 0.5 * bool(is_name) - 0.6 * bool(_CODE_HEADER.search(header))
    return (len(names) + len(set(names))) / (2 * len(cells)) + hint


def _named(body: list[list[str]], key: int) -> list[tuple[str, list[str]]]:
    """Each row with its name. Rows that share one are told apart by where they differ: `T恤（红色）`."""
    groups: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for cells in dict.fromkeys(map(tuple, body)):
        if cells[key] and not any(map(_TOTAL.fullmatch, {cells[0], cells[key]})):
            groups[cells[key]].append(cells)
    named = []
    for name, rows in groups.items():
        glosses: list[tuple[str, ...]] = [()] * len(rows)
        in_words_first = sorted(range(len(rows[0])), key=lambda at: bool(_NOT_A_NAME.fullmatch(rows[0][at])))
        for at in in_words_first if len(rows) > 1 else ():
            longer = [(*gloss, row[at]) for gloss, row in zip(glosses, rows, strict=True)]
            if len(set(longer)) > len(set(glosses)):
                glosses = longer
        for gloss, row in zip(glosses, rows, strict=True):
            named.append((f"{name}（{' '.join(filter(None, gloss))}）" if any(gloss) else name, list(row)))
    return named
