"""One POST: no redirect is followed, one deadline covers it all, and the reply is bounded."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from butfor.server.outgoing.loop import LoopThread

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 2**16

LOOPBACK = ("127.0.0.1", "::1", "localhost")  # which no proxy could reach


class UnreachableError(Exception):
    """There was no reply. The message is a sentence, and quotes neither the address nor a header."""


class StoppingError(UnreachableError):
    """Cut off by shutdown, which is no fault of the destination."""

    def __init__(self) -> None:
        super().__init__("The server is stopping.")


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes  # at most its first MAX_REPLY_BYTES

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def refusal(self) -> str:
        """A sentence about a reply that is no success. The body is left out, as it may echo a secret."""
        if 300 <= self.status < 400:
            return f"It answered with a redirect (HTTP {self.status}), which is not followed."
        return f"It answered with HTTP status {self.status}."


class Poster:
    """For any number of threads. It costs nothing until the first request."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._loop: LoopThread | None = None
        self._is_closed = False
        self._transports: dict[tuple[bool, str | None], httpx.AsyncHTTPTransport] = {}

    def post(self, url: str, body: bytes, headers: Mapping[str, str], seconds: float) -> Reply:
        try:
            return self.begin(url, body, headers, seconds).result()
        except CancelledError:
            raise StoppingError from None

    def begin(self, url: str, body: bytes, headers: Mapping[str, str], seconds: float) -> Future[Reply]:
        """Closing cancels the future."""
        with self._lock:
            if self._is_closed:
                raise StoppingError
            self._loop = self._loop or LoopThread(self._name, self._disconnect)
            return self._loop.begin(self._post(url, body, headers, seconds))

    def close(self) -> None:
        with self._lock:
            loop, self._loop, self._is_closed = self._loop, None, True
        if loop:
            loop.close()

    async def _disconnect(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def _post(self, url: str, body: bytes, headers: Mapping[str, str], seconds: float) -> Reply:
        import httpx

        headers = {"user-agent": "butfor", **headers, "accept-encoding": "identity"}
        try:
            request = httpx.Request("POST", url, content=body, headers=headers)
            transport = self._transport(request.url)
            async with asyncio.timeout(seconds):
                return await _read(await transport.handle_async_request(request))
        except TimeoutError:
            raise UnreachableError(f"It gave no answer within {seconds:g} s.") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            raise UnreachableError(why_unreachable(error)) from None

    def _transport(self, url: "httpx.URL") -> "httpx.AsyncHTTPTransport":
        """Not a client, which would log each address and keep cookies."""
        from urllib.request import getproxies, proxy_bypass

        import httpx

        is_direct = url.host in LOOPBACK or proxy_bypass(url.netloc.decode())
        is_secure, proxy = url.scheme == "https", None if is_direct else getproxies().get(url.scheme)
        if (is_secure, proxy) not in self._transports:
            self._transports[is_secure, proxy] = httpx.AsyncHTTPTransport(
                verify=is_secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),  # True obeys SSL_CERT_FILE
                proxy=proxy if not proxy or "://" in proxy else f"http://{proxy}",
                limits=httpx.Limits(max_connections=None),
            )
        return self._transports[is_secure, proxy]


async def _read(response: "httpx.Response") -> Reply:
    body = bytearray()
    try:
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) >= MAX_REPLY_BYTES:
                break
    finally:
        await response.aclose()
    return Reply(response.status_code, response.headers, bytes(body[:MAX_REPLY_BYTES]))


def why_unreachable(error: BaseException) -> str:
    """The library's own message may hold the address."""
    cause: BaseException | None = error
    while cause:
        match cause:
            case ssl.SSLCertVerificationError():
                return "Its certificate is not trusted. SSL_CERT_FILE names the authorities to trust."
            case ssl.SSLError():
                return "No TLS connection could be made with it."
            case FileNotFoundError() | IsADirectoryError():
                return "The file that SSL_CERT_FILE names cannot be read."
            case socket.gaierror():
                return "Its host name is unknown."
            case ConnectionRefusedError():
                return "It refused the connection."
            case BaseExceptionGroup():
                return why_unreachable(cause.exceptions[0])
        cause = cause.__cause__ or cause.__context__
    return "It could not be reached, or broke off the connection."
