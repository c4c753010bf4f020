"""Routes for backups. They span all projects, so they are for whoever manages the server."""

import asyncio
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Response
from starlette import types

from butfor.server.access.errors import ForbiddenError
from butfor.server.api.downloads import MEDIA_TYPES, gives_file, media_type_of, saved_as
from butfor.server.api.paging import Items, Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.background import Background
from butfor.server.backups.service import Backup
from butfor.server.model.scope import Scope
from butfor.server.store.snapshots import SnapshotExistsError

router = APIRouter()

STALL_SECONDS = 120


async def _manager(scope: OwnScope) -> Scope:
    if not scope.manages_server:
        raise ForbiddenError("Only who manages the server can do that, since a backup holds every project.")
    return scope


Manager = Annotated[Scope, Depends(_manager)]


async def _hung_up(receive: types.Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


class _BackupReply(Response):
    """Its status waits for the snapshot. However it ends, the snapshot goes."""

    def __init__(self, pieces: Generator[bytes], background: Background) -> None:
        name = f"butfor-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.tar"
        super().__init__(headers=saved_as(name), media_type=media_type_of(name))
        del self.headers["Content-Length"]
        self._pieces, self._jobs = pieces, background

    async def __call__(self, _: types.Scope, receive: types.Receive, send: types.Send) -> None:
        thread, hung_up = ThreadPoolExecutor(1, "backup"), asyncio.create_task(_hung_up(receive))

        async def next_piece() -> bytes:
            return await asyncio.wrap_future(thread.submit(next, self._pieces, b""))

        try:
            with self._jobs.waiting(), suppress(TimeoutError):
                piece = await next_piece()
                await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
                while piece and not hung_up.done():
                    async with asyncio.timeout(STALL_SECONDS):
                        await send({"type": "http.response.body", "body": piece, "more_body": True})
                    await asyncio.sleep(0)
                    piece = piece if hung_up.done() else await next_piece()
                await send({"type": "http.response.body"})
        except SnapshotExistsError:
            raise HTTPException(409, "Another backup is being taken. Try again when it has ended.") from None
        finally:
            hung_up.cancel()
            thread.submit(self._pieces.close)
            thread.shutdown(wait=False)


@router.post("/backups", dependencies=needs("govern", "export"), **gives_file("tar"))
async def take_backup(scope: Manager, services: Served) -> Response:
    """The whole server as it is now, streamed as one file. It is whole if it ends with its checksum."""
    return _BackupReply(services.backups.take(scope), services.background)


@router.get("/backups", response_model=Items[Backup], dependencies=needs("govern"))
def list_backups(_: Manager, services: Served, limit: Limit = 50) -> Response:
    """Those that were sent to their end, newest first. The server keeps none of the files."""
    return JsonReply(Items(services.backups.newest_first(limit)))


@router.get("/backups/erasures", dependencies=needs("govern", "export"))
def get_erasure_list(_: Manager, services: Served) -> Response:
    """The file for `butfor restore --erasures`. It names nobody."""
    listed = msgspec.json.encode(services.backups.erasure_list())
    return Response(listed, 200, saved_as("butfor-erasures.json"), MEDIA_TYPES["json"])
