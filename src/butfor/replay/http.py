"""Requests through httpx, on which the SDKs of OpenAI and Anthropic are built. Only those to a model pass."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib import import_module
from typing import Any

from butfor.replay.guard import refuse
from butfor.replay.models import changed_model, go_live
from butfor.replay.state import STATE, State, is_permitted, permitted

_GENERATING = ("/completions", "/responses", "/messages", "/api/chat", "/api/generate")
_EMBEDDING = ("/embeddings", "/api/embed")


def _model_request(request: Any) -> dict[str, Any] | None:
    """A chat service has a `/messages` too, so the body must name a model."""
    if request.method == "POST" and request.url.path.endswith(_GENERATING + _EMBEDDING):
        with suppress(ValueError, RuntimeError):  # not JSON, or a stream
            if isinstance(body := json.loads(request.content), dict) and "model" in body:
                return body
    return None


def _has_remote_tools(body: dict[str, Any]) -> bool:
    tools = [tool for tool in body.get("tools") or () if isinstance(tool, dict)]
    return bool(body.get("mcp_servers")) or any(tool.get("type") == "mcp" for tool in tools)


class _Exchange:
    def __init__(self, state: State, request: Any) -> None:
        self._state, self.request = state, request
        self._body = body = _model_request(request)
        if body is None:
            if not is_permitted():
                refuse(state, f"send {request.method} {request.url.host}{request.url.path}")
            return
        state.check()
        if _has_remote_tools(body):
            state.stop(
                "outside_sdk", "The model's provider is to call an MCP server itself, which could write."
            )
        if not is_permitted():
            go_live(state, "A model call made by another library cannot be answered from the record")
        state.has_diverged |= request.url.path.endswith(_GENERATING)
        if model := changed_model(state, body["model"]):
            headers = [pair for pair in request.headers.multi_items() if pair[0] != "content-length"]
            self.request = type(request)(
                "POST",
                request.url,
                headers=headers,
                json=body | {"model": model},
                extensions=request.extensions,
            )
        state.live_models.add(model or str(body["model"]))

    @contextmanager
    def sending(self) -> Iterator[None]:
        try:
            with permitted():
                yield
        except Exception as error:
            self._ended(f"{type(error).__name__}: {error}")
            raise

    def answered(self, response: Any) -> Any:
        self._ended(f"status {response.status_code}" if response.is_error else None)
        return response

    def _ended(self, error: str | None) -> None:
        if self._body is not None:
            self._state.model_answered(self.request.content, error)


def _intercept(httpx: Any) -> None:
    send, send_later = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request

    @wraps(send)
    def handle_request(transport: Any, request: Any) -> Any:
        if (state := STATE.get()) is None:
            return send(transport, request)
        with (exchange := _Exchange(state, request)).sending():
            return exchange.answered(send(transport, exchange.request))

    @wraps(send_later)
    async def handle_async_request(transport: Any, request: Any) -> Any:
        if (state := STATE.get()) is None:
            return await send_later(transport, request)
        with (exchange := _Exchange(state, request)).sending():
            return exchange.answered(await send_later(transport, exchange.request))

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request


def install() -> None:
    for name in ("httpx", "httpx2"):
        with suppress(ImportError):
            _intercept(import_module(name))
