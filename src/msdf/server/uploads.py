"""An uploaded file as facts. They go back to the visitor, and the server keeps nothing."""

import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from msdf.errors import InputError
from msdf.knowledge.reading import SUFFIXES, read_facts
from msdf.knowledge.tables import Excluded
from msdf.server.requests import MAX_FACTS

MAX_UPLOAD_BYTES, _MAX_UNPACKED_BYTES = 2 << 20, 10 << 20


def read_upload(name: str, data: bytes, exclude: list[str]) -> dict[str, Any]:
    """Of the name only the ending is used, so no request can point at a file on the server."""
    if (suffix := PurePosixPath(name).suffix.lower()) not in SUFFIXES:
        raise InputError(f"name: expected a file name that ends in one of {', '.join(SUFFIXES)}")
    excluded = Excluded(exclude)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"upload{suffix}")
        path.write_bytes(data)
        try:
            facts = [fact for _, own in read_facts(path, excluded, _MAX_UNPACKED_BYTES) for fact in own]
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    excluded.check_all_found()
    if len(facts) > MAX_FACTS:
        raise InputError(f"{name}: more than the limit of {MAX_FACTS:,} facts. Load it with msdf serve --knowledge.")
    return {"knowledge": [fact.to_json() for fact in facts]}
