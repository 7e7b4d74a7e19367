"""Whether a reply states a fact."""

import re

from msdf.dialog import Fact
from msdf.text import figures
from msdf.text.cues import pairs, share
from msdf.text.wording import fold

_DATE = re.compile(r"\d{4}[-/]\d\d?(?:[-/]\d\d?)?")
_PUNCTUATION = re.compile(r"[\W_]+")
_SHORT_VALUE = 8


def states_exactly(text: str, fact: Fact) -> bool:
    """The whole value, character for character, and not as part of another number. A date may be spelt out."""
    value = fact.value.rstrip("。")
    has_figures = all(figures.holds(text, run) for run in figures.runs(value))
    return has_figures and (" ".join(value.splitlines()) in text or _DATE.fullmatch(value) is not None)


def states(text: str, fact: Fact) -> bool:
    """As in conversation: a short value whole, or a good part of a long one, or one item of a list."""
    said, value = _bare(text), _bare(fact.value)
    if not value or states_exactly(text, fact):
        return states_exactly(text, fact)
    runs = figures.runs(fact.value)
    if runs and (len(value) <= _SHORT_VALUE or _DATE.fullmatch(fact.value)):
        return any(figures.holds(fact.value, run) for run in figures.runs(text))
    items = [_bare(item) for item in re.split(r"[、\s]", fact.value)]
    if any(len(item) > 1 and item in said for item in items):
        return True
    shared = len(pairs(value) & pairs(said))
    return share(pairs(value), pairs(said)) >= 0.6 or shared >= _SHORT_VALUE


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", fold(text))
