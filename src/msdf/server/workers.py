"""A bounded queue in front of threads. ONNX Runtime frees the GIL, so turns run side by side."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect


class Workers:
    def __init__(self, threads: int, queue: int) -> None:
        self._pool, self._places = ThreadPoolExecutor(threads), threads + queue
        self.open = 0
        """Requests that are running or waiting."""

    async def run[Result](self, request: Request, work: Callable[[], Result]) -> Result:
        """The request's body must have been read, so that the next thing to arrive is its client's leaving."""
        if self.open >= self._places:
            raise HTTPException(429, "The server's queue is full. Try again in a moment.")
        self.open += 1
        done, left = asyncio.wrap_future(self._pool.submit(work)), asyncio.ensure_future(request.receive())
        either: list[asyncio.Future[Any]] = [done, left]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not done.done():
                raise ClientDisconnect
            return done.result()
        finally:
            self.open -= 1
            done.cancel()
            left.cancel()
