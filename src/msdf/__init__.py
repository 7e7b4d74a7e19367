"""One small model that chats from knowledge, recommends toward a goal, or speaks as a persona."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from msdf.bot import Bot, Chat
    from msdf.corpora import read_dialogs
    from msdf.dialog import Dialog, Fact, Message, Reply
    from msdf.errors import InputError
    from msdf.knowledge.base import Knowledge

__version__ = "0.1.0"
__all__ = ["Bot", "Chat", "Dialog", "Fact", "InputError", "Knowledge", "Message", "Reply", "read_dialogs"]

_HOMES = {
    **dict.fromkeys(["Bot", "Chat"], "bot"),
    **dict.fromkeys(["Dialog", "Fact", "Message", "Reply"], "dialog"),
    "InputError": "errors",
    "Knowledge": "knowledge.base",
    "read_dialogs": "corpora",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `msdf --help` and `msdf score` don't wait for ONNX Runtime.
    if name not in _HOMES:
        raise AttributeError(f"module 'msdf' has no attribute {name!r}")
    return getattr(import_module(f"msdf.{_HOMES[name]}"), name)
