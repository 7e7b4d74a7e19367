"""The records of a corpus file, whichever container holds them, read one at a time."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from msdf.errors import InputError
from msdf.files import open_text, parse_json

_CHUNK = 1 << 16
# How a JSON document starts, and where its records are. Of LCCC's combined file only the training split is read.
_DOCUMENTS = (
    (re.compile(r"\[\s*(?:[\[{]|\]\s*$)"), "item"),
    (re.compile(r'\{\s*"(?:train|valid|test)"\s*:'), "train.item"),
    (re.compile(r'\{[ \t]*\n\s*"'), ""),
)


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield (place, record) from JSON Lines, one JSON document, or lines of tab-separated turns."""
    with open_text(path) as stream:
        head = stream.read(_CHUNK).lstrip()
        stream.seek(0)
        prefix = next((prefix for start, prefix in _DOCUMENTS if start.match(head)), None)
        if prefix is not None:
            yield from _document(stream, path, prefix)
        elif "\t" in head.partition("\n")[0].strip() and not head.startswith(("{", '["')):
            yield from _tab_separated(stream, path)
        else:
            yield from _json_lines(stream, path)


def _json_lines(stream: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(stream, 1):
        if line := line.strip():
            if not line.startswith(("{", "[")):
                raise InputError(f"{path}:{number}: expected a dialog as one JSON object")
            yield f"{path}:{number}", parse_json(line, path, number)


def _tab_separated(stream: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    labelled = None
    for number, line in enumerate(stream, 1):
        if turns := [turn for turn in line.strip().split("\t") if turn]:
            # Douban starts each line with 1 for a true reply, or 0 for a random one.
            labelled = turns[0] in ("0", "1") if labelled is None else labelled
            if not (labelled and turns[0] == "0"):
                yield f"{path}:{number}", turns[labelled:]


def _document(stream: TextIO, path: Path, prefix: str) -> Iterator[tuple[str, Any]]:
    import ijson

    found = ijson.sendable_list()
    parser = ijson.items_coro(found, prefix, use_float=True, multiple_values=True)
    line, count = 1, 0
    try:
        while piece := stream.readline(_CHUNK):
            parser.send(piece.encode())
            for record in found:
                count += 1
                yield f"{path}: item {count}, ending on line {line}", record
            found.clear()
            line += piece.endswith("\n")
        parser.close()
    except ijson.JSONError as error:
        raise InputError(f"{path}:{line}: not valid JSON: {str(error).splitlines()[0]}") from None
