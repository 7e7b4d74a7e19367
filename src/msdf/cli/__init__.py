"""The `msdf` command. Results go to standard output, and messages to standard error."""

import io
import os
import sys
from typing import Annotated

import typer

from msdf import __version__
from msdf.cli import scoring, serving, talking, training
from msdf.cli.display import note
from msdf.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(talking.chat, talking.reply, serving.serve),
    *(scoring.score, scoring.evaluate, scoring.compare),
    *(training.train, training.finetune, training.reproduce),
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """One small model that chats from knowledge, recommends toward a goal, or speaks as a persona."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal keeps its own encoding. Files and pipes get UTF-8 whatever the locale.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace", line_buffering=True)
    try:
        app(prog_name="msdf")
    except InputError as error:
        note(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        note(f"error: {os.fsdecode(error.filename)}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(2)
