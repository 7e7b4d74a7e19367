"""The visible cells of an xlsx workbook."""

import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from msdf.errors import InputError
from msdf.knowledge.cells import shown
from msdf.knowledge.tables import Grid

MAX_CELLS = 10_000_000


def read_workbook(path: Path, most_bytes: int) -> Iterator[tuple[str, Grid]]:
    """Each visible sheet's place and rows. Hidden sheets, rows and columns are never read out."""
    book = _open(path, most_bytes, data_only=False)
    formulas = [(sheet.title, cell.coordinate) for sheet in book for cell in _cells(sheet) if cell.data_type == "f"]
    if formulas:
        book = _open(path, most_bytes, data_only=True)
        if all(book[title][place].value is None for title, place in formulas):
            title, place = formulas[0]
            raise InputError(f"{path}: {title}!{place} is a formula with no saved value. Open the file and save it.")
    for sheet in book:
        if sheet.sheet_state == "visible":
            yield f"{path} [{sheet.title}]", _grid(sheet, path)


def _open(path: Path, most_bytes: int, data_only: bool) -> Any:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            unpacked = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            if unpacked <= most_bytes:
                return openpyxl.load_workbook(file, data_only=data_only)
        except Exception as error:  # a damaged archive fails in many ways
            raise InputError(f"{path}: not a readable xlsx workbook, or one with a password ({error})") from None
    raise InputError(f"{path}: unpacks to more than the limit of {most_bytes >> 20} MB")


def _cells(sheet: Any) -> list[Any]:
    # iter_rows would create every cell up to the last styled one, which may be a million rows down.
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def _grid(sheet: Any, path: Path) -> Grid:
    texts = {(cell.row, cell.column): shown(cell) for cell in _cells(sheet)}
    rows = sorted({row for row, _ in texts} - {row for row, size in sheet.row_dimensions.items() if size.hidden})
    spans = [size for size in sheet.column_dimensions.values() if size.hidden]
    columns = sorted(c for c in {column for _, column in texts} if not any(s.min <= c <= s.max for s in spans))
    if len(rows) * len(columns) > MAX_CELLS:
        raise InputError(f"{path} [{sheet.title}]: more than the limit of {MAX_CELLS:,} cells")
    for merged in sheet.merged_cells.ranges:
        texts |= dict.fromkeys(merged.cells, texts.get((merged.min_row, merged.min_col), ""))
    return [(row, [texts.get((row, column), "") for column in columns]) for row in rows]
