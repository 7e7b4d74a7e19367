"""Amounts with their units, as people say them and as cells hold them."""

import re
from typing import NamedTuple

from msdf.text.figures import number_of

# Units that convert into one another, each with its size.
_FAMILIES: tuple[dict[str, float], ...] = (
    {"元": 1, "块": 1, "块钱": 1, "rmb": 1},
    {
        "毫米": 0.001,
        "mm": 0.001,
        "厘米": 0.01,
        "公分": 0.01,
        "cm": 0.01,
        "米": 1,
        "m": 1,
        "公里": 1e3,
        "千米": 1e3,
        "km": 1e3,
    },
    {"克": 1, "g": 1, "斤": 500, "公斤": 1e3, "千克": 1e3, "kg": 1e3, "吨": 1e6},
    {"毫升": 1, "ml": 1, "升": 1e3, "l": 1e3},
    {"秒": 1 / 60, "分": 1, "分钟": 1, "min": 1, "小时": 60, "个小时": 60, "h": 60, "天": 1440, "周": 10080},
    {"天": 1 / 30, "月": 1, "个月": 1, "年": 12},
    {"mb": 1 / 1024, "g": 1, "gb": 1, "t": 1024, "tb": 1024},
    {"平": 1, "平米": 1, "平方": 1, "平方米": 1, "m2": 1},
    {"卡": 1, "大卡": 1, "千卡": 1, "kcal": 1},
    {"瓦": 1, "w": 1, "千瓦": 1e3, "kw": 1e3},
    {"寸": 1, "英寸": 1},
    {"毫安": 1, "毫安时": 1, "mah": 1},
    {"分贝": 1, "db": 1},
    {"人": 1, "个人": 1, "座": 1},
    *({unit: 1.0} for unit in "%岁星级度层楼节页转件"),
)
UNITS = "|".join(sorted({unit for family in _FAMILIES for unit in family}, key=len, reverse=True))
_SIZE = r"(?:千(?![克米卡瓦])|[百万亿]|k(?![a-z]))"
_NUMBER = (
    rf"(?<![a-z\d.])\d{{1,15}}(?:,\d{{3}}){{0,4}}(?:\.\d+)?{_SIZE}?"
    rf"|(?:[零一二两三四五六七八九十]|{_SIZE}){{1,12}}(?:点[零一二三四五六七八九]{{1,4}}{_SIZE}?)?|半"
)
AMOUNT = rf"(?:{_NUMBER})多?(?:(?:{UNITS})(?![a-z]))?"
_PARTS = re.compile(rf"(?P<minus>-?)(?P<number>{_NUMBER})多?(?P<unit>(?:{UNITS})(?![a-z]))?")
_CELL_START = re.compile(r"(?:约|大约|[¥$]|rmb)?")
_DATE = re.compile(r"(\d{4})[-/年](\d\d?)(?:[-/月](\d\d?))?")


class Amount(NamedTuple):
    value: float
    unit: str

    @classmethod
    def read(cls, text: str, start: int = 0) -> Amount | None:
        """The amount that folded text starts with."""
        if (
            not (match := _PARTS.match(text, start))
            or (number := number_of(match["number"].replace("k", "千"))) is None
        ):
            return None
        return cls(-float(number) if match["minus"] else float(number), match["unit"] or "")

    @classmethod
    def in_cell(cls, cell: str) -> Amount | None:
        """免费 is no money, and a date is its year with a fraction."""
        if cell.startswith("免费"):
            return cls(0, "")
        if date := _DATE.match(cell):
            return cls(int(date[1]) + (int(date[2]) - 1) / 12 + int(date[3] or 0) / 400, "年")
        start = _CELL_START.match(cell).end()  # type: ignore[union-attr]
        amount = cls.read(cell, start)
        # 三文鱼 and 百合 start with numerals too.
        return amount if amount and (amount.unit or cell[start].isascii()) else None

    def in_unit(self, unit: str) -> float | None:
        """None where the two units measure different things."""
        if not (unit and self.unit):
            return self.value
        sizes = next((family for family in _FAMILIES if unit in family and self.unit in family), None)
        return round(self.value * sizes[self.unit] / sizes[unit], 9) if sizes else None
