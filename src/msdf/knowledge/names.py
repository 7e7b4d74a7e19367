"""Which rows a text names: in full, shortened, or with a slip."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from msdf.text.placeholders import name_pattern
from msdf.text.wording import fold, without_gloss

_CODES = re.compile(r"[a-z\d]+")
_TYPO_SCORE = 75


class Mention(NamedTuple):
    """A stretch of folded text, and the subjects that it may mean."""

    text: str
    subjects: list[str]
    exact: bool = True


class Names:
    def __init__(self, subjects: Iterable[str]) -> None:
        full: dict[str, list[str]] = defaultdict(list)
        short: dict[str, list[str]] = defaultdict(list)
        for subject in subjects:
            full[name := fold(subject)].append(subject)
            if (bare := without_gloss(name).strip("《》")) != name:
                short[bare].append(subject)
        self._subjects = {name: found for name, found in (short | full).items() if name}
        self._names = list(self._subjects)
        self._automaton = AhoCorasick(self._names)

    def named_in(self, text: str) -> list[Mention]:
        """Whole names in folded text, in order. Of two that overlap, the longer wins."""
        spans = self._automaton.find_matches_as_indexes(text, overlapping=True)
        kept: list[tuple[int, int]] = []
        for _, start, end in sorted(spans, key=lambda span: span[1] - span[2]):
            inside_code = (start and _is_code(text[start - 1 : start + 1])) or _is_code(text[end - 1 : end + 1])
            if not inside_code and all(end <= left or start >= right for left, right in kept):
                kept.append((start, end))
        return [Mention(text[start:end], self._subjects[text[start:end]]) for start, end in sorted(kept)]

    def resembling(self, phrase: str) -> Mention | None:
        """The names that a phrase is part of, or else those that it misspells. A model number is never bent."""
        if len(phrase) < 2:
            return None
        within = re.compile(name_pattern(phrase))
        names = [name for name in self._names if within.search(name)] if phrase in self._all_names else []
        if not names and len(phrase) >= 4:
            from rapidfuzz import fuzz, process

            close = process.extract(phrase, self._names, scorer=fuzz.ratio, score_cutoff=_TYPO_SCORE)
            alike = [(name, score) for name, score, _ in close if _model_numbers(name) == _model_numbers(phrase)]
            names = [name for name, score in alike if score == alike[0][1]]
        subjects = list(dict.fromkeys(subject for name in names for subject in self._subjects[name]))
        return Mention(phrase, subjects, exact=False) if subjects else None

    @cached_property
    def _all_names(self) -> str:
        return "\n".join(self._names)


def _is_code(pair: str) -> bool:
    return len(pair) == 2 and _CODES.fullmatch(pair) is not None


def _model_numbers(name: str) -> list[str]:
    return [code for code in _CODES.findall(name) if len(code) < 5 or not code.isalpha()]
