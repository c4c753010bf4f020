"""Requests to model endpoints."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import httpx

from butfor.server.outgoing.loop import LoopThread
from butfor.server.providers.errors import ProviderError, too_large

MAX_REPLY_BYTES = 2**20
MAX_STREAM_BYTES = 64 * 2**20  # each token comes in an envelope
MAX_STREAM_SECONDS = 3600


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


class Transport(LoopThread):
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
        super().__init__("call models", self._http.aclose)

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
