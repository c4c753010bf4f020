"""All HTTP routes as one application. It serves once `state.services` is set."""

import asyncio
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from butfor.server.api import health, otlp_http
from butfor.server.api.guard import DOCUMENT_PATH, Guard
from butfor.server.api.pages import NO_SUCH_API_ROUTE, Pages
from butfor.server.api.problems import answer_errors_as_problems
from butfor.server.api.reading import ReadsAndChanges
from butfor.server.api.replies import JsonReply
from butfor.server.api.watch import Watch

API = "/api/v1"


async def _no_such_route(scope: Scope, receive: Receive, send: Send) -> None:
    raise HTTPException(404, NO_SUCH_API_ROUTE)


def _api_routes() -> list[BaseRoute]:
    from butfor.server.api.routers import ROUTERS

    # `include_router` would build each route a second time.
    return [route for router in ROUTERS for route in router.routes]


class _Api:
    """Its routes take over a second and 45 MiB to build. Ingest need not wait for that, nor a worker pay."""

    def __init__(self) -> None:
        self.routes: list[BaseRoute] = []  # where `url_path_for` looks
        self._router: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._router is None:
            self.routes = await asyncio.to_thread(_api_routes)
            self._router = ReadsAndChanges(
                Router(self.routes, redirect_slashes=False, default=_no_such_route)
            )
        await self._router(scope, receive, send)


def _document() -> dict[str, Any]:
    from butfor.server.api.document import document

    return document(API)


def _send_document(_: Request) -> Response:
    """Not FastAPI's own route, which would stop the event loop for the seconds that the first one takes."""
    return JsonReply(_document())


def create_application() -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.openapi = _document  # type: ignore[method-assign]
    app.router.routes.extend(otlp_http.routes)
    app.include_router(health.router)
    app.add_route(DOCUMENT_PATH, _send_document)
    app.mount(API, _Api())
    app.router.default = Pages()
    app.add_middleware(Guard)
    app.add_middleware(Watch)
    answer_errors_as_problems(app)
    return app
