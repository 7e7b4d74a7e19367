"""Options that several commands share."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from msdf.cli.display import note
from msdf.dialog import Dialog
from msdf.errors import InputError, validated
from msdf.files import decode, parse_json, read_lines, read_text

if TYPE_CHECKING:
    from msdf.bot import Bot
    from msdf.config import Decoding
    from msdf.knowledge.base import Knowledge

# A turn spends about a quarter of its time in Python, which runs on one thread at a time.
MOST_WORKERS = 4
_MANY_TURNS = 16
_TUNING = "Decoding (the model has its own defaults)"

KnowledgeFiles = Annotated[
    list[Path] | None, Option(help="A table, triples, questions and answers, or notes. Repeatable.")
]
Exclude = Annotated[list[str] | None, Option(help="A column of the knowledge to leave out. Repeatable.")]
Persona = Annotated[list[str] | None, Option(help="A sentence about the bot, or a .txt file of them. Repeatable.")]
Profile = Annotated[
    list[str] | None, Option(help="About the user: KEY=VALUE, a JSON object or a .json file. Repeatable.")
]
Goal = Annotated[list[str] | None, Option(help="What the bot works toward, in order. Repeatable.")]
Situation = Annotated[str, Option(help="The time and place of the conversation.", show_default=False)]
Model = Annotated[str | None, Option(help="A model folder or hub name.", show_default="the starter")]
Seed = Annotated[int | None, Option(help="Makes the result repeatable.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Engine = Annotated[str | None, Option(help="onnx (int8, on the CPU) or torch (fp32, on a GPU if there is one).")]
Threads = Annotated[int | None, Option(min=1, help="Processor threads.", show_default="all cores")]
Pool = Annotated[int | None, Option(help="Replies to sample and pick from.", rich_help_panel=_TUNING)]
Temperature = Annotated[float | None, Option(help="0 decodes greedily.", rich_help_panel=_TUNING)]
TopK = Annotated[int | None, Option(help="Sample among this many tokens; 0 for all.", rich_help_panel=_TUNING)]
TopP = Annotated[float | None, Option(help="Sample within this much probability.", rich_help_panel=_TUNING)]
SelectorWeight = Annotated[float | None, Option(help="0 leaves the selector out.", rich_help_panel=_TUNING)]
AgreementWeight = Annotated[float | None, Option(help="0 ranks by the selector alone.", rich_help_panel=_TUNING)]
Grounding = Annotated[bool | None, Option(help="Find facts, check replies against them.", rich_help_panel=_TUNING)]


def load_bot(context: Context, turns: int = 1) -> tuple[Bot, Decoding]:
    """The bot and decoding settings that a command's options ask for. Many turns share the threads out."""
    from msdf.bot import Bot
    from msdf.config import Decoding

    given = context.params
    threads, workers = given["threads"], 1
    if turns >= _MANY_TURNS and given["engine"] != "torch":
        threads = threads or os.process_cpu_count() or 1
        workers = min(threads, MOST_WORKERS)
        threads //= workers
    bot = Bot.load(given["model"], engine=given["engine"], threads=threads, workers=workers)
    return bot, bot.decoding(**{key: given.get(key) for key in Decoding.model_fields})


def load_knowledge(files: Sequence[Path] | None, exclude: Sequence[str] | None) -> Knowledge:
    from msdf.knowledge.base import Knowledge

    knowledge = Knowledge(files or (), map(text, exclude or ()))
    for line in knowledge.summary():
        note(f"Loaded {line}")
    return knowledge


def setting(persona: list[str] | None, profile: list[str] | None, goals: list[str] | None, situation: str) -> Dialog:
    """An empty dialog that carries the options which describe a conversation."""
    sentences = [
        line.strip()
        for item in persona or ()
        for line in (read_lines(Path(item)) if item.lower().endswith(".txt") else [text(item)])
    ]
    fields = {
        "persona": [*filter(None, sentences)],
        "profile": {key: value for item in profile or () for key, value in _profile(item).items()},
        "goals": [*map(text, goals or ())],
        "situation": text(situation),
    }
    return validated(Dialog, {"messages": [], **fields})


def _profile(item: str) -> dict[str, Any]:
    if item.lower().endswith(".json") or item.lstrip().startswith("{"):
        path = Path("--profile" if item.lstrip().startswith("{") else item)
        parsed = parse_json(text(item) if path.name == "--profile" else read_text(path), path)
        if isinstance(parsed, dict):
            return parsed
    elif match := re.fullmatch(r"(.+?)[=:：＝](.+)", text(item)):
        return {match[1].strip(): match[2].strip()}
    raise InputError(f"--profile {text(item)}: expected KEY=VALUE, as in 姓名=小林, or a JSON object")


def text(argument: str) -> str:
    """An argument that the locale couldn't read arrives as escaped bytes."""
    return decode(os.fsencode(argument), "an argument") if re.search("[\udc80-\udcff]", argument) else argument


def check_output(output: Path | None, inputs: Sequence[Path]) -> None:
    """Fail before the work, and never write over an input."""
    if output and output.is_dir():
        raise InputError(f"--output {output} is a folder")
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"--output {output} is an input file too")
