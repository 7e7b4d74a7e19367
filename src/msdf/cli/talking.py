"""`msdf chat` and `msdf reply`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Context, Option

from msdf.cli import options
from msdf.cli.display import emit, note, tracked
from msdf.corpora import read_dialogs
from msdf.dialog import Reply
from msdf.files import piped_lines


def chat(
    context: Context,
    knowledge: options.KnowledgeFiles = None,
    exclude: options.Exclude = None,
    persona: options.Persona = None,
    profile: options.Profile = None,
    goal: options.Goal = None,
    situation: options.Situation = "",
    opens: Annotated[bool, Option("--open", help="The bot speaks first.")] = False,
    json: options.Json = False,
    model: options.Model = None,
    seed: options.Seed = None,
    engine: options.Engine = None,
    threads: options.Threads = None,
    pool: options.Pool = None,
    temperature: options.Temperature = None,
    top_k: options.TopK = None,
    top_p: options.TopP = None,
    selector_weight: options.SelectorWeight = None,
    agreement_weight: options.AgreementWeight = None,
    grounding: options.Grounding = None,
) -> None:
    """Talk in the terminal. On piped input, answer each line."""
    from msdf.bot import Chat

    dialog, facts = options.setting(persona, profile, goal, situation), options.load_knowledge(knowledge, exclude)
    bot, decoding = options.load_bot(context)
    conversation = Chat(bot, dialog, facts, seed, decoding)
    typing = sys.stdin.isatty()
    label = "msdf> " if typing and sys.stdout.isatty() and not json else ""
    if typing:
        note("Type a message. Ctrl-C ends the chat.")
    if opens:
        print(label + _line(conversation.open(), json))
    for text in _typed() if typing else piped_lines(cast(BufferedReader, sys.stdin.buffer)):
        if text.strip():
            print(label + _line(conversation.say(text.strip()), json))


def _typed() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  # input() then erases whole Chinese characters, and keeps a history
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield options.text(input("you> " if sys.stdout.isatty() else ""))
    note("")


def reply(
    context: Context,
    file: Annotated[Path, Argument(help="Dialogs in any supported format, or - for standard input.")],
    knowledge: options.KnowledgeFiles = None,
    exclude: options.Exclude = None,
    persona: options.Persona = None,
    profile: options.Profile = None,
    goal: options.Goal = None,
    situation: options.Situation = "",
    json: options.Json = False,
    segmented: Annotated[bool, Option("--segmented", help="Split replies into words, for the competition.")] = False,
    output: Annotated[Path | None, Option(help="Write to this file.", show_default="standard output")] = None,
    model: options.Model = None,
    seed: options.Seed = None,
    engine: options.Engine = None,
    threads: options.Threads = None,
    pool: options.Pool = None,
    temperature: options.Temperature = None,
    top_k: options.TopK = None,
    top_p: options.TopP = None,
    selector_weight: options.SelectorWeight = None,
    agreement_weight: options.AgreementWeight = None,
    grounding: options.Grounding = None,
) -> None:
    """Answer each sample in a file, one reply a line, in order."""
    options.check_output(output, [file, *(knowledge or ())])
    shared, facts = options.setting(persona, profile, goal, situation), options.load_knowledge(knowledge, exclude)
    dialogs = [dialog.unanswered().within(shared) for dialog in read_dialogs(file)]
    bot, decoding = options.load_bot(context, len(dialogs))
    pending = dialogs if sys.stdout.isatty() and not output else tracked(dialogs, "Replying")
    emit((_line(answer, json, segmented) for answer in bot.turns(pending, facts, seed, decoding)), output)


def _line(answer: Reply, json: bool, segmented: bool = False) -> str:
    if segmented:
        from msdf.text.words import split_words

        answer = answer.model_copy(update={"text": " ".join(split_words(answer.text))})
    return answer.model_dump_json(by_alias=True, exclude_none=True) if json else " ".join(answer.text.splitlines())
