"""Training examples drawn, without end, from lists of the ways that people ask."""

import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from random import Random

from msdf.dialog import Dialog, Fact, Message, Strict
from msdf.errors import InputError, validated
from msdf.files import read_text
from msdf.text.cues import pairs as bigrams
from msdf.text.cues import share
from msdf.text.phrases import column_phrase
from msdf.text.wording import fold, stated
from msdf.training.pairs import Pair

_ALIKE = 0.13
_SPELT_OUT = ("@的{}是多少", "@的{}是什么", "@{}", "@的{}呢", "@{}多少", "@{}怎么样", "查一下@的{}", "{}")
_OPENINGS = (
    *[""] * 12,
    "请问",
    "那",
    "你好，",
    "我想问下",
    "老板，",
    "想知道",
    "帮我看看",
    "对了，",
    "问一下，",
    "你们",
)
_ENDINGS = ("", "", "", "？", "？", "？", "啊", "呀？", "呢？", "啊？")


class Wordings(Strict):
    """The format is described in recipes/wordings.toml."""

    columns: list[tuple[str, str, str]]
    persona: list[tuple[str, str]]
    topics: list[tuple[str, str]]
    frames: str = "@"
    activities: list[str] = []
    talk: str
    names: str
    pointers: str
    shared: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> Wordings:
        try:
            return validated(cls, tomllib.loads(read_text(path)), path)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: not valid TOML: {error}") from None

    def pairs(self, random: Random) -> Iterator[Pair]:
        columns = [[*map(self._choices, column)] for column in self.columns]
        weights = [(len(headers) + len(questions)) ** 0.7 for headers, _, questions in columns]
        names, pointers, talk, frames = map(self._choices, (self.names, self.pointers, self.talk, self.frames))
        while True:
            if (kind := random.random()) < 0.55:
                headers, cells, questions = random.choices(columns, weights)[0]
                key = random.choice(questions if random.random() < 0.8 else headers)
                name = random.choice(names) * (random.random() < 0.35)
                subject = name or random.choice(pointers) * (random.random() < 0.7)
                question = _dressed(random, _about(subject, key, headers, random))
                target = column_phrase(random.choice(headers), random.choice(cells) * (random.random() < 0.8))
                yield Pair(question, target, True, fold(name), key, frozenset(headers + questions))
            elif kind < 0.68 and self.activities:
                words = self._choices(random.choice(self.activities))
                one, other = (random.choice(frames).replace("@", word) for word in random.choices(words, k=2))
                yield Pair(_dressed(random, one), fold(other + "？"), True, None, words[0], frozenset(words))
            elif kind < 0.88:
                questions, sentences = map(self._choices, random.choice(self.topics))
                key, other = random.sample(questions, 2)
                target = random.choice(sentences) if sentences and random.random() < 0.3 else other
                yield Pair(
                    _dressed(random, key),
                    fold(target + random.choice(("", "？"))),
                    True,
                    None,
                    key,
                    frozenset(questions),
                )
            elif kind < 0.96:
                sentences, questions = map(self._choices, random.choice(self.persona))
                key = random.choice(questions)
                question = key + random.choice(_ENDINGS)
                yield Pair(fold(question), fold(random.choice(sentences)), False, "", key, frozenset(questions))
            else:
                said = "，".join(random.sample(talk, random.choice((1, 1, 2)))) + random.choice(("", "", "！", "。"))
                yield Pair(fold(said), None, False, "")

    def dialogs(self, random: Random) -> Iterator[Dialog]:
        """A question for one or two cells of a row, those cells, and a sentence that states them."""
        columns = [[*map(self._choices, column)] for column in self.columns]
        names, pointers = map(self._choices, (self.names, self.pointers))
        while True:
            asked: list[str] = []
            name, facts = random.choice(names), []
            subject = name if random.random() < 0.6 else random.choice(pointers) * (random.random() < 0.7)
            for headers, cells, questions in random.sample(columns, min(len(columns), random.choice((1, 1, 1, 2)))):
                facts.append(Fact(name, random.choice(headers), random.choice(cells)))
                key = random.choice(questions) if random.random() < 0.8 else facts[-1].predicate
                asked.append(_about(subject * (not asked), key, headers, random))
            question = random.choice(_OPENINGS) + "，".join(asked) + random.choice(_ENDINGS)
            answer = f"{name}的{'，'.join(stated(*fact[1:]) for fact in facts)}。"
            messages = [Message(role="user", content=question), Message(role="assistant", content=answer)]
            yield Dialog(messages=messages, knowledge=facts)

    def _choices(self, text: str) -> list[str]:
        parts = (self.shared.get(part[1:], part).split() if part[0] == "$" else [part] for part in text.split())
        return [choice.replace("_", " ") for part in parts for choice in part]


def rewordings(path: Path, random: Random) -> Iterator[Pair]:
    """A line holds wordings of one question, the formal one first. Empty lines set one business's apart."""
    sheets = enumerate(read_text(path).split("\n\n"))
    lines = [(sheet, line.split()) for sheet, text in sheets for line in text.splitlines() if len(line.split()) > 1]
    words = [bigrams("".join(wordings)) for _, wordings in lines]

    @cache
    def fits(number: int) -> frozenset[str]:
        """Businesses share questions, so a like line of another's is no negative."""
        alike = (
            wordings
            for (sheet, wordings), theirs in zip(lines, words, strict=True)
            if sheet != lines[number][0] and share(words[number], theirs) >= _ALIKE
        )
        return frozenset(chain(lines[number][1], *alike))

    while lines:
        wordings = lines[number := random.randrange(len(lines))][1]
        key = random.choice(wordings[1:])
        target = wordings[0] if random.random() < 0.6 else random.choice([w for w in wordings if w != key] or wordings)
        yield Pair(_dressed(random, key), fold(target + random.choice(("", "？"))), True, None, key, fits(number))


def _about(subject: str, key: str, headers: list[str], random: Random) -> str:
    """A question about the subject, from one of a column's wordings or headers."""
    wording = random.choice(_SPELT_OUT).format(key) if key in headers else key
    wording = wording if "@" in wording else f"@{wording}"
    return (wording if subject else wording.replace("@的", "")).replace("@", subject)


def _dressed(random: Random, question: str) -> str:
    return fold(random.choice(_OPENINGS) + question + random.choice(_ENDINGS))
