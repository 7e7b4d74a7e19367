"""One turn, from a dialog to a reply. Chat, batch replies and evaluation all come through here."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np

from msdf.config import Decoding
from msdf.corpora import parse_dialog
from msdf.dialog import Candidate, Dialog, Message, Reply
from msdf.errors import InputError, validated
from msdf.folder import ModelFolder
from msdf.knowledge.base import Knowledge, KnowledgeItem
from msdf.knowledge.finding import Finding
from msdf.knowledge.matching import Matcher
from msdf.knowledge.search import find
from msdf.runtime.decoding import sample_pool
from msdf.runtime.engine import EngineName, open_engine
from msdf.runtime.meanings import Meanings
from msdf.selection import plain
from msdf.selection.claims import ACTION
from msdf.selection.grounding import Grounding, malformed
from msdf.selection.ranking import Ranker
from msdf.text.corrections import correct, tidy
from msdf.text.layout import Layout

AnyKnowledge = Knowledge | str | Path | Iterable[KnowledgeItem]
# The generator seldom copies more characters than this without a slip, so longer values are quoted at once.
_LONGEST_GENERATED = 80


class Bot:
    def __init__(
        self, folder: ModelFolder, engine: EngineName | None = None, threads: int | None = None, workers: int = 1
    ) -> None:
        if workers < 1:
            raise InputError("workers must be at least 1")
        config = folder.generator.config
        self.folder, self.workers = folder, workers
        self.engine = open_engine(folder, engine, threads)
        self.layout = Layout(folder.generator.tokenizer, config.limits, config.sources)
        self.ranker = Ranker(folder, self.engine)
        self.matcher = Matcher(folder.matcher, threads)
        self.meanings = Meanings(folder.generator.tokenizer, self.matcher.meanings if config.meaning else None)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        engine: EngineName | None = None,
        threads: int | None = None,
        workers: int = 1,
    ) -> Self:
        """Load the starter, a model folder or a hub name. `reply` runs `workers` turns at a time, each on `threads`."""
        return cls(ModelFolder.open(model), engine, threads, workers)

    def chat(
        self,
        knowledge: AnyKnowledge = (),
        persona: str | Sequence[str] = (),
        profile: Mapping[str, Any] | None = None,
        situation: str = "",
        goals: str | Sequence[str] = (),
        *,
        seed: int | None = None,
        **decoding: Any,
    ) -> Chat:
        """Start a conversation. Further keywords are `Decoding` settings."""
        settings = {"persona": persona, "profile": profile, "situation": situation, "goals": goals}
        dialog = validated(Dialog, {"messages": [], **settings})
        return Chat(self, dialog, _indexed(knowledge), seed, self.decoding(**decoding))

    def reply(
        self,
        dialogs: Iterable[Dialog | Mapping[str, Any]],
        *,
        knowledge: AnyKnowledge = (),
        seed: int | None = None,
        **decoding: Any,
    ) -> list[Reply]:
        """Answer each dialog, in order. With a seed, a reply doesn't depend on the other dialogs."""
        if isinstance(dialogs, Dialog | Mapping | str):
            raise InputError("reply takes a list of dialogs: put this one in brackets")
        parsed = [d if isinstance(d, Dialog) else parse_dialog(d, f"dialogs[{at}]") for at, d in enumerate(dialogs)]
        shared, settings = _indexed(knowledge), self.decoding(**decoding)
        return list(self.turns((dialog.unanswered() for dialog in parsed), shared, seed, settings))

    def turns(
        self, dialogs: Iterable[Dialog], knowledge: Knowledge | None, seed: int | None, decoding: Decoding
    ) -> Iterator[Reply]:
        """A `turn` for each dialog, in order and as they come."""
        if knowledge and self.workers > 1:  # or each worker would build the indexes
            knowledge.prepare(self.matcher)
        return self.side_by_side(lambda dialog: self.turn(dialog, knowledge, seed, decoding), dialogs)

    def side_by_side[Result](self, work: Callable[[Dialog], Result], dialogs: Iterable[Dialog]) -> Iterator[Result]:
        if self.workers == 1:
            yield from map(work, dialogs)
            return
        with ThreadPoolExecutor(self.workers) as pool:
            yield from pool.map(work, dialogs, buffersize=4 * self.workers)

    def prepare(self, knowledge: Knowledge) -> None:
        """Load and index now what the first questions would otherwise wait for."""
        knowledge.prepare(self.matcher)
        self.turn(Dialog(messages=[]), None, 0, self.decoding())

    def decoding(self, **changes: Any) -> Decoding:
        """The model's own settings, with those changes that aren't None."""
        given = {key: value for key, value in changes.items() if value is not None}
        return validated(Decoding, self.folder.decoding.model_dump() | given)

    def turn(self, dialog: Dialog, knowledge: Knowledge | None, seed: int | None, decoding: Decoding) -> Reply:
        if decoding.grounding:
            finding = find(dialog, knowledge, self.matcher)
        else:
            finding = Finding("talk", dialog.knowledge + (knowledge.facts if knowledge else []))
        match finding.mode:
            case "clarify":
                return plain.clarified(dialog, finding.choices)
            case "missing" | "no match" | "action":
                return plain.abstained(dialog, finding.mode)
            case "recommend":
                return plain.recommended(finding.facts, finding.has_more)
            case "quote":
                return plain.quoted(finding.facts)
            case "lookup" if sum(len(fact.value) for fact in finding.facts) > _LONGEST_GENERATED:
                return plain.quoted(finding.facts)
            case "lookup":  # the facts are settled, so the rest could only lead the generator astray
                dialog = Dialog(messages=dialog.messages[-1:], knowledge=finding.facts)
            case "talk":
                dialog = dialog.model_copy(update={"knowledge": finding.facts})
        return self._generate(dialog, finding, decoding, _random(seed, dialog))

    def _generate(self, dialog: Dialog, finding: Finding, decoding: Decoding, random: np.random.Generator) -> Reply:
        """The best candidate that passes. With none, the facts are quoted, or small talk gets a second pool."""
        grounding = Grounding(dialog, finding, self.matcher)
        required = [finding.about_bot] if finding.about_bot else [group[0] for group in finding.asked]
        rejected: list[Candidate] = []
        for _ in range(1 if required else 2):
            pool, faults = self._sample(dialog, decoding, random)
            if decoding.grounding:
                faults = {text: fault or grounding.fault(text) for text, fault in faults.items()}
            rejected += [Candidate(text=text, rejected=fault) for text, fault in faults.items() if fault]
            if passed := [text for text, fault in faults.items() if not fault]:
                scores = self.ranker.scores(dialog, passed, pool, decoding)
                ranked = sorted(zip(passed, scores, strict=True), key=lambda pair: -pair[1])
                best, candidates = ranked[0][0], [Candidate(text=text, score=score) for text, score in ranked]
                return Reply(
                    text=best, kind="generated", facts=grounding.facts_in(best), candidates=candidates + rejected
                )
        if required:
            return plain.quoted(required, rejected)
        return plain.abstained(
            dialog, "action" if any(c.rejected == ACTION for c in rejected) else "no reply", rejected
        )

    def _sample(
        self, dialog: Dialog, decoding: Decoding, random: np.random.Generator
    ) -> tuple[Counter[str], dict[str, str | None]]:
        """Lay out, sample and restore: how often each text was drawn, and what is wrong with its form, if anything."""
        turn = self.layout(dialog)
        pool: Counter[str] = Counter()
        faults: dict[str, str | None] = {}
        for sample in sample_pool(self.engine, self.meanings, turn, decoding, self.layout.limits.reply, random):
            text = correct(tidy(turn.names.decode(self.layout.without_goal(sample.tokens)), dialog), dialog)
            pool[text] += sample.draws
            faults.setdefault(text, malformed(text, sample.finished, dialog))
        return pool, faults


class Chat:
    """One conversation. `dialog` holds it, in the project's own format."""

    def __init__(self, bot: Bot, dialog: Dialog, knowledge: Knowledge, seed: int | None, decoding: Decoding) -> None:
        self.bot, self.dialog, self.knowledge, self.seed, self.decoding = bot, dialog, knowledge, seed, decoding

    def say(self, text: str) -> Reply:
        message = validated(Message, {"role": "user", "content": text})
        if not message.content.strip():
            raise InputError("say needs some text. To let the bot speak first, call open().")
        return self._answer([*self.dialog.messages, message])

    def open(self) -> Reply:
        """Let the bot speak first."""
        return self._answer(self.dialog.messages)

    def _answer(self, messages: list[Message]) -> Reply:
        reply = self.bot.turn(
            self.dialog.model_copy(update={"messages": messages}), self.knowledge, self.seed, self.decoding
        )
        self.dialog.messages = [*messages, Message(role="assistant", content=reply.text, facts=reply.facts)]
        return reply


def _indexed(knowledge: AnyKnowledge) -> Knowledge:
    return knowledge if isinstance(knowledge, Knowledge) else Knowledge(knowledge or ())


def _random(seed: int | None, dialog: Dialog) -> np.random.Generator:
    """A stream of its own for each turn, which the seed and the turn alone decide."""
    if seed is None:
        return np.random.default_rng()
    return np.random.default_rng([seed % 2**64, len(dialog.messages), zlib.crc32(dialog.question.encode())])
