"""The user's last message, with what the steps of a search need to know of it. Each is worked out once, if at all."""

from functools import cached_property

from msdf.dialog import Dialog
from msdf.knowledge.names import Mention
from msdf.knowledge.topics import Topics, heard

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
        return self.matcher.read(self.text).asks

    @cached_property
    def _names(self) -> tuple[list[Mention], list[str]]:
        has_rows = any(table.rows for table in self.topics.tables)
        return self.topics.asked_about(self.text) if has_rows else ([], [])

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
