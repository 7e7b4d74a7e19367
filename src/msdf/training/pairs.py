"""What the question matcher learns from: questions, each with a text that it should be close to."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from msdf.dialog import Dialog
from msdf.errors import InputError
from msdf.files import read_lines
from msdf.text.phrases import POINTER, column_phrase
from msdf.text.wording import fold, is_question, without_gloss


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


def paraphrases(path: Path) -> Iterator[Pair]:
    for number, line in enumerate(read_lines(path), 1):
        if len(cells := line.split("\t")) != 3 and line.strip():
            raise InputError(f"{path}:{number}: expected two questions and a 0 or 1, separated by tabs")
        if cells[-1].strip() == "1":
            yield Pair(fold(cells[0]), fold(cells[1]))


def asked_in(dialog: Dialog, random: Random) -> Iterator[Pair]:
    """Each question that one column answers. With no facts at hand, remarks and questions to a persona are talk."""
    is_talk = not dialog.knowledge and not any(message.facts for message in dialog.messages)
    for before, message in dialog.bot_turns(dialog.context):
        question = fold(before.question)
        facts = message.facts or [fact for fact in dialog.knowledge if fact.value == message.content]
        if question and is_talk and (dialog.persona or not is_question(question)):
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


def texts_of(corpora: Sequence[Pairs]) -> list[str]:
    return [text for pairs in corpora for pair in pairs for text in (pair.question, pair.target) if text]
