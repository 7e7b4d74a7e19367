"""What a reply states."""

import re
from collections.abc import Sequence

from msdf.dialog import Fact
from msdf.text import figures
from msdf.text.cues import pairs, share
from msdf.text.wording import content, fold

_DATE = re.compile(r"\d{4}[-/]\d\d?(?:[-/]\d\d?)?")
_PUNCTUATION = re.compile(r"[\W_]+")
_TITLE = re.compile(r"[《『]([^《》『』]+)[》』]")
_SHORT_VALUE = 8
# The frame of a sentence about oneself, around what it tells.
_FRAME = re.compile(
    r"我们?|一[名个位只条家种]|非常|特别|比较|喜欢|热爱|爱好|今年|平时|经常|已经|目前|就是|来自|名字|职业|工作|[最很爱叫姓住养个挺真不没]"
)
_NEGATIVE = re.compile(r"不(?!错|过)|没|讨厌|否|无(?!聊)")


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


def unsupported_figure(text: str, sources: Sequence[str]) -> str | None:
    """The first figure of the text that none of the sources has."""
    missing = (run for run in figures.runs(text) if not any(figures.holds(source, run) for source in sources))
    return next((text[run[0].start : run[-1].end] for run in missing), None)


def titles(text: str) -> list[str]:
    return _TITLE.findall(text)


def unsupported_claim(text: str, sources: Sequence[str]) -> str | None:
    """A figure or a title that none of the sources has."""
    missing = (title for title in titles(text) if fold(title) not in fold("\n".join(sources)))
    return unsupported_figure(text, sources) or next(missing, None)


def gist(sentence: str) -> str:
    """What a sentence about a person tells: 咖啡师 in 我是一名咖啡师."""
    return "".join(content(_FRAME.sub("，", fold(sentence))))


def is_negative(text: str) -> bool:
    return _NEGATIVE.search(text) is not None


def tells(text: str, sentence: str) -> bool:
    """Whether a reply says what a persona's sentence does, in the same words where they matter."""
    parts = content(_FRAME.sub("，", fold(sentence)))
    return all(part in fold(text) for part in parts) and (is_negative(text) or not is_negative(sentence))


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", fold(text))
