"""Requests to model endpoints. They run on an event loop, where a deadline or a shutdown can cut one off."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx

from butfor.server.providers.errors import ProviderError, too_large

MAX_REPLY_BYTES = 2**20
MAX_STREAM_BYTES = 64 * 2**20  # each token comes in an envelope
MAX_STREAM_SECONDS = 3600

Value = TypeVar("Value")


@dataclass(slots=True)
class Request:
    """With `on_line`, a streamed reply goes there, and `seconds` is the longest silence within it."""

    url: str
    key: str = field(repr=False)
    body: bytes
    seconds: float
    on_line: Callable[[bytes], None] | None = None
    was_sent: bool = False  # until then, the endpoint cannot have done any work


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes  # empty where it was streamed


def stopping() -> ProviderError:
    return ProviderError("stopping", "The server is stopping.")


class Transport:
    def __init__(self) -> None:
        self._http = httpx.AsyncClient(
            headers={
                "content-type": "application/json",
                "accept-encoding": "identity",
                "user-agent": "butfor",
            },
            timeout=None,
            limits=httpx.Limits(max_connections=None),
            follow_redirects=False,
            verify=httpx.create_ssl_context(),  # which obeys SSL_CERT_FILE
            trust_env=False,
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="call models", daemon=True)
        self._thread.start()

    def begin(self, work: Coroutine[Any, Any, Value]) -> Future[Value]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        self.begin(self._cancel_all()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _cancel_all(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._http.aclose()
        await self._loop.shutdown_default_executor()

    async def post(self, request: Request) -> Reply:
        async def note(event: str, _: object) -> None:
            request.was_sent |= "send_request" in event

        headers = {"authorization": f"Bearer {request.key}"} if request.key else {}
        sending = self._http.stream(
            "POST", request.url, content=request.body, headers=headers, extensions={"trace": note}
        )
        try:
            async with asyncio.timeout(request.seconds) as deadline, sending as response:
                is_stream = "json" not in response.headers.get("content-type", "")
                if request.on_line and is_stream and response.status_code == 200:
                    await _lines(response, request.on_line, deadline, request.seconds)
                    return Reply(200, response.headers, b"")
                return Reply(response.status_code, response.headers, await _body(response))
        except (TimeoutError, httpx.HTTPError) as error:
            # The library's own message may hold the address.
            if not request.was_sent:
                raise ProviderError("unavailable", "The model endpoint could not be reached.") from None
            if isinstance(error, TimeoutError):
                what = "sent nothing for" if request.on_line else "gave no answer within"
                raise ProviderError("timeout", f"The model {what} {request.seconds:g} s.") from None
            raise broken_off() from None


def broken_off() -> ProviderError:
    return ProviderError("unavailable", "The model endpoint broke off its answer.")


async def _body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise too_large(MAX_REPLY_BYTES)
    return bytes(body)


async def _lines(
    response: httpx.Response, on_line: Callable[[bytes], None], deadline: asyncio.Timeout, seconds: float
) -> None:
    """httpx's own lines have no bound, and also end at U+2028, which JSON may hold."""
    now = asyncio.get_running_loop().time
    unended, began = bytearray(), now()
    async for chunk in response.aiter_raw():
        deadline.reschedule(now() + seconds)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            on_line(bytes(unended + end))
            unended.clear()
        unended += rest
        if len(unended) > MAX_REPLY_BYTES or response.num_bytes_downloaded > MAX_STREAM_BYTES:
            raise too_large(MAX_REPLY_BYTES)
        if now() - began > MAX_STREAM_SECONDS:
            raise ProviderError("bad_reply", "The model's reply did not end within an hour.")
    on_line(bytes(unended))
