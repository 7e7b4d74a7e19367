"""A chat completion request, and the dialog that it stands for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, model_validator

from msdf.dialog import Dialog, FactField, Message
from msdf.errors import InputError, validated
from msdf.knowledge.selves import persona_sentences
from msdf.text.wording import has_chinese

MAX_FACTS, MAX_MESSAGES, MAX_CHOICES = 20_000, 5_000, 16
# Characters of persona that system messages may add, and that the other settings of a request may have in all.
SYSTEM_BUDGET, MAX_SETTING = 300, 20_000


class Part(BaseModel):
    type: str
    text: str = ""


class ApiMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[Part] = []
    facts: list[FactField] = Field([], max_length=1000)

    @model_validator(mode="before")
    @classmethod
    def _read_as_parts(cls, raw: object) -> object:
        if isinstance(raw, dict) and isinstance(content := raw.get("content") or "", str):
            return raw | {"content": [{"type": "text", "text": content}]}
        return raw

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if part.text).strip()


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Any other field is ignored, and so is a null."""

    messages: list[ApiMessage] = Field(min_length=1, max_length=MAX_MESSAGES)
    model: str = Field("msdf", max_length=1000)
    n: int = Field(1, ge=1, le=MAX_CHOICES)
    seed: int | None = None
    stop: list[Annotated[str, Field(max_length=1000)]] = Field([], max_length=64)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()

    knowledge: list[FactField] = Field([], max_length=MAX_FACTS)
    persona: object = []
    profile: object = {}
    situation: object = ""
    goals: object = []
    candidates: bool = False

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, raw: object) -> object:
        if not isinstance(raw, dict):
            return raw
        given = {key: value for key, value in raw.items() if value is not None}
        return given | {"stop": [given["stop"]]} if isinstance(given.get("stop"), str) else given

    def dialog(self, shared: Dialog) -> Dialog:
        own = validated(
            Dialog, {"messages": [], **self.model_dump(include={"persona", "profile", "situation", "goals"})}
        )
        if len(own.model_dump_json()) > MAX_SETTING:
            raise InputError(f"persona, profile, situation and goals may have {MAX_SETTING:,} characters in all")
        spoken = [message for message in self.messages if message.role in ("user", "assistant")]
        if spoken and spoken[-1].role == "user" and not spoken[-1].text:
            raise InputError("messages: the last user message holds no text")
        own.messages = [
            Message.model_validate({"role": m.role, "content": m.text, "facts": m.facts}) for m in spoken if m.text
        ]
        own.knowledge, own.persona = self.knowledge, own.persona + self._instructed_persona(own.question)
        return own.within(shared)

    def _instructed_persona(self, question: str) -> list[str]:
        """A client's boilerplate is mostly English, which would only blur a Chinese persona."""
        texts = [m.text[: 20 * SYSTEM_BUDGET] for m in self.messages if m.role in ("system", "developer")]
        in_english = not has_chinese(question) and len(question.split()) > 2
        kept, room = [], SYSTEM_BUDGET
        for sentence in dict.fromkeys(persona_sentences(texts[:16])):
            if len(sentence) <= room and (in_english or has_chinese(sentence)):
                kept.append(sentence)
                room -= len(sentence)
        return kept
