"""The figures in a text, in a form that doesn't depend on how they are spelt."""

import math
import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_NUMERALS = "[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,20}(?:点[零一二三四五六七八九]{1,9})?"
_UNITS = "元|块|岁|年|月|日|号|分|折|斤|公斤|公里|厘米|米|克|升|度|天|小时|点|届|倍|级"
_FIGURE = re.compile(rf"(?P<digits>{_DIGITS})\s?(?P<size>[千万亿]*[%％]?)|(?P<numerals>{_NUMERALS})(?=多?(?:{_UNITS}))")
# These count nothing in 一点, 两天 and 十分.
_VAGUE = re.compile("[一两].|十分")
_JOINER = re.compile(r"\s?[-/:：年月点]\s?")
_SIZES: dict[str, int | Decimal] = {
    "百": 100,
    "千": 1000,
    "万": 10_000,
    "亿": 100_000_000,
    "%": Decimal("0.01"),
    "％": Decimal("0.01"),
}


class Figure(NamedTuple):
    value: str
    start: int
    end: int


Run = tuple[Figure, ...]


@lru_cache(maxsize=4096)
def runs(text: str) -> tuple[Run, ...]:
    """The text's figures. Those of one date, time or phone number form one run."""
    found: list[Run] = []
    for match in _FIGURE.finditer(text):
        if (value := _value(match)) is None:
            continue
        figure = Figure(value, match.start(), match.start() + len(match[0].rstrip()))
        if found and _JOINER.fullmatch(text, found[-1][-1].end, figure.start):
            found[-1] += (figure,)
        else:
            found.append((figure,))
    return tuple(found)


def values(run: Run) -> tuple[str, ...]:
    return tuple(figure.value for figure in run)


def holds(text: str, run: Run) -> bool:
    """Whether the text has these figures in a row: `1974-10-18` holds those of `10月18日`."""
    wanted = values(run)
    return any(values(own[at : at + len(run)]) == wanted for own in runs(text) for at in range(len(own)))


def number_of(text: str) -> Decimal | None:
    """The value of digits or Chinese numerals, with any 千, 万, 亿 or % after them."""
    if match := re.fullmatch(rf"({_DIGITS})\s?([百千万亿%％]*)", text):
        return Decimal(match[1].replace(",", "")) * math.prod(_SIZES[size] for size in match[2][:3])
    if text == "半":
        return Decimal("0.5")
    import cn2an

    try:
        return Decimal(str(cn2an.cn2an("一" * (text[0] in "百千万") + text, "smart")))
    except ValueError, KeyError:
        return None


def _value(match: re.Match[str]) -> str | None:
    # A code keeps its leading zeros, which a day or a minute doesn't.
    if (digits := match["digits"]) and (
        len(digits) > 18 or (len(digits) > 2 and digits.isdigit() and int(digits[0]) == 0)
    ):
        return "".join(str(int(char)) if char.isdigit() else char for char in digits)
    if not digits and _VAGUE.fullmatch(match.string, match.start(), match.end() + 1) and len(match[0]) == 1:
        return None
    number = number_of(match[0])
    return match[0] if number is None else f"{number.normalize():f}"
