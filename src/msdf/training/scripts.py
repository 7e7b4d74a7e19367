"""Dialogs drawn from scripts: short situations, each in many wordings. docs/training.md has the format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby
from pathlib import Path
from random import Random

from msdf.dialog import Dialog, Fact, Message
from msdf.errors import InputError
from msdf.files import read_lines

SCRIPTS = ".talk"
_LINE = re.compile(r"(?:(?P<key>user|bot|topic|persona|fact|goal)\s*[:：]|(?P<slot>[a-z]+)\s*=)(?P<choices>.*)", re.I)
_SLOT = re.compile(r"\{([a-z]+)\}", re.I)
_SCRIPTS_A_DIALOG, _UNSPOKEN = (3, 9), (1, 4)
# How often a user goes on with a script, where they might change the subject.
_GOES_ON = 0.8


@dataclass
class Script:
    """`lines` pairs each key with its wordings."""

    place: str
    slots: dict[str, list[str]] = field(default_factory=dict)
    lines: list[tuple[str, list[str]]] = field(default_factory=list)

    def under(self, *keys: str) -> list[str]:
        return [wording for key, wordings in self.lines if key in keys for wording in wordings]

    @cached_property
    def marks(self) -> set[str]:
        return {self.place, *self.under("topic")}


def read_scripts(path: Path) -> Iterator[Script]:
    numbered = enumerate(map(str.strip, read_lines(path)), 1)
    for block in (list(lines) for filled, lines in groupby(numbered, lambda line: bool(line[1])) if filled):
        script = Script(f"{path}:{block[0][0]}")
        for number, text in block:
            match = _LINE.fullmatch(text)
            choices = [choice.strip() for choice in re.split("[|｜]", match["choices"])] if match else []
            if not match or not all(choices):
                raise InputError(
                    f"{path}:{number}: expected `key: a|b` or `slot=a|b`, with a known key and no empty part"
                )
            if match["slot"]:
                script.slots[match["slot"]] = choices
            elif match["key"].lower() == "fact" and any(choice.count(",") < 2 for choice in choices):
                raise InputError(f"{path}:{number}: a fact is subject,predicate,value")
            else:
                script.lines.append((match["key"].lower(), choices))
        if not script.under("bot"):
            raise InputError(f"{script.place}: this script has no bot line")
        yield script


def scripted_dialogs(paths: Iterable[Path], asides: Iterable[Path], random: Random) -> Iterator[Dialog]:
    """Each strings several scripts together, about half of them asides. Where some have a goal, one of those opens."""
    scripts, others = ([script for path in files for script in read_scripts(path)] for files in (paths, asides))
    openers = [script for script in scripts if script.under("goal")]
    scripts = [script for script in scripts if not script.under("goal")]
    _check_slots(openers, scripts + others)
    pools = [(pool, list(accumulate(map(_weight, pool)))) for pool in (scripts, others) if pool]
    settings = [script for script in scripts if script.under("persona", "fact")]
    while openers or pools:
        draft = _Draft(random)
        if openers:
            draft.open_with(random.choice(openers))
        for pool, weights in random.choices(pools, k=random.randint(*_SCRIPTS_A_DIALOG)) if pools else ():
            draft.add(random.choices(pool, cum_weights=weights)[0])
        # Some facts and persona sentences never come up, so that the bot has to choose.
        free = list(filter(draft.has_room_for, settings))
        for script in random.choices(free, k=random.randint(*_UNSPOKEN)) if free else ():
            draft.add(script, spoken=False)
        yield draft.dialog()


def _weight(script: Script) -> float:
    return (len(script.under("user")) or 1) ** 0.8


def _check_slots(openers: Sequence[Script], rest: Sequence[Script]) -> None:
    shared = set.intersection(*(set(script.slots) for script in openers)) if openers else set()
    for script in (*openers, *rest):
        used = {slot for _, wordings in script.lines for wording in wordings for slot in _SLOT.findall(wording)}
        if missing := used - shared - script.slots.keys():
            raise InputError(f"{script.place}: the slot {min(missing)} has no values")


class _Draft:
    """One dialog as it is put together."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._shared: dict[str, str] = {}
        self._taken: set[str] = set()
        self._settings: dict[str, list[str]] = {"persona": [], "fact": [], "goal": []}
        self._messages: list[Message] = []

    def open_with(self, script: Script) -> None:
        self._shared = self.add(script, whole=True)

    def has_room_for(self, script: Script) -> bool:
        """A second script on one topic could contradict the first."""
        return self._taken.isdisjoint(script.marks)

    def add(self, script: Script, spoken: bool = True, whole: bool = False) -> dict[str, str]:
        """Returns the slots' values."""
        random = self._random
        values = self._shared | {slot: random.choice(choices) for slot, choices in script.slots.items()}
        if not self.has_room_for(script):
            return values
        self._taken |= script.marks
        answered = False
        for key, wordings in script.lines:
            text = _SLOT.sub(lambda match: values[match[1]], random.choice(wordings))
            if key == "user" and answered and not whole:
                spoken &= random.random() < _GOES_ON
            answered |= key == "bot"
            if key in self._settings:
                self._settings[key].append(text)
            elif spoken and key != "topic":
                self._messages.append(Message(role="user" if key == "user" else "assistant", content=text))
        return values

    def dialog(self) -> Dialog:
        persona = self._shuffled("persona")
        knowledge = [Fact.parse(fact.split(",", 2)) for fact in self._shuffled("fact")]
        return Dialog(messages=self._messages, persona=persona, knowledge=knowledge, goals=self._settings["goal"])

    def _shuffled(self, key: str) -> list[str]:
        return self._random.sample(self._settings[key], len(self._settings[key]))
