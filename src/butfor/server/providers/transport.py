"""Requests to model endpoints. They run on an event loop, where a deadline or a shutdown can cut one off."""

import asyncio
import threading
from collections.abc import Coroutine, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx

from butfor.server.providers.errors import ProviderError

MAX_REPLY_BYTES = 2**20

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class NotSentError(ProviderError):
    """The endpoint cannot have done any work."""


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
        self._lock = threading.Lock()
        self._is_closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="call models", daemon=True)
        self._thread.start()

    def post(self, url: str, key: str, body: bytes, seconds: float) -> Reply:
        return self._run(self._post(url, key, body, seconds))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work: Coroutine[Any, Any, Value]) -> Value:
        with self._lock:
            if self._is_closed:
                work.close()
                raise stopping()
            outcome = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return outcome.result()
        except CancelledError:
            raise stopping() from None

    async def _cancel_all(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._http.aclose()

    async def _post(self, url: str, key: str, body: bytes, seconds: float) -> Reply:
        progress = []

        async def note(event: str, _: object) -> None:
            progress.append(event)

        headers = {"authorization": f"Bearer {key}"} if key else {}
        request = self._http.stream("POST", url, content=body, headers=headers, extensions={"trace": note})
        try:
            async with asyncio.timeout(seconds), request as response:
                return Reply(response.status_code, response.headers, await _body(response))
        except (TimeoutError, httpx.HTTPError) as error:
            # The library's own message may hold the address.
            if not any("send_request" in event for event in progress):
                raise NotSentError("unavailable", "The model endpoint could not be reached.") from None
            if isinstance(error, TimeoutError):
                raise ProviderError("timeout", f"The model gave no answer within {seconds:g} s.") from None
            raise ProviderError("unavailable", "The model endpoint broke off its answer.") from None


async def _body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise ProviderError("bad_reply", f"The model's reply is larger than {MAX_REPLY_BYTES >> 20} MiB.")
    return bytes(body)
