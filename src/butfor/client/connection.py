"""HTTP to one server: its address, the key, retries and errors."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import httpx

from butfor.client.errors import ButforError, refusal
from butfor.connecting import UnreadableAuthorityError, cause_of, client_for

CONNECT_SECONDS = 5
REPLY_SECONDS = 120
RETRY_SECONDS = 60


class Connection:
    def __init__(self, url: str, key: str | None, drill: str = "", project: str = "") -> None:
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        headers = {"user-agent": f"butfor/{version('butfor')}"}
        if key:
            if not (key.isascii() and key.isprintable()):
                raise ButforError("The key holds a character that no Butfor key has. Copy it again.")
            headers["authorization"] = f"Bearer {key}"
        if drill:
            if not (drill.isascii() and drill.isalnum()):
                raise ButforError(f"{drill!r} is not a drill's id.")
            headers["butfor-drill"] = drill
        if project:
            if not (project.isascii() and project.replace("-", "").isalnum()):
                raise ButforError(f"{project!r} is not a project's id. `butfor projects` lists them.")
            headers["butfor-project"] = project.lower()
        timeout = httpx.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS)
        try:
            self._http = client_for(address, headers=headers, timeout=timeout)
        except UnreadableAuthorityError as error:
            raise ButforError(f"{error}.") from None

    def close(self) -> None:
        self._http.close()

    def request(
        self, method: str, path: str, *, retry_seconds: float = RETRY_SECONDS, **arguments: Any
    ) -> httpx.Response:
        """Send, and send again for as long as the server says when to, up to `retry_seconds`."""
        deadline = time.monotonic() + retry_seconds
        while not (response := self._send(method, path, arguments)).is_success:
            wait = _retry_after(response)
            if wait is None or time.monotonic() + wait > deadline:
                raise refusal(response)
            time.sleep(wait)
        return response

    def json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            message = f"The reply from {self.url} is not JSON. Is that the address of a Butfor server?"
            raise ButforError(message, response.status_code) from None

    @contextmanager
    def stream(self, method: str, path: str, **arguments: Any) -> Iterator[httpx.Response]:
        with self._explained_errors(), self._http.stream(method, path, **arguments) as response:
            if not response.is_success:
                response.read()
                raise refusal(response)
            yield response

    def pieces(self, path: str, silence_seconds: float) -> Iterator[bytes]:
        """Of the reply to a POST with no body, as they come."""
        timeout = httpx.Timeout(silence_seconds, connect=CONNECT_SECONDS)
        with self.stream("POST", path, timeout=timeout) as response:
            yield from response.iter_bytes()

    def lines(self, path: str, body: Any) -> Iterator[str]:
        """Of the reply to a POST, as they come. Closing the iterator hangs up."""
        with self.stream("POST", path, json=body) as response:
            yield from response.iter_lines()

    def _send(self, method: str, path: str, arguments: dict[str, Any]) -> httpx.Response:
        with self._explained_errors():
            return self._http.request(method, path, **arguments)

    @contextmanager
    def _explained_errors(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ButforError(f"Cannot reach {self.url}: {cause_of(error)}.") from error
        except httpx.TimeoutException as error:
            raise ButforError(f"{self.url} did not answer within {REPLY_SECONDS} seconds.") from error
        except httpx.RequestError as error:
            raise ButforError(f"The request to {self.url} broke off: {cause_of(error)}.") from error
        except (httpx.InvalidURL, ValueError) as error:
            raise ButforError(f"That cannot be sent: {error}") from error


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise ButforError(f"{url!r} is not a server's address, such as http://127.0.0.1:4318.")
    return address


def _retry_after(response: httpx.Response) -> float | None:
    seconds = response.headers.get("retry-after", "")
    busy = response.status_code in (httpx.codes.SERVICE_UNAVAILABLE, httpx.codes.TOO_MANY_REQUESTS)
    return max(int(seconds), 0.1) if busy and seconds.isdecimal() else None
