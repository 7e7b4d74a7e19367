"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError


class InputError(ValueError):
    """Bad input. The message says where and why, so the command line prints it with no traceback."""


def describe(error: ValidationError) -> str:
    """Name the first faulty field, as in `messages[2].role: Input should be 'user' or 'assistant'`."""
    first = error.errors()[0]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    reason = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
    return f"{field}: {reason}" if field else reason


def validated[Model: BaseModel](kind: type[Model], raw: object, where: object = None) -> Model:
    try:
        return kind.model_validate(raw)
    except ValidationError as error:
        raise InputError(f"{where}: {describe(error)}" if where else describe(error)) from None


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around imports that a plain install lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'In msdf\'s folder, run: pip install ".[{extra}]"'
        raise InputError(f"{feature} needs {error.name}, which the {extra} extra brings. {advice}") from None
