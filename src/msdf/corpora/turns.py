"""What the published formats share: a whole `conversation`, or a `history` and its `response`."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from msdf.dialog import Message, Role

ROLES: tuple[Role, Role] = ("user", "assistant")


class Turns(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    conversation: list[str] | None = None
    history: list[str] | None = None
    response: str | None = None

    @model_validator(mode="after")
    def _check_turns(self) -> Self:
        if self.conversation is None and self.history is None:
            raise ValueError("history: Field required")
        return self

    @property
    def context(self) -> int:
        """A sample is scored on its response alone."""
        return len(self.history or [])

    def messages(self, bot_opens: bool) -> list[Message]:
        """The turns with their roles. A history always ends with the user, so `bot_opens` is for conversations."""
        if self.history is None:
            return alternate(self.conversation or [], bot_opens)
        texts = [*self.history, self.response] if self.response else self.history
        return alternate(texts, bot_opens=len(self.history) % 2 == 0)


def alternate(texts: list[str], bot_opens: bool) -> list[Message]:
    return [Message(role=ROLES[(index + bot_opens) % 2], content=text) for index, text in enumerate(texts)]
