"""What the question matcher learns from: questions, each with a text that it should be close to."""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from msdf.corpora import read_dialogs
from msdf.dialog import Dialog, Strict
from msdf.errors import InputError, validated
from msdf.files import read_lines, read_text
from msdf.text.cues import pairs as bigrams
from msdf.text.cues import share
from msdf.text.phrases import POINTER, column_phrase
from msdf.text.wording import fold, without_gloss
from msdf.training.recipe import Corpus

_WORDINGS_DRAWN = 20_000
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


class Pair(NamedTuple):
    """All text is folded. None means that the source doesn't say."""

    question: str
    target: str | None = None
    asks: bool | None = None
    name: str | None = None
    """The thing that the question names, or an empty string where it names none."""
    key: str = ""
    fits: frozenset[str] = frozenset()
    """The keys of all questions that the target suits. Those are no negatives for it."""


class Pairs(list[Pair]):
    def lengths(self, rows: np.ndarray) -> np.ndarray:
        """Characters in each target and question, (rows, 2)."""
        return np.array([(len(self[row].target or ""), len(self[row].question)) for row in rows]).reshape(-1, 2)


def read_pairs(corpus: Corpus, data: Path, seed: int) -> Pairs:
    """From wordings (.toml), rewordings (.txt), labelled pairs (.tsv) or dialogs. `limit` counts dialogs, or pairs."""
    random, pairs = Random(seed), Pairs()
    for path in corpus.files(data):
        if path.suffix == ".toml":
            pairs += islice(_Wordings.read(path).draw(random), corpus.limit or _WORDINGS_DRAWN)
        elif path.suffix == ".txt":
            pairs += islice(_rewordings(path, random), corpus.limit or _WORDINGS_DRAWN)
        elif path.suffix == ".tsv":
            pairs += islice(_paraphrases(path), corpus.limit)
        else:
            pairs += chain.from_iterable(_asked_in(d, random) for d in islice(read_dialogs(path), corpus.limit))
    if not pairs:
        raise InputError(f"{data / corpus.path}: holds no question to learn from")
    return pairs


def _paraphrases(path: Path) -> Iterator[Pair]:
    for number, line in enumerate(read_lines(path), 1):
        if len(cells := line.split("\t")) != 3 and line.strip():
            raise InputError(f"{path}:{number}: expected two questions and a 0 or 1, separated by tabs")
        if cells[-1].strip() == "1":
            yield Pair(fold(cells[0]), fold(cells[1]))


def _rewordings(path: Path, random: Random) -> Iterator[Pair]:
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


def _dressed(random: Random, question: str) -> str:
    return fold(random.choice(_OPENINGS) + question + random.choice(_ENDINGS))


def _asked_in(dialog: Dialog, random: Random) -> Iterator[Pair]:
    """Each question that one column answers. What is said to a persona with no knowledge is small talk."""
    for before, message in dialog.bot_turns(dialog.context):
        question = fold(before.question)
        facts = message.facts or [fact for fact in dialog.knowledge if fact.value == message.content]
        if question and dialog.persona and not dialog.knowledge:
            yield Pair(question, asks=False)
        if not question or len({fact[:2] for fact in facts}) != 1 or not facts[0].predicate:
            continue
        subject, predicate, value = facts[0]
        name = next((form for form in (fold(subject), without_gloss(fold(subject))) if form in question), "")
        target = column_phrase(predicate, value * (random.random() < 0.8))
        if name and random.random() < 0.3:  # as a question is matched with a sentence of notes
            target = fold(f"{name}的{predicate}是{value[:12]}")
        elif name:
            stand_in = POINTER if random.random() < 0.8 else ""
            question, name = question.replace(name + "的" * (not stand_in and f"{name}的" in question), stand_in), ""
        # A first question that lacks the subject spells it in some other way.
        known = name or POINTER in question or len(before.messages) > 1
        yield Pair(question, target, True, name if known else None, predicate, frozenset([predicate]))


class _Wordings(Strict):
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
    def read(cls, path: Path) -> "_Wordings":
        try:
            return validated(cls, tomllib.loads(read_text(path)), path)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: not valid TOML: {error}") from None

    def draw(self, random: Random) -> Iterator[Pair]:
        columns = [[*map(self._choices, column)] for column in self.columns]
        weights = [(len(headers) + len(questions)) ** 0.7 for headers, _, questions in columns]
        names, pointers, talk, frames = map(self._choices, (self.names, self.pointers, self.talk, self.frames))
        while True:
            if (kind := random.random()) < 0.55:
                headers, cells, questions = random.choices(columns, weights)[0]
                key = random.choice(questions if random.random() < 0.8 else headers)
                wording = random.choice(_SPELT_OUT).format(key) if key in headers else key
                name = random.choice(names) * (random.random() < 0.35)
                subject = name or random.choice(pointers) * (random.random() < 0.7)
                wording = wording if "@" in wording else f"@{wording}"
                question = _dressed(random, (wording if subject else wording.replace("@的", "")).replace("@", subject))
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

    def _choices(self, text: str) -> list[str]:
        parts = (self.shared.get(part[1:], part).split() if part[0] == "$" else [part] for part in text.split())
        return [choice.replace("_", " ") for part in parts for choice in part]


def texts_of(corpora: Sequence[Pairs]) -> list[str]:
    return [text for pairs in corpora for pair in pairs for text in (pair.question, pair.target) if text]
