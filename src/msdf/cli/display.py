"""What the commands print."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from msdf.files import write_text


def note(message: str) -> None:
    print(message, file=sys.stderr)


def emit(lines: Iterable[str], output: Path | None = None) -> None:
    """Print lines as they come, or write them to a file once they are all there."""
    if output:
        write_text(output, "".join(f"{line}\n" for line in lines))
        return
    for line in lines:
        print(line)


def tracked[Item](items: Sequence[Item], description: str) -> Iterable[Item]:
    """A progress bar, where there is a terminal to show it on."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def figure(name: str, value: float, interval: Sequence[float] = (), sign: str = "") -> str:
    form = f"{sign}.{2 if name == 'f1' else 3}f"
    return f"{value:{form}}" + (f" ({interval[0]:{form}}, {interval[1]:{form}})" if interval else "")


LABELS = {
    "f1": "F1",
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "distinct1": "DISTINCT-1",
    "distinct2": "DISTINCT-2",
    "score": "SCORE",
}
