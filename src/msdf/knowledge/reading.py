"""A user's knowledge file as facts."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from msdf.dialog import Fact
from msdf.errors import InputError
from msdf.files import parse_json, read_text
from msdf.knowledge.tables import Excluded, Grid, table_facts

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".json", ".txt", ".md")
MAX_FILE_BYTES, MAX_UNPACKED_BYTES = 200 << 20, 500 << 20
_SENTENCE = re.compile(r".+?(?:[。！？!?]+[”」』）)]*|\.(?=\s+[A-Z])|$)")
_QUESTION_THEN_ANSWER = re.compile(
    r"^\s*(?:问|Q)\d*[:：]\s*(.+)\n\s*(?:答|A)\d*[:：]\s*(.+)", re.MULTILINE | re.IGNORECASE
)


def read_facts(path: Path, excluded: Excluded, unpacked: int = MAX_UNPACKED_BYTES) -> list[tuple[str, list[Fact]]]:
    """The file's facts under its name, or each sheet's. `unpacked` limits a workbook's bytes."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: knowledge must be saved as one of {', '.join(SUFFIXES)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    sheets: Iterable[tuple[str, Iterable[Fact]]]
    if suffix in (".xlsx", ".xlsm"):
        from msdf.knowledge.workbooks import read_workbook  # openpyxl is slow to import

        sheets = ((where, table_facts(grid, where, excluded)) for where, grid in read_workbook(path, unpacked))
    else:
        sheets = [(str(path), _text_facts(read_text(path), path, excluded))]
    found = [(where, excluded.kept(facts)) for where, facts in sheets]
    if not any(facts for _, facts in found):
        raise InputError(f"{path}: holds no facts")
    return found


def _text_facts(text: str, path: Path, excluded: Excluded) -> Iterable[Fact]:
    suffix, lines = path.suffix.lower(), [line for line in text[:20_000].split("\n") if line.strip()]
    if suffix in (".json", ".jsonl"):
        return _json_facts(text, path, excluded)
    if suffix in (".csv", ".tsv") or 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        return table_facts(_separated(text, path), str(path), excluded)
    return _notes(text)


def _separated(text: str, path: Path) -> Grid:
    import clevercsv

    text = text.replace("\0", "")  # some exports pad cells with it
    dialect = clevercsv.Detector().detect(text[:20_000], delimiters=[",", ";", "\t"])
    delimiter = (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=delimiter != "\t")
    grid, line = [], 1
    try:
        for row in reader:
            grid.append((line, [cell.strip() for cell in row]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: can't be read as a table; check this row's quotes ({error})") from None
    return grid


def _notes(text: str) -> Iterator[Fact]:
    yield from (Fact("", question.strip(), answer.strip()) for question, answer in _QUESTION_THEN_ANSWER.findall(text))
    for line in _QUESTION_THEN_ANSWER.sub("", text).split("\n"):
        if not line.startswith("#"):
            yield from (Fact("", "", sentence.strip()) for sentence in _SENTENCE.findall(line.lstrip("-*• ")))


def _json_facts(text: str, path: Path, excluded: Excluded) -> Iterator[Fact]:
    from msdf.knowledge.cells import plain

    for keys, group in groupby(_json_items(text, path), lambda item: isinstance(item[1], dict)):
        items = list(group)
        if keys:
            header = list(dict.fromkeys(key for _, item in items for key in item))
            rows = [(number, [plain(item.get(key)) for key in header]) for number, item in items]
            yield from table_facts([(0, header), *rows], str(path), excluded)
            continue
        for number, item in items:
            try:
                yield Fact.parse([plain(part) for part in item] if isinstance(item, list) else item)
            except ValueError as error:
                raise InputError(f"{path}:{number}: {error}") from None


def _json_items(text: str, path: Path) -> list[tuple[int, Any]]:
    """The numbered lines of JSON Lines, the items of one JSON list, or the triples of a KdConv graph."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > 1 and lines[0][1].rstrip().endswith(("}", "]", '"')):
        return [(number, parse_json(line, path, number)) for number, line in lines]
    match document := parse_json(text, path) if lines else []:
        case [str(), str(), str() | int() | float()] if path.suffix.lower() == ".jsonl":
            items = [document]
        case list():
            items = document
        case dict() if all(
            isinstance(rows, list) and all(isinstance(r, list) for r in rows) for rows in document.values()
        ):
            items = [triple for triples in document.values() for triple in triples]
        case _:
            items = [document]
    return list(enumerate(items, 1))
