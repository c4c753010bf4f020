"""A file that is made while it is sent.

If the making fails, the connection is cut before the body's last chunk, which every HTTP client reports.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator

from fastapi.responses import Response, StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from butfor.server.api.services import Services

_SHARE_DURING_INGEST = 0.25

# Python runs one thread at a time, so two files made at once would be no sooner, and take twice the memory.
_making = asyncio.Lock()


async def _next_piece(pieces: Iterator[bytes], services: Services) -> bytes | None:
    async with _making:
        began = time.monotonic()
        with services.background.serving():
            piece = await run_in_threadpool(next, pieces, None)
        if services.receiver.pending_bytes:
            await asyncio.sleep((time.monotonic() - began) * (1 / _SHARE_DURING_INGEST - 1))
        return piece


async def _sent(piece: bytes | None, rest: Iterator[bytes], services: Services) -> AsyncIterator[bytes]:
    """A piece is made once the client has taken the one before, and none after it has left."""
    while piece is not None:
        yield piece
        piece = await _next_piece(rest, services)


class _Download(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with scope["app"].state.services.background.waiting():  # jobs need not wait for a slow client
            await super().__call__(scope, receive, send)


async def download(pieces: Iterator[bytes], name: str, media_type: str, services: Services) -> Response:
    """The first piece is made before the reply begins, so that most failures still get a status."""
    first = await _next_piece(pieces, services)
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Accel-Buffering": "no"}
    return _Download(_sent(first, pieces, services), 200, headers, media_type)
