"""Chit-chat with no knowledge: LCCC, Weibo, Douban, Tencent and Emotional."""

from typing import Any

from pydantic import BaseModel, field_validator

from msdf.corpora.turns import alternate
from msdf.dialog import Dialog


class Post(BaseModel):
    """One post and its reply. The `knowledge` of these corpora holds labels or retrieved posts, not facts."""

    history: str
    response: str | None = None

    def dialog(self) -> Dialog:
        history = [turn for turn in self.history.split("\t") if turn]
        texts = [*history, self.response] if self.response else history
        return Dialog(messages=alternate(texts, bot_opens=len(history) % 2 == 0), context=len(history))


class Session(BaseModel):
    """Bare turns, the last of them the bot's."""

    turns: list[str]

    @field_validator("turns", mode="before")
    @classmethod
    def _drop_labels(cls, raw: list[Any]) -> list[Any]:
        """The Emotional corpus pairs each turn with its emotion."""
        return [turn[0] if isinstance(turn, list) and len(turn) == 2 else turn for turn in raw]

    def dialog(self) -> Dialog:
        return Dialog(messages=alternate(self.turns, bot_opens=len(self.turns) % 2 == 1))
