"""A workbook cell as its owner sees it."""

import datetime as dt
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from openpyxl.utils.datetime import from_excel

# Built-in formats that depend on the locale. openpyxl has no pattern for them, and leaves their dates as numbers.
_CHINESE_FORMATS = {
    **dict.fromkeys((27, 36, 50, 52, 57), 'yyyy"年"m"月"'),
    **dict.fromkeys((28, 29, 51, 53, 54, 58), 'm"月"d"日"'),
    **dict.fromkeys((32, 34, 55), 'h"时"mm"分"'),
    **dict.fromkeys((33, 35, 56), 'h"时"mm"分"ss"秒"'),
    30: "yyyy-mm-dd",
    31: 'yyyy"年"m"月"d"日"',
}
_LITERAL = r'"[^"]*"|\\.|\[[^\]]*\]|[_*].'
_NUMBER_PARTS = re.compile(rf"{_LITERAL}|General|[#0?][#0?,]*(?:\.[#0?]*)?|.", re.IGNORECASE)
_DATE_PARTS = re.compile(rf"{_LITERAL}|y+|m+|d+|h+|s+|.", re.IGNORECASE)


def shown(cell: Any) -> str:
    value, pattern = cell.value, cell.number_format
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, str | bool):
        return plain(value)
    if isinstance(value, int | float) and (chinese := _CHINESE_FORMATS.get(cell._style.numFmtId if cell._style else 0)):
        value, pattern = from_excel(value, cell.parent.parent.epoch), chinese
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in pattern else "")
    return _number(value, pattern) if isinstance(value, int | float) else _date(value, pattern.split(";")[0])


def plain(value: object) -> str:
    """A value that has no format, as from JSON. A list is read out as one cell."""
    if isinstance(value, bool):
        return "是" if value else "否"
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, list):
        return "、".join(filter(None, map(plain, value)))
    if isinstance(value, dict):
        return "、".join(f"{key}：{plain(item)}" for key, item in value.items())
    return "" if value is None else str(value).strip()


def _literal(part: str) -> str:
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]  # a currency sign, then its locale
    return "" if part[0] in "[_*" else part.strip('"').removeprefix("\\")


def _number(value: float, pattern: str) -> str:
    parts = _NUMBER_PARTS.findall(pattern.split(";")[0])
    digits = [part for part in parts if part[0] in "#0?" or part.lower() == "general"]
    if not digits or "E" in parts or "/" in parts or digits[-1].endswith(","):
        return plain(value)
    number = Decimal(plain(abs(value))) * (100 if "%" in parts else 1)
    if len(digits) > 1:
        return _spread(number, parts, digits) or plain(value)
    text = f"{number:f}" if digits[0].lower() == "general" else _rounded(number, digits[0])
    return "-" * (value < 0) + "".join(text if part in digits else _literal(part) for part in parts).strip()


def _rounded(number: Decimal, digits: str) -> str:
    whole, _, decimals = digits.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        head, _, tail = f"{number:{',' * (',' in whole)}.{len(decimals)}f}".partition(".")
    tail = tail.rstrip("0").ljust(decimals.count("0"), "0")
    return head.zfill(whole.count("0")) + (f".{tail}" if tail else "")


def _spread(number: Decimal, parts: list[str], digits: list[str]) -> str:
    """A pattern such as 000-0000-0000 deals a whole number's digits out over its places."""
    places = "".join(digits)
    text = f"{number:f}".zfill(len(places))
    if not (places.isdigit() and text.isdigit() and len(text) == len(places)):
        return ""
    dealt = iter(text)
    return "".join("".join(next(dealt) for _ in part) if part in digits else _literal(part) for part in parts)


def _date(value: dt.date | dt.time, pattern: str) -> str:
    """Chinese patterns are followed. Others differ by locale, so their parts come in ISO order."""
    parts = _DATE_PARTS.findall(pattern)
    codes = "".join(part[0].lower() for part in parts if part[0] in "yYmMdDhHsS")
    moment = (
        value
        if isinstance(value, dt.datetime)
        else dt.datetime.combine(
            value if isinstance(value, dt.date) else dt.date.min, value if isinstance(value, dt.time) else dt.time()
        )
    )
    if any(unit in pattern for unit in "年月日"):
        fields = {"y": f"{moment.year}年", "m": f"{moment.month}月", "d": f"{moment.day}日"}
        day = "".join(text for code, text in fields.items() if code in codes)
    else:
        fields = {"y": f"{moment.year}", "m": f"{moment.month:02}", "d": f"{moment.day:02}"}
        day = "-".join(text for code, text in fields.items() if code in codes) if {"y", "d"} & set(codes) else ""
    # A date saved by a program often carries a midnight that nobody meant.
    has_time = {"h", "s"} & set(codes) and (not day or moment.time() != dt.time())
    time = moment.strftime("%H:%M:%S" if moment.second else "%H:%M") if has_time else ""
    return f"{day} {time}".strip()
