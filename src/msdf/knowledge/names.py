"""Which rows a text names: in full, shortened, or with a slip."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from anyascii import anyascii
from rapidfuzz.distance import OSA, LCSseq

from msdf.dialog import Fact
from msdf.knowledge.index import TextIndex
from msdf.text.wording import fold_all, without_gloss

_CODE = re.compile(r"[a-z]+|\d+|[一二三四五六七八九十](?=[号代期级栋座中])")
_PUNCTUATION = re.compile(r"[\W_]+")
_LONGEST_NAME, _COMPARED = 80, 60
# In a shorter name one other character makes another thing (东站, 西站), unless it sounds the same.
_LONG_ENOUGH_FOR_ANY_SLIP = 5
_CONTRASTS = set("大中小上下东西南北男女老少幼成初高低长短新旧红黄蓝绿黑白一二三四五六七八九十")


class Mention(NamedTuple):
    """A stretch of folded text, and the subjects that it may mean."""

    text: str
    subjects: list[str]
    exact: bool = True


class Names:
    def __init__(self, subjects: Collection[str], aliases: Sequence[Fact] = ()) -> None:
        """Each alias is a fact whose value also names its subject."""
        full: dict[str, list[str]] = {}
        short: dict[str, list[str]] = {}
        for name, subject in zip(fold_all(subjects), subjects, strict=True):
            full.setdefault(name, []).append(subject)
            if name.endswith((")", "》")):
                short.setdefault(without_gloss(name).strip("《》"), []).append(subject)
        for alias, fact in zip(fold_all([fact.value for fact in aliases]), aliases, strict=True):
            if len(alias) > (4 if alias.isdigit() and alias[0] != "0" else 2):  # or it may be a price, or chance
                short.setdefault(alias, []).append(fact.subject)
        self._subjects = short | full
        self._names = list(self._subjects)
        self._lengths = sorted({*map(len, self._names)} & {*range(1, _LONGEST_NAME)}, reverse=True)

    @cached_property
    def index(self) -> TextIndex:
        return TextIndex(self._names)

    def named_in(self, text: str) -> list[Mention]:
        """Whole names in folded text, in order. Of two that overlap, the longer wins."""
        kept: list[tuple[int, int]] = []
        for length in self._lengths:
            for start in (at for at in range(len(text) - length + 1) if text[at : at + length] in self._subjects):
                end = start + length
                inside_code = (start and _is_code(text[start - 1 : start + 1])) or _is_code(text[end - 1 : end + 1])
                if not inside_code and all(end <= left or start >= right for left, right in kept):
                    kept.append((start, end))
        return [Mention(text[start:end], self._subjects[text[start:end]]) for start, end in sorted(kept)]

    def resembling(self, phrase: str) -> Mention | None:
        """The names that a phrase shortens, or else those that it misspells. A model number is never bent."""
        if len(said := _PUNCTUATION.sub("", phrase)) < 2:
            return None
        near = [self._names[number] for number in self.index.near([phrase], _COMPARED)]
        near = [name for name in near if _keeps_codes(phrase, name)]
        for fits in (str.__eq__, _is_part, _misspells, _abbreviates):
            if names := [name for name in near if fits(said, _PUNCTUATION.sub("", name))]:
                subjects = dict.fromkeys(subject for name in names for subject in self._subjects[name])
                return Mention(phrase, list(subjects), exact=False)
        return None


def _is_code(pair: str) -> bool:
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def _keeps_codes(phrase: str, name: str) -> bool:
    """Numbers and short runs of letters must be the name's own. Longer words may be misspelt."""
    codes = {code for code in _CODE.findall(phrase) if len(code) < 5 or code.isdigit()}
    return codes <= {*_CODE.findall(name)}


def _is_part(said: str, name: str) -> bool:
    return said in name


def _abbreviates(said: str, name: str) -> bool:
    """Pieces of the name in order, as 贵都酒店 for 北京贵都大酒店."""
    pieces = [block.size for block in LCSseq.opcodes(said, name).as_matching_blocks() if block.size]
    return sum(pieces) == len(said) >= 3 and len(pieces) <= 3 and 2 * len(pieces) <= len(said) + 1


def _misspells(said: str, name: str) -> bool:
    if len(said) >= _LONG_ENOUGH_FOR_ANY_SLIP and OSA.distance(said, name, score_cutoff=1) == 1:
        return not (len(differing := {*said} ^ {*name}) == 2 and differing <= _CONTRASTS)
    for start in range(len(name) - len(said) + 1) if len(said) > 2 or len(name) == 2 else ():
        slips = [pair for pair in zip(said, name[start:], strict=False) if pair[0] != pair[1]]
        if len(slips) == 1 and _sound(slips[0][0]) == _sound(slips[0][1]):
            return True
    return len(said) >= 4 and sorted(said) == sorted(name) and OSA.distance(said, name) == 1


def _sound(character: str) -> str:
    """Pinyin, without the distinctions that many accents drop."""
    return re.sub("(?<=[zcs])h|(?<=n)g$", "", anyascii(character).lower())
