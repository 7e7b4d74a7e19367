"""Undo the word splits of published corpora, so that the model trains on text as people write it."""

import re
from typing import Any

_HAN = re.compile(r"[\u3400-\u9fff]")
_SPACES = re.compile(r"\s+")
_LETTER = r"A-Za-zÀ-ÖØ-öø-ž"
# The splitter put a space on each side of a real one, so two or more stand for a space that was typed.
# A single space is real only after a Latin word, or between a number and one.
_SPLIT = re.compile(rf"(\s{{2,}}|(?<=[{_LETTER}]) (?=[{_LETTER}\d])|(?<=\d) (?=[{_LETTER}]{{3}}))| ")
_SPLIT_DATE = re.compile(r"\b(\d\d) ?(\d\d) - (\d\d?) - (\d\d?)\b")


def join_words(text: str) -> str:
    """`生于 1974 - 10 - 18 的 Jon Voight` becomes `生于1974-10-18的Jon Voight`."""
    text = text.strip()
    words = text.split()
    if len(words) > 2 and (len(text) == 2 * len(words) - 1):  # LCCC splits even Latin words into characters
        return "".join(words)
    if len(words) > 2 and text == "   ".join(words) and not all(len(word) > 1 for word in words):
        text = " ".join(words)  # split twice over, as in the Tencent corpus
    return _SPLIT.sub(lambda match: " " if match[1] else "", text)


def _tidy_english(text: str) -> str:
    return _SPLIT_DATE.sub(r"\1\2-\3-\4", _SPACES.sub(" ", text.strip()))


def join_record(record: Any) -> Any:
    """Undo the splits in every string of a JSON value. English keeps its spaces."""
    text = str(record)
    join = join_words if len(_HAN.findall(text)) * 50 > len(text) else _tidy_english

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return join(value)
        if isinstance(value, list):
            return [walk(item) for item in value]
        if isinstance(value, dict):
            return {join(key): walk(item) for key, item in value.items()}
        return value

    return walk(record)
