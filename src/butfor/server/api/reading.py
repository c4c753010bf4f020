"""Requests that only read. Sampling does not wait for them, and their queries stop if their client leaves."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from starlette.responses import Response
from starlette.routing import Match, Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from butfor.server.store.askers import Asker, AskerLeft, asked_by

CLIENT_LEFT = 499  # nginx's status for it. Only the server's own metrics and log see it.

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

READING_BY_POST: set[object] = set()

_READING_METHODS = ("GET", "HEAD")


def only_reads(endpoint: Endpoint) -> Endpoint:
    """Marks a POST that changes no setting and attaches nothing to a run. Its question needs a body."""
    READING_BY_POST.add(endpoint)
    return endpoint


def is_reading(scope: Scope) -> bool:
    """Once the route is chosen."""
    return scope["method"] in _READING_METHODS or scope["endpoint"] in READING_BY_POST


class ReadsAndChanges:
    """Around the API's router."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._marked = [
            route for route in router.routes if isinstance(route, Route) and route.endpoint in READING_BY_POST
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_marked = (route.matches(scope)[0] is Match.FULL for route in self._marked)
        if scope["method"] in _READING_METHODS or any(is_marked):
            await _while_the_client_waits(self._router, scope, receive, send)
        else:
            with scope["app"].state.services.sampling.changes.change():
                await self._router(scope, receive, send)


async def _listen(receive: Receive, messages: asyncio.Queue[Message | Exception], asker: Asker) -> None:
    """A server tells of a disconnection only when asked for the next message, which a route never does."""
    last: Message | Exception
    try:
        while (last := await receive())["type"] != "http.disconnect":
            await messages.put(last)
        asker.leave()
    except Exception as error:  # the body is too large
        last = error
    while True:
        await messages.put(last)


async def _while_the_client_waits(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    asker, has_answered = Asker(), False
    messages = asyncio.Queue[Message | Exception](1)

    async def receive_heard() -> Message:
        if isinstance(message := await messages.get(), Exception):
            raise message
        return message

    async def send_noted(message: Message) -> None:
        nonlocal has_answered
        has_answered = True
        if message["type"] == "http.response.body" and not message.get("more_body"):
            listening.cancel()  # the end of a reply is told like a disconnection
        await send(message)

    listening = asyncio.create_task(_listen(receive, messages, asker))
    try:
        with asked_by(asker):
            await app(scope, receive_heard, send_noted)
    except* AskerLeft:
        if not has_answered:
            await Response(status_code=CLIENT_LEFT)(scope, receive, send)
    finally:
        listening.cancel()
