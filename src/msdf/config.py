"""The settings that a model folder stores. Nothing here needs PyTorch."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from msdf.dialog import Strict

SourceName = Literal["history", "knowledge", "persona"]
SOURCES: tuple[SourceName, ...] = ("history", "knowledge", "persona")

PRESETS: dict[str, dict[str, int]] = {
    "tiny": {"dim": 64, "heads": 4, "layers": 1, "decoder_layers": 2},
    "small": {"dim": 128, "heads": 4, "layers": 2, "decoder_layers": 2},
    "starter": {"dim": 256, "heads": 4, "layers": 3, "decoder_layers": 3},
    "paper": {"dim": 768, "heads": 12, "layers": 12, "decoder_layers": 12},
}


class Limits(Strict):
    """Lengths in tokens. `line` is the longest fact or persona sentence that is kept in one piece."""

    history: int = Field(default=384, ge=16)
    knowledge: int = Field(default=512, ge=16)
    persona: int = Field(default=512, ge=16)
    line: int = Field(default=192, ge=16)
    reply: int = Field(default=128, ge=4)


class NetworkConfig(Strict):
    """A stack of transformer layers, and how it reads a dialog. `preset` fills in the sizes."""

    dim: PositiveInt
    heads: PositiveInt
    layers: PositiveInt
    ffn_ratio: PositiveInt = 4
    norm: Literal["pre", "post"] = "pre"
    norm_eps: float = Field(default=1e-5, gt=0)
    gelu: Literal["none", "tanh"] = "none"
    positions: Literal["rotary", "learned"] = "rotary"
    dropout: float = Field(default=0.1, ge=0, lt=1)
    masks: Literal["causal", "full"] = "causal"
    """`full` attends both ways, as in the paper. Under `causal` the history sees no later turn, each fact sees only
    itself, and the selector's context doesn't see the candidate, so each is encoded once."""
    limits: Limits = Limits()

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "preset" not in raw:
            return raw
        settings = dict(raw)
        if (name := settings.pop("preset")) not in list(PRESETS):
            raise ValueError(f"preset must be one of {', '.join(PRESETS)}")
        return {key: size for key, size in PRESETS[name].items() if key in cls.model_fields} | settings

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.dim % (2 * self.heads):
            raise ValueError("dim must be a multiple of twice the number of heads")
        return self


class GeneratorConfig(NetworkConfig):
    architecture: Literal["msdf", "seq2seq", "hred", "dialogpt"] = "msdf"
    decoder_layers: PositiveInt
    encoders: dict[SourceName, str] = Field({"history": "shared", "knowledge": "shared", "persona": "shared"})
    """The sources that the model reads, each with the name of its encoder. Sources with one name share one."""
    copy_from: list[SourceName] = ["knowledge"]
    cues: bool = False
    """Past the paper: steer attention by what was asked and said, and copying by the reply's last tokens."""
    meaning: int = Field(default=0, ge=0)
    """Past the paper: the matcher's width, to read what its frozen layers make of the last message."""

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if "history" not in self.encoders:
            raise ValueError("encoders must include history")
        if not all(name.isidentifier() for name in self.encoders.values()):
            raise ValueError("an encoder's name is made of letters, digits and underscores")
        if not set(self.copy_from) <= set(self.encoders):
            raise ValueError("copy_from names a source that has no encoder")
        if self.architecture != "msdf" and (self.copy_from or self.meaning or len(self.encoders) > 1):
            raise ValueError("a baseline reads the history alone: set encoders = {history = …} and copy_from = []")
        return self

    @property
    def sources(self) -> list[SourceName]:
        return [source for source in SOURCES if source in self.encoders]


class SelectorConfig(NetworkConfig):
    placeholders: bool = False
    """Read names as placeholders, so that a reply from another dialog isn't given away by its names alone."""

    @property
    def sources(self) -> list[SourceName]:
        """The sources that supply its placeholders. It reads only the history."""
        return list(SOURCES) if self.placeholders else ["history"]


class MatcherConfig(NetworkConfig):
    longest: int = Field(default=64, ge=8)
    """Tokens that it reads of one text."""
    frozen_layers: int = Field(default=0, ge=0)
    prototypes: int = Field(default=640, ge=2)
    """Room for the mean vectors of the meanings that training saw in many wordings."""


class Decoding(Strict):
    """How a turn samples its pool and picks from it."""

    pool: int = Field(default=10, ge=1, le=256)
    temperature: float = Field(default=0.7, ge=0, le=10)
    """0 decodes greedily."""
    top_k: int = Field(default=10, ge=0)
    """0 keeps the whole vocabulary."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    no_repeat: int = Field(default=4, ge=0)
    """No run of this many tokens occurs twice in a reply, unless it is copied. 0 turns that off."""
    selector_weight: float = Field(default=0.08, ge=0)
    agreement_weight: float = Field(default=1.0, ge=0)
    grounding: bool = True
    """Find the facts asked for, reject candidates that miss or contradict them, and quote where none is left."""
