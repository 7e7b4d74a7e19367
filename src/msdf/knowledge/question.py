"""The user's last message, with what the steps of a search need to know of it. Each is worked out once, if at all."""

from functools import cached_property

from msdf.dialog import Dialog
from msdf.knowledge.names import Mention
from msdf.knowledge.topics import Topics, heard, subjects_of
from msdf.text import wording

_LOOK_BACK = 40


class Question:
    def __init__(self, dialog: Dialog, topics: Topics) -> None:
        self.dialog, self.topics, self.matcher = dialog, topics, topics.matcher
        self.text = heard(dialog.messages[-1]) if dialog.question else ""
        """Folded, and empty where the bot opens."""
        self.earlier = dialog.messages[: -1 if dialog.question else None][-_LOOK_BACK:]

    @property
    def asks(self) -> bool:
        """Whether it wants a fact, and is no small talk."""
        is_impersonal = wording.is_wh_question(self.text) and not wording.is_personal(self.text)
        return self.matcher.read(self.text).asks or (is_impersonal and len("".join(wording.content(self.text))) > 4)

    @cached_property
    def _names(self) -> tuple[list[Mention], list[str]]:
        has_rows = any(table.rows for table in self.topics.tables)
        mentions, unknown = self.topics.asked_about(self.text) if has_rows else ([], [])
        return [mention for mention in mentions if not self._is_kind_of_topic(mention)], unknown

    def _is_kind_of_topic(self, mention: Mention) -> bool:
        """酒店的电话 goes on with the hotel, though many names have 酒店."""
        if mention.exact or len(mention.subjects) == 1:
            return False
        rows = self.topics.rows(self.topic)
        parts = {part for fact in rows for part in (wording.without_gloss(fact.subject), fact.predicate, fact.value)}
        return any(wording.fold(part).endswith(mention.text) for part in parts if "、" not in part)

    @property
    def mentions(self) -> list[Mention]:
        return self._names[0]

    @property
    def named_in_full(self) -> list[Mention]:
        return [mention for mention in self.mentions if mention.exact]

    @property
    def unknown_names(self) -> list[str]:
        return self._names[1]

    @cached_property
    def topic(self) -> list[str]:
        """The subjects last talked about."""
        return self.topics.current(self.earlier)

    @cached_property
    def goals(self) -> str:
        """Folded, one a line."""
        return wording.fold("\n".join(self.dialog.goals))

    @cached_property
    def aimed_at(self) -> list[str]:
        """The subjects that the goals name."""
        return subjects_of(self.topics.named_in(self.goals))
