"""The types that cross folders: what goes into a turn, and what comes out."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, field_validator, model_validator

Role = Literal["user", "assistant"]
Kind = Literal["generated", "quoted", "clarified", "abstained"]


class Fact(NamedTuple):
    """A triple, or a sentence held in `value` alone."""

    subject: str
    predicate: str
    value: str

    @classmethod
    def parse(cls, raw: object) -> Fact:
        """Read `[subject, predicate, value]` or a sentence."""
        if isinstance(raw, str):
            return cls("", "", raw.strip())
        if isinstance(raw, list | tuple) and len(raw) == 3 and all(isinstance(x, str | int | float) for x in raw):
            return cls(*(str(part).strip() for part in raw))
        raise ValueError("a fact is a sentence or [subject, predicate, object]")

    def to_json(self) -> str | list[str]:
        return list(self) if self.subject or self.predicate else self.value

    def __str__(self) -> str:
        return " ".join(part for part in self if part)


FactField = Annotated[Fact, PlainValidator(Fact.parse), PlainSerializer(Fact.to_json)]


class Strict(BaseModel):
    """A model that refuses unknown keys, since a mistyped one would otherwise be ignored in silence."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Message(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    role: Role
    content: str
    facts: list[FactField] = []
    goal: str = ""
    """The goal that this turn works toward. Training puts it before the reply; a live turn never reads it."""


class Dialog(BaseModel):
    """A conversation so far, and all that the bot may draw on. Other keys, such as an `id`, are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: Literal[1] = 1
    messages: list[Message]
    knowledge: list[FactField] = []
    persona: list[str] = []
    profile: dict[str, str | list[str]] = {}
    situation: str = ""
    goals: list[str] = []
    context: int = Field(default=0, ge=0)
    """How many leading messages are context only, and so are never scored."""

    @model_validator(mode="before")
    @classmethod
    def _read_nulls_as_missing(cls, raw: Any) -> Any:
        return {key: value for key, value in raw.items() if value is not None} if isinstance(raw, dict) else raw

    @field_validator("persona", "goals", mode="before")
    @classmethod
    def _accept_one_sentence(cls, raw: Any) -> Any:
        return [raw] if isinstance(raw, str) else raw

    @field_validator("messages")
    @classmethod
    def _drop_silence(cls, messages: list[Message]) -> list[Message]:
        # Persona-Chat and its translations write this where the bot opens.
        return messages[1:] if messages and messages[0].content == "__SILENCE__" else messages

    def before(self, index: int) -> Dialog:
        """The dialog as it stood before message `index`."""
        return self.model_copy(update={"messages": self.messages[:index]})

    def unanswered(self) -> Dialog:
        """Without a last message of the bot's, which is the reference for the reply that is wanted."""
        return self.before(-1) if self.messages and self.messages[-1].role == "assistant" else self

    def within(self, shared: Dialog) -> Dialog:
        """With the shared persona and profile added, and the shared goals and situation where it has none."""
        merged = {
            "persona": shared.persona + self.persona,
            "profile": shared.profile | self.profile,
            "goals": self.goals or shared.goals,
            "situation": self.situation or shared.situation,
        }
        return self.model_copy(update=merged)

    def bot_turns(self, start: int = 0) -> Iterator[tuple[Dialog, Message]]:
        """Each bot message from `start` on, with the dialog that led to it."""
        for index, message in enumerate(self.messages[start:], start):
            if message.role == "assistant":
                yield self.before(index), message

    @property
    def question(self) -> str:
        """What the user has just said, or nothing when it is not their turn that ends the dialog."""
        return self.messages[-1].content if self.messages and self.messages[-1].role == "user" else ""

    def source_texts(self) -> list[str]:
        """All that the bot was told, apart from the conversation."""
        profile = (value for _, value in self.profile_items())
        parts = (part for fact in self.knowledge for part in fact)
        return [*dict.fromkeys([*parts, *self.persona, *profile, self.situation, *self.goals])]

    def profile_items(self) -> Iterator[tuple[str, str]]:
        for key, value in self.profile.items():
            if text := (value if isinstance(value, str) else "、".join(value)).strip():
                yield key, text


class Candidate(BaseModel):
    """One reply of the pool: scored, or rejected with a reason."""

    text: str
    score: float | None = None
    rejected: str | None = None


class Reply(BaseModel):
    text: str = Field(serialization_alias="reply")
    kind: Kind
    facts: list[FactField] = []
    candidates: list[Candidate] = []

    def __str__(self) -> str:
        return self.text
