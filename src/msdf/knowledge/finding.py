"""What a search of the knowledge hands to the rest of the turn."""

from dataclasses import dataclass, field
from typing import Literal

from msdf.dialog import Fact


@dataclass(frozen=True)
class Finding:
    """In `talk` the generator is free. In `lookup` it must give the facts alone. The other modes don't need it."""

    mode: Literal["talk", "lookup", "quote", "recommend", "clarify", "missing", "no match", "action"] = "talk"
    facts: list[Fact] = field(default_factory=list)
    asked: list[list[Fact]] = field(default_factory=list)
    """A reply must state one fact of each group."""
    about_bot: Fact | None = None
    """The persona's sentence that a reply must state."""
    unsure_row: bool = False
    """The row wasn't named in full, so the reply must name it."""
    choices: list[str] = field(default_factory=list)
    has_more: bool = False
    """More rows meet the conditions than are listed."""
    score: float = 0
    """How well the question matched, to choose between a row and a passage."""
