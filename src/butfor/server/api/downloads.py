"""Replies that are files.

If the making of a streamed one fails, the connection is cut before its end, which every client reports.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import fields
from datetime import datetime
from typing import Any, Literal

import orjson
from fastapi.responses import Response, StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from butfor.server.api.services import Services
from butfor.server.spreadsheet import csv_heading, csv_lines

RowFormat = Literal["csv", "jsonl"]

MEDIA_TYPES = {
    "csv": "text/csv",
    "html": "text/html",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "tar": "application/x-tar",
    "zip": "application/zip",
}

_SHARE_DURING_INGEST = 0.25

# Python runs one thread at a time, so two files made at once would be no sooner, and take twice the memory.
_making = asyncio.Lock()


def gives_file(*endings: str) -> dict[str, Any]:
    """For a route's declaration."""
    content: dict[str, Any] = {MEDIA_TYPES[ending]: {} for ending in endings}
    return {"response_class": Response, "responses": {200: {"description": "A file", "content": content}}}


def saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def media_type_of(name: str) -> str:
    return MEDIA_TYPES[name.rpartition(".")[2]]


def streamed(pieces: Iterator[bytes], name: str) -> Response:
    return StreamingResponse(pieces, 200, saved_as(name), media_type_of(name))


def _cell(value: object) -> str | None:
    if isinstance(value, list):
        return " ".join(value)
    return value.isoformat() if isinstance(value, datetime) else None if value is None else str(value)


def _as_csv(pages: Iterable[list[Any]], columns: list[str]) -> Iterator[bytes]:
    yield csv_heading(columns)
    for page in pages:
        yield csv_lines([_cell(getattr(row, name)) for name in columns] for row in page)


def _as_json_lines(pages: Iterable[list[Any]]) -> Iterator[bytes]:
    for page in pages:
        yield b"".join(orjson.dumps(row, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE) for row in page)


def rows_file(pages: Iterable[list[Any]], row_type: type, subject: str, format: RowFormat) -> Response:
    """Of dataclasses whose fields are the columns."""
    columns = [field.name for field in fields(row_type)]
    return streamed(
        _as_csv(pages, columns) if format == "csv" else _as_json_lines(pages), f"{subject}.{format}"
    )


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


async def download(pieces: Iterator[bytes], name: str, services: Services) -> Response:
    """A large one, which gives way to ingest. Its first piece is made while a failure can get a status."""
    first = await _next_piece(pieces, services)
    headers = saved_as(name) | {"X-Accel-Buffering": "no"}
    return _Download(_sent(first, pieces, services), 200, headers, media_type_of(name))
