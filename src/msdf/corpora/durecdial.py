"""DuRecDial 1.0 and 2.0: the bot works through a list of goals toward a recommendation."""

import re
from typing import Any

from pydantic import AliasChoices, Field, field_validator

from msdf.corpora.turns import Turns
from msdf.dialog import Dialog, FactField

_MARK = re.compile(r"^\[(\d+)\]\s*")
_QUOTED = re.compile(r"『\s*(.+?)\s*』")
_GREETINGS = ("寒暄", "Greetings")
_LONGEST_TOPIC = 40


class DuRecDial(Turns):
    goal: str | list[list[str]] = ""
    knowledge: list[FactField] = []
    situation: str = ""
    profile: dict[str, str | list[str]] = Field(default={}, validation_alias=AliasChoices("user_profile", "profile"))

    @field_validator("knowledge", mode="before")
    @classmethod
    def _merge_turns(cls, raw: Any) -> Any:
        """Version 2.0 lists each turn's own facts. The bot gets them all, or it would be told what to say."""
        if not isinstance(raw, list):
            return raw
        nested = [item if isinstance(item, list) and all(isinstance(x, list) for x in item) else [item] for item in raw]
        return [fact for facts in nested for fact in facts]

    def dialog(self) -> Dialog:
        steps = self._steps()
        messages = self.messages(bot_opens=bool(steps) and steps[0][0] in _GREETINGS)
        # The triple form lists only the first and last goals, so its marks can't be looked up.
        kinds = {str(number): kind for number, (kind, _) in enumerate(steps, 1)} if isinstance(self.goal, str) else {}
        goal = ""
        for message in messages:
            if mark := _MARK.match(message.content):
                message.content = message.content[mark.end() :]
                goal = kinds.get(mark[1], "")
            message.goal = goal
        return Dialog(
            messages=messages,
            knowledge=list(dict.fromkeys(self.knowledge)),
            profile=self.profile,
            situation=self.situation,
            goals=[f"{kind}：{'、'.join(topics)}" if topics else kind for kind, topics in steps],
            context=self.context,
        )

    def _steps(self) -> list[tuple[str, list[str]]]:
        """Each goal's kind and topics, without the instructions that were written for the corpus's authors."""
        if not isinstance(self.goal, str):
            return [(step[0], [step[-1]] if step[-1] not in ("", step[0]) else []) for step in self.goal if step]
        known = {part for fact in self.knowledge for part in (fact.subject, fact.value)}
        steps = []
        for step in filter(None, self.goal.split("-->")):
            kind, _, detail = _MARK.sub("", step.strip()).partition("(")
            if re.search("Bot|User", detail):
                topics = [name for name in _QUOTED.findall(detail) if name in known and len(name) <= _LONGEST_TOPIC]
            else:
                topics = [detail.removesuffix(")")] if detail else []
            steps.append((kind.strip(), list(dict.fromkeys(topics))))
        return steps
