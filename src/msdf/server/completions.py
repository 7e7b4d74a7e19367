"""Answer a chat completion request, whole or as events."""

import time
import uuid
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from msdf.bot import Bot
from msdf.dialog import Dialog
from msdf.files import json_line
from msdf.knowledge.base import Knowledge
from msdf.server.requests import ChatRequest
from msdf.text import figures
from msdf.text.tokenizer import Tokenizer

_CHUNK_CHARACTERS, _SMALLEST_TOP_P = 8, 1e-6


def complete(bot: Bot, knowledge: Knowledge, request: ChatRequest, dialog: Dialog, seed: int | None) -> dict[str, Any]:
    top_p = None if request.top_p is None else max(request.top_p, _SMALLEST_TOP_P)
    decoding, tokenizer = bot.decoding(temperature=request.temperature, top_p=top_p), bot.layout.tokenizer
    seed = seed if request.seed is None else request.seed
    choices, written = [], 0
    for index in range(request.n):
        reply = bot.turn(dialog, knowledge, None if seed is None else seed + index, decoding)
        ends = [at for stop in request.stop if stop and (at := reply.text.find(stop)) >= 0]
        whole = reply.text[: min(ends, default=None)]
        text = _shortened(whole, request.max_completion_tokens or request.max_tokens, tokenizer)
        written += len(tokenizer.encode(text))
        extras = reply.model_dump(include={"kind", "facts", *["candidates"] * request.candidates}, exclude_none=True)
        message, reason = {"role": "assistant", "content": text}, "stop" if text == whole else "length"
        choices.append({"index": index, "message": message, "finish_reason": reason, "logprobs": None, **extras})
    read = sum(len(line.tokens) for line in bot.layout.history(dialog.messages, bot.layout.names(Dialog(messages=[]))))
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.model,
        "choices": choices,
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        "kind": choices[0]["kind"],
        "facts": choices[0]["facts"],
    }


def _shortened(text: str, tokens: int | None, tokenizer: Tokenizer) -> str:
    """Half a figure would be a wrong one, so the cut goes before it."""
    if tokens is None or len(tokenizer.encode(text)) <= tokens:
        return text
    end = bisect_right(range(len(text)), tokens, key=lambda length: len(tokenizer.encode(text[:length]))) - 1
    return text[: min((run[0].start for run in figures.runs(text) if run[0].start < end < run[-1].end), default=end)]


def events(completion: dict[str, Any], include_usage: bool) -> Iterator[str]:
    """A reply is whole before it can be checked, so the stream starts only then."""
    head = {key: completion[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    chunks: list[dict[str, Any]] = []
    for choice in completion["choices"]:
        text = choice["message"]["content"]
        pieces = ({"content": text[at : at + _CHUNK_CHARACTERS]} for at in range(0, len(text), _CHUNK_CHARACTERS))
        for delta in ({"role": "assistant", "content": ""}, *pieces):
            chunks.append({"choices": [{"index": choice["index"], "delta": delta, "finish_reason": None}]})
        last: dict[str, Any] = {key: value for key, value in choice.items() if key != "message"} | {"delta": {}}
        chunks.append({"choices": [last], "kind": choice["kind"], "facts": choice["facts"]})
    if include_usage:
        chunks.append({"choices": [], "usage": completion["usage"]})
    yield from (f"data: {json_line(head | chunk)}\n\n" for chunk in chunks)
    yield "data: [DONE]\n\n"
