"""A system's replies to a corpus, kept in a file so that systems can be compared later."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from msdf.corpora import read_dialogs
from msdf.dialog import Dialog, Fact, Strict
from msdf.errors import InputError, validated
from msdf.files import parse_json, read_lines, write_text
from msdf.selection.statements import states, states_exactly, unsupported_claim


class Case(NamedTuple):
    """One bot turn of a corpus. `number` is its dialog's place in the file."""

    file: str
    skill: str
    number: int
    dialog: Dialog
    reference: str
    facts: list[Fact]
    """Those that the reference rests on, as the corpus lists them or as it spells them out."""

    def answered(self, reply: str, kind: str, signature: str, used: Sequence[Fact] = ()) -> Answer:
        """`used` are the facts that the reply drew from knowledge outside the dialog."""
        told = [message.content for message in self.dialog.messages if message.role == "user"]
        sources = [*self.dialog.source_texts(), *told, *map(str, used)]
        place = {
            "file": self.file,
            "skill": self.skill,
            "dialog": self.number,
            "right_fact": any(states(reply, fact) for fact in self.facts) if self.facts else None,
            "unsupported": kind != "clarified" and unsupported_claim(reply, sources) is not None,
        }
        return Answer.model_validate(
            place | {"reference": self.reference, "reply": reply, "kind": kind, "signature": signature}
        )


class Answer(Strict):
    version: Literal[1] = 1
    file: str
    skill: str
    dialog: int
    reference: str
    reply: str
    kind: str
    right_fact: bool | None = None
    unsupported: bool = False
    signature: str


def skill_of(dialog: Dialog) -> str:
    if dialog.persona:
        return "persona"
    if dialog.profile or dialog.situation:
        return "recommendation"
    return "knowledge" if dialog.knowledge else "chat"


def read_cases(path: Path, limit: int | None = None) -> list[Case]:
    """Every bot turn of a file, or the first `limit`. A sample's history is context, and is not scored."""

    def cases() -> Iterator[Case]:
        for number, dialog in enumerate(read_dialogs(path)):
            topics = {fact.subject for fact in dialog.knowledge}
            telling = [fact for fact in dialog.knowledge if len(fact.value) > 1 and fact.value not in topics]
            for before, message in dialog.bot_turns(dialog.context):
                facts = message.facts or [fact for fact in telling if states_exactly(message.content, fact)]
                yield Case(str(path), skill_of(dialog), number, before, message.content, facts)

    if not (found := list(islice(cases(), limit))):
        raise InputError(f"{path}: holds no bot reply to score against. For a test file, use `msdf reply`.")
    return found


def save_answers(path: Path, answers: Iterable[Answer]) -> None:
    write_text(path, "".join(answer.model_dump_json() + "\n" for answer in answers))


def load_answers(path: Path) -> list[Answer]:
    lines = [(number, line) for number, line in enumerate(read_lines(path), 1) if line.strip()]
    if not lines:
        raise InputError(f"{path}: holds no replies")
    return [validated(Answer, parse_json(line, path, number), f"{path}:{number}") for number, line in lines]
