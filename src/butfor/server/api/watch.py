"""Around every request over HTTP: it is counted and timed, or refused because the server is stopping."""

import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from butfor.server.api.otlp_http import SIGNALS_BY_PATH
from butfor.server.api.problems import RETRY_SOON, problem
from butfor.server.health.requests import STOPPING, Answer, Kind, Requests

PROBES = ("/healthz", "/metrics")


class Watch:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (path := scope["path"]) in PROBES:
            await self._app(scope, receive, send)
            return
        requests: Requests = scope["app"].state.services.health.requests
        signal, began, is_answered = SIGNALS_BY_PATH.get(path), time.monotonic(), False
        kind: Kind = "otlp_http" if signal else "api" if path.startswith("/api/") else "page"

        def note(status: int) -> None:
            route: str = getattr(scope.get("route"), "name", kind)
            requests.note(Answer(kind, signal or route, status, time.monotonic() - began))

        async def send_watched(message: Message) -> None:
            nonlocal is_answered
            if message["type"] == "http.response.start":
                is_answered = True
                note(message["status"])
            await send(message)

        is_refused = requests.are_refused and not signal  # an export is refused in OTLP's own way
        app = problem(503, STOPPING, RETRY_SOON) if is_refused else self._app
        try:
            with requests.in_hand():
                await app(scope, receive, send_watched)
        except Exception:
            if not is_answered:
                note(500)
            raise
