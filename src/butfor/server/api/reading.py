"""Requests that only read. Sampling does not wait for them, and their queries stop if their client leaves."""

import asyncio
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from butfor.server.store.askers import Asker, AskerLeft, asked_by

CLIENT_LEFT = 499  # nginx's status for it. Only the server's own metrics and log see it.

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

READING_BY_POST: set[object] = set()


def only_reads(endpoint: Endpoint) -> Endpoint:
    """Marks a POST that changes no setting and attaches nothing to a run. Its question needs a body."""
    READING_BY_POST.add(endpoint)
    return endpoint


@cache
def _marked_paths(app: FastAPI) -> list[re.Pattern[str]]:
    routes = iter_route_contexts(app.routes)
    return [compile_path(route.path or "")[0] for route in routes if route.endpoint in READING_BY_POST]


def is_reading(scope: Scope) -> bool:
    if scope["method"] != "POST":
        return scope["method"] in ("GET", "HEAD")
    if "endpoint" in scope:  # the router has chosen
        return scope["endpoint"] in READING_BY_POST
    return any(path.match(scope["path"]) for path in _marked_paths(scope["app"]))


async def _listen(receive: Receive, messages: asyncio.Queue[Message], asker: Asker) -> None:
    """A server tells of a disconnection only when asked for the next message, which a route never does."""
    while (message := await receive())["type"] != "http.disconnect":
        await messages.put(message)
    asker.leave()
    while True:
        await messages.put(message)


async def while_the_client_waits(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    asker, has_answered = Asker(), False
    messages = asyncio.Queue[Message](1)

    async def send_noted(message: Message) -> None:
        nonlocal has_answered
        has_answered = True
        if message["type"] == "http.response.body" and not message.get("more_body"):
            listening.cancel()  # the end of a reply is told like a disconnection
        await send(message)

    listening = asyncio.create_task(_listen(receive, messages, asker))
    try:
        with asked_by(asker):
            await app(scope, messages.get, send_noted)
    except* AskerLeft:
        if not has_answered:
            await Response(status_code=CLIENT_LEFT)(scope, receive, send)
    finally:
        listening.cancel()
