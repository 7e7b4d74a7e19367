"""The one way from a Dialog to token ids. Training and serving both go through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from msdf.config import Limits, SourceName
from msdf.dialog import Dialog, Fact, Message
from msdf.text.cues import Cue, FactCues, message_cue
from msdf.text.placeholders import Placeholders, topics_of, user_name
from msdf.text.tokenizer import Tokenizer, Tokens

# A full history is cut back to this share of its limit, so that its start stays put for the next few turns.
_HISTORY_REFILL = 0.6
_LONGEST_TOKEN = 16


class Line(NamedTuple):
    """One message, fact, goal or persona sentence."""

    tokens: Tokens
    cue: Cue


@dataclass(frozen=True)
class Turn:
    """What the networks read for one reply. A source that the dialog lacks has no lines."""

    sources: dict[SourceName, list[Line]]
    names: Placeholders


class Layout:
    def __init__(self, tokenizer: Tokenizer, limits: Limits, sources: Sequence[SourceName]) -> None:
        self.tokenizer = tokenizer
        self.limits = limits
        self.sources = sources
        self._special = tokenizer.special
        self._placeholders = lru_cache(maxsize=4)(lambda topics, user: Placeholders(tokenizer, topics, user))

    def __call__(self, dialog: Dialog) -> Turn:
        names = self.names(dialog)
        sources: dict[SourceName, list[Line]] = {"history": self.history(dialog.messages, names)}
        if "knowledge" in self.sources:
            sources["knowledge"] = self._knowledge(dialog, names)
        if "persona" in self.sources:
            sources["persona"] = self._persona(dialog, names)
        return Turn(sources, names)

    def names(self, dialog: Dialog) -> Placeholders:
        topics = tuple(topics_of(dialog)) if "knowledge" in self.sources else ()
        return self._placeholders(topics, user_name(dialog) if "persona" in self.sources else "")

    def target(self, message: Message, names: Placeholders) -> Tokens:
        """What the generator should write: `[goal]…[goal]` where the goal is known, the reply, and `[EOS]`."""
        mark = self._special["[goal]"]
        prefix = (mark, *self.tokenizer.encode(message.goal), mark) if message.goal else ()
        return (*prefix, *names.encode(message.content), self._special["[EOS]"])[: self.limits.reply]

    def without_goal(self, tokens: Sequence[int]) -> Tokens:
        """A generated reply without its goal prefix or `[EOS]`. An unclosed prefix leaves nothing."""
        mark = self._special["[goal]"]
        body = [token for token in tokens if token != self._special["[EOS]"]]
        if body[:1] == [mark]:
            body = body[body.index(mark, 1) + 1 :] if mark in body[1:] else []
        return tuple(body)

    def topic_names(self, knowledge: Sequence[int]) -> dict[int, Tokens]:
        """Each placeholder's name, read back from laid-out knowledge."""
        lines = (tuple(line) for ends, line in groupby(knowledge, self._special["[SEP]"].__eq__) if not ends)
        first_topic = self._special["[topic1]"]
        return {line[0]: line[1:] for line in lines if line[0] >= first_topic and self._special["[value]"] not in line}

    def history(self, messages: list[Message], names: Placeholders) -> list[Line]:
        room = self.limits.history - 1
        kept: list[tuple[Tokens, bool]] = []
        used = 0
        for message in messages[-room:]:
            is_bot = message.role == "assistant"
            speaker = self._special["[speaker2]" if is_bot else "[speaker1]"]
            text = names.encode(message.content[-room * _LONGEST_TOKEN :])[-(room - 2) :]
            kept.append(((speaker, *text, self._special["[SEP]"]), is_bot))
            used += len(text) + 2
            if used > room:
                while len(kept) > 1 and used > room * _HISTORY_REFILL:
                    used -= len(kept.pop(0)[0])
        kept.insert(0, ((self._special["[BOS]"],), False))
        return [Line(tokens, message_cue(len(kept) - 1 - at, is_bot)) for at, (tokens, is_bot) in enumerate(kept)]

    def _knowledge(self, dialog: Dialog, names: Placeholders) -> list[Line]:
        """The situation, each topic's name, the facts, then the goals."""
        cue_of = FactCues(dialog)
        special = self._special
        before: list[Line] = []
        if dialog.situation:
            cue = cue_of(Fact("", "", dialog.situation))
            before += self._lines((special["[situation]"],), names.encode(dialog.situation), cue)
        for topic in names.topics:
            # The model sees each name once, so that it can tell a dish from a singer.
            before += self._lines((names.ids[topic],), self.tokenizer.encode(topic), cue_of(Fact(topic, "", topic)))
        goals: list[Line] = []
        for number, goal in enumerate(dialog.goals, 1):
            head = (special["[goal]"], *self.tokenizer.encode(str(number)))
            goals += self._lines(head, names.encode(goal), cue_of(Fact("", "", goal)))
        facts: list[Line] = []
        for fact in dialog.knowledge:
            subject = (names.ids[fact.subject],) if fact.subject in names.ids else names.encode(fact.subject)
            head = (*subject, *names.encode(fact.predicate), special["[value]"])
            facts += self._lines(head, names.encode(fact.value), cue_of(fact))
        goals = _fit(goals, self.limits.knowledge // 4)
        before = _fit(before, self.limits.knowledge // 4)
        return [*before, *_fit(facts, self.limits.knowledge - _length(before) - _length(goals)), *goals]

    def _persona(self, dialog: Dialog, names: Placeholders) -> list[Line]:
        """The bot's persona, then as much of the user's profile as there is room for."""
        cue_of = FactCues(dialog)
        persona: list[Line] = []
        for sentence in dialog.persona:
            persona += self._lines(
                (self._special["[speaker2]"],), names.encode(sentence), cue_of(Fact("", "", sentence))
            )
        profile: list[Line] = []
        for key, value in dialog.profile_items():
            head = (self._special["[profile]"], *names.encode(key), self._special["[value]"])
            profile += self._lines(head, names.encode(value), cue_of(Fact("", key, value)))
        persona = _fit(persona, self.limits.persona)
        return persona + _fit(profile, self.limits.persona - _length(persona))

    def _lines(self, head: Tokens, body: Tokens, cue: Cue) -> list[Line]:
        """A body longer than one line goes on in further lines under the same head."""
        head = head[-(self.limits.line // 2) :]
        width = self.limits.line - len(head) - 1
        return [Line((*head, *body[at : at + width], self._special["[SEP]"]), cue) for at in range(0, len(body), width)]


def _length(lines: Iterable[Line]) -> int:
    return sum(len(line.tokens) for line in lines)


def _fit(lines: list[Line], room: int) -> list[Line]:
    """Keep, once each and in their order, the lines that bear most on this turn. Among equals, short ones go first."""
    lines = list({line.tokens: line for line in lines}.values())
    if _length(lines) <= room:
        return lines

    def worth(index: int) -> float:
        asked, topical, _ = lines[index].cue
        return 2 * asked**2 + topical - len(lines[index].tokens) / 200

    kept = []
    for index in sorted(range(len(lines)), key=worth, reverse=True):
        if len(lines[index].tokens) <= room:
            room -= len(lines[index].tokens)
            kept.append(index)
    return [lines[index] for index in sorted(kept)]
