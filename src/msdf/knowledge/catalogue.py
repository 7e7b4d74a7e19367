"""A table by columns, to search it by conditions."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from msdf.dialog import Fact
from msdf.text.amounts import Amount
from msdf.text.wording import YES_OR_NO, fold_all

ITEM_SEPARATOR = re.compile(r"[、,，;；/|]")
_NUMERIC_SHARE, _SAMPLED_CELLS, _LONG_CELL = 0.7, 200, 50


class Column:
    """Masks and numbers have one entry for each row of the table."""

    def __init__(self, name: str, cells: Mapping[int, str], rows: int) -> None:
        self.name, self.sample = name, next(iter(cells.values()))
        distinct = {cell: code for code, cell in enumerate(dict.fromkeys(["", *cells.values()]))}
        self._codes = np.zeros(rows, np.int32)
        self._codes[list(cells)] = [distinct[cell] for cell in cells.values()]
        self._cells = fold_all(distinct)
        self._items = ITEM_SEPARATOR.sub("\n", "\n".join([*self._cells, ""]))
        self._whole_items = frozenset(self._items.split("\n"))
        self.is_list = self._items.count("\n") > 1.3 * len(self._cells)
        self.is_long = len(self._items) > _LONG_CELL * len(self._cells)
        """Its cells are lists or prose, in which almost any word turns up by chance."""
        self.varies = len(self._cells) > 2 or not self._codes.all()
        sample = self._cells[1:_SAMPLED_CELLS]
        self.is_yes_or_no = all(cell in YES_OR_NO for cell in sample)
        amounts = [amount for amount in map(Amount.in_cell, sample) if amount]
        self.is_numeric = bool(name) and len(amounts) >= _NUMERIC_SHARE * len(sample) > 0
        self.unit = max(units := Counter(a.unit for a in amounts if a.unit), key=units.__getitem__, default="")

    @cached_property
    def numbers(self) -> np.ndarray:
        """In the column's usual unit, and NaN where a cell has none."""
        amounts = map(Amount.in_cell, self._cells)
        return np.array([amount and amount.in_unit(self.unit) for amount in amounts], float)[self._codes]

    @property
    def filled(self) -> np.ndarray:
        return self._codes > 0

    def has(self, text: str) -> bool:
        return text in self._items

    def frequency(self, text: str) -> float:
        """Roughly the share of distinct cells that have the text."""
        return min(1.0, self._items.count(text) / (len(self._cells) - 1))

    def has_item(self, text: str) -> bool:
        """As a whole cell, or as one item of a cell's list."""
        return text in self._whole_items

    def containing(self, text: str) -> np.ndarray:
        """Rows whose cell has the text, but not after a negation: 不辣 is no match for 辣."""
        denied = re.compile(f"[不无非没][有含带可]?{re.escape(text)}").search
        return np.array([text in cell and not denied(cell) for cell in self._cells])[self._codes]

    def saying(self, yes: bool) -> np.ndarray:
        return np.array([YES_OR_NO.get(cell) is yes for cell in self._cells])[self._codes]


class Catalogue:
    def __init__(self, rows: Mapping[str, Sequence[Fact]]) -> None:
        self.subjects = list(rows)
        self.numbers = {subject: number for number, subject in enumerate(rows)}
        cells: dict[str, dict[int, str]] = defaultdict(dict)
        for number, row in enumerate(rows.values()):
            for _, predicate, value in row:
                column = cells[predicate]
                column[number] = f"{column[number]}、{value}" if number in column else value
        self.columns = {name: Column(name, own, len(rows)) for name, own in cells.items()}
        self.names = Column("", dict(enumerate(rows)), len(rows))
