"""A GET request to one configured host. A value fills one path segment or one query parameter."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import httpx
import jmespath
from pydantic import AfterValidator, Field

from butfor.contract.jsontext import parse_json
from butfor.reconcilers.credentials import uses_environment
from butfor.reconcilers.errors import SourceError
from butfor.reconcilers.records import Found, collect
from butfor.reconcilers.source import Lookup, Source, SourceSettings
from butfor.reconcilers.templates import as_text, check_expression, check_template, fill, fill_text

MAX_REPLY_BYTES = 16 * 2**20

_SECRET_HEADERS = ("authorization", "cookie", "token", "key", "secret")

Expression = Annotated[str, AfterValidator(check_expression)]


def _check_path(path: str) -> str:
    if not path.startswith("/") or path.startswith("//"):
        raise ValueError("it must start with one /")
    if "?" in path or "#" in path:
        raise ValueError("it cannot hold ? or #. Give parameters under `query`")
    return check_template(path)


class HttpSettings(SourceSettings):
    url: str
    headers: dict[str, str] = Field(default_factory=dict)


class HttpLookup(Lookup):
    path: Annotated[str, AfterValidator(_check_path)]
    query: Annotated[dict[str, Any], AfterValidator(check_template)] = Field(default_factory=dict)
    records: Expression = "@"
    more: Expression | None = None
    absent_on: list[Literal[204, 404, 410]] = Field(default_factory=list)

    def templates(self) -> Any:
        return [self.path, self.query]


def _segment(value: Any) -> str:
    """Many servers decode a path before they route it, so escaping a slash would not be enough."""
    text = as_text(value)
    if isinstance(value, dict | list) or not text.strip(". ") or any(sign in text for sign in "/\\;"):
        raise SourceError("a value would not stay one segment of the path. Pass it under `query`")
    return quote(text, safe="")


def _parameter(value: Any) -> str | list[str]:
    return list(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _records(lookup: HttpLookup, document: Any) -> Found:
    if lookup.more and jmespath.search(lookup.more, document):
        raise SourceError("the reply is one page of several, so its records cannot be counted")
    found = jmespath.search(lookup.records, document)
    if found is None:
        raise SourceError(f"the reply has nothing at {lookup.records}")
    return collect(found if isinstance(found, list) else [found])


class HttpSource(Source[HttpSettings, HttpLookup]):
    settings_type, lookup_type = HttpSettings, HttpLookup

    def __init__(self, name: str, settings: HttpSettings, folder: Path) -> None:
        super().__init__(name, settings, folder)
        address = self.credentials.expand_url(settings.url)
        try:
            self._base = httpx.URL(address)
        except httpx.InvalidURL:
            self._base = httpx.URL()
        if self._base.scheme not in ("http", "https") or not self._base.host:
            raise ValueError("url is not an address such as https://payments.internal/v1")
        headers = {"accept": "application/json", "accept-encoding": "identity", "user-agent": "butfor"}
        for header, template in settings.headers.items():
            if any(word in header.lower() for word in _SECRET_HEADERS) and not uses_environment(template):
                raise ValueError(f"take the header {header} from the environment, with ${{NAME}}")
            value = headers[header.lower()] = self.credentials.expand(template)
            if not ((header + value).isascii() and (header + value).isprintable()):
                raise ValueError(f"the header {header} holds a character that HTTP does not allow")
        self._http = httpx.Client(
            headers=headers,
            timeout=settings.timeout,
            follow_redirects=False,
            verify=httpx.create_ssl_context(),  # which obeys SSL_CERT_FILE
            trust_env=False,
        )

    def _address(self, lookup: HttpLookup, values: Mapping[str, Any]) -> httpx.URL:
        base_path = self._base.raw_path.decode().partition("?")[0].rstrip("/")
        query = {name: _parameter(value) for name, value in fill(lookup.query, values).items()}
        url = self._base.copy_with(path=base_path + fill_text(lookup.path, values, _segment))
        return url.copy_merge_params(query) if query else url

    def _body(self, response: httpx.Response, until: float) -> bytearray:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise SourceError(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
            if time.monotonic() > until:
                raise SourceError(f"no whole answer within {self.settings.timeout:g} seconds")
        return body

    def read(self, lookup: HttpLookup, values: Mapping[str, Any]) -> Found:
        until = time.monotonic() + self.settings.timeout
        with self._http.stream("GET", self._address(lookup, values)) as response:
            if response.status_code in lookup.absent_on:
                return Found([], truncated=False)
            if response.status_code != httpx.codes.OK:
                raise SourceError(_refusal(response))
            if "next" in response.links:
                raise SourceError("the reply is one page of several, so its records cannot be counted")
            body = self._body(response, until)
        try:
            document = parse_json(body.decode("utf-8-sig"))
        except ValueError:
            raise SourceError("the reply is not JSON") from None
        return _records(lookup, self.credentials.out_of_records(document))

    def probe(self, lookup: HttpLookup) -> str:
        with self._http.stream("GET", self._base) as response:
            if response.status_code == httpx.codes.UNAUTHORIZED or response.is_server_error:
                raise SourceError(_refusal(response))
        return "the host answers"

    def close(self) -> None:
        self._http.close()


def _refusal(response: httpx.Response) -> str:
    status = response.status_code
    answer = f"it answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if response.is_redirect:
        return f"{answer}, and redirects are not followed"
    return f"{answer}. If that means no record, add absent_on = [404]" if status == 404 else answer


SOURCE = HttpSource
