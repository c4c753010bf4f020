"""What the groups of calls, such as `Client.keys`, share."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import httpx

from butfor.client.arguments import given
from butfor.client.connection import Connection
from butfor.client.paths import api_path, url_path

PAGE_SIZE = 100


class Section:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _response(self, method: str, *path: str, **request: Any) -> httpx.Response:
        return self._connection.request(method, api_path(*path), **request)

    def _reply(self, method: str, *path: str, **request: Any) -> Any:
        """The reply's JSON, or None where it has no body."""
        response = self._response(method, *path, **request)
        return self._connection.json(response) if response.content else None

    def _get(self, *path: str, **parameters: Any) -> Any:
        return self._reply("GET", *path, params=given(**parameters))

    def _every(self, *path: str, **parameters: Any) -> Iterator[Any]:
        """Also for a list that comes whole, since a newer server may give it in pages."""
        cursor = None
        while True:
            page = self._get(*path, cursor=cursor, **parameters)
            yield from page["items"]
            if not (cursor := page.get("next_cursor")):
                return

    def _list(self, *path: str, **parameters: Any) -> list[Any]:
        return list(self._every(*path, **parameters))

    def _items(self, *path: str, limit: int | None = None, **parameters: Any) -> Iterator[Any]:
        return islice(self._every(*path, limit=min(limit or PAGE_SIZE, PAGE_SIZE), **parameters), limit)

    def _download(self, file: BinaryIO, /, *path: str, **parameters: Any) -> None:
        with self._connection.stream("GET", api_path(*path), params=given(**parameters)) as response:
            file.writelines(response.iter_bytes())

    def _page_url(self, *path: str) -> str:
        return self._connection.url + url_path(*path)
