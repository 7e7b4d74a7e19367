"""Reading users' text files, and writing outputs atomically."""

import hashlib
import io
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import pydantic_core

from msdf.errors import InputError

STDIN = Path("-")
_SAMPLE_BYTES = 1 << 20
_PIPE_BYTES = 4096
_ENCODINGS = ["utf_8", "gb18030", "utf_16"]


def _encoding(data: bytes, where: object) -> str:
    """The first of `_ENCODINGS` that fits. The library's own ranking takes short UTF-8 texts for GBK."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{where}: not text in UTF-8, GBK or UTF-16")
    return min((match.encoding for match in matches), key=_ENCODINGS.index).replace("utf_8", "utf_8_sig")


def _whole_characters(start: bytes) -> bytes:
    """A file's first bytes, cut where no character is split."""
    return start[: max(start.rfind(b"\n"), start.rfind(b'"'))]


def decode(data: bytes, where: object) -> str:
    return data.decode(_encoding(data, where)).removeprefix("\ufeff")


def read_text(path: Path) -> str:
    """A whole file, or standard input for `-`, with LF line endings."""
    text = decode(sys.stdin.buffer.read() if path == STDIN else path.read_bytes(), path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Like `read_text`, but a large file is streamed, in the encoding of its start, so that memory stays flat."""
    if path == STDIN or path.stat().st_size <= _SAMPLE_BYTES:
        yield io.StringIO(read_text(path))
        return
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    encoding = _encoding(_whole_characters(sample), path)
    try:
        with path.open(encoding=encoding) as stream:
            yield stream
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: starts as {encoding} text, but doesn't go on so: {error.reason}") from None


def piped_lines(stream: io.BufferedReader) -> Iterator[str]:
    """Each line as it arrives. The first text that isn't ASCII settles the encoding of the rest."""
    while (waiting := stream.peek()) and waiting.isascii():
        yield decode(stream.readline(), "standard input")
    sample = waiting if len(waiting) < _PIPE_BYTES else _whole_characters(waiting)
    yield from io.TextIOWrapper(stream, _encoding(sample, "standard input"), errors="replace")


def read_lines(path: Path) -> list[str]:
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def parse_json(text: str | bytes, path: Path, first_line: int = 1) -> Any:
    """Parse JSON that starts on `first_line` of a file. Deep nesting and broken escapes are refused."""
    try:
        return pydantic_core.from_json(text)
    except ValueError as error:
        reason, _, place = str(error).rpartition(" at line ")
        line, _, column = place.partition(" column ")
        raise InputError(f"{path}:{first_line + int(line) - 1}: not valid JSON: {reason} at byte {column}") from None


def fingerprint(path: Path) -> str:
    """A hash of a file's contents, which stays the same when it is copied or moved."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def json_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write a file or a new folder under, and move it to `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield draft
        if draft.is_file():
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
