"""Read dialogs in the project's own format or a published one. Formats are told apart by their keys."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from msdf.corpora.chitchat import Post, Session
from msdf.corpora.duconv import DuConv
from msdf.corpora.durecdial import DuRecDial
from msdf.corpora.kdconv import KdConv
from msdf.corpora.persona import PersonaPair, PersonaSample
from msdf.corpora.records import read_records
from msdf.corpora.splits import join_record
from msdf.dialog import Dialog
from msdf.errors import InputError, describe


def read_dialogs(path: str | Path) -> Iterator[Dialog]:
    """Yield a file's dialogs in order. A faulty one raises `InputError` with its file, line and field."""
    for place, record in read_records(Path(path)):
        yield parse_dialog(record, place)


def parse_dialog(record: Any, place: str) -> Dialog:
    try:
        return _parse(record)
    except ValidationError as error:
        raise InputError(f"{place}: {describe(error)}") from None


def _parse(record: Any) -> Dialog:
    if isinstance(record, list):
        return Session.model_validate({"turns": join_record(record)}).dialog()
    if not isinstance(record, dict) or "messages" in record or not record.keys() & {"conversation", "history"}:
        return KdConv.model_validate(record).dialog() if _is_kdconv(record) else Dialog.model_validate(record)
    return _published_format(record).model_validate(join_record(record)).dialog()


def _is_kdconv(record: Any) -> bool:
    match record:
        case {"messages": [{"message": _}, *_]}:
            return True
    return False


def _published_format(record: dict[str, Any]) -> type[Post | PersonaPair | PersonaSample | DuRecDial | DuConv]:
    profile = record.get("profile")
    if isinstance(record.get("history"), str):
        return Post
    if "p2_persona" in record:
        return PersonaPair
    if isinstance(profile, dict) and any(key.startswith("persona") for key in profile):
        return PersonaSample
    if profile or record.get("user_profile") or record.get("situation") or isinstance(record.get("goal"), str):
        return DuRecDial
    return DuConv
