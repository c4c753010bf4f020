"""What an administrator may set of a backend."""

from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import re2
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, StringConstraints

from butfor.server.forwarding.model import (
    DEFAULT_BACKLOG_HOURS,
    DEFAULT_BACKLOG_SPANS,
    BackendRow,
    ContentPolicy,
    Protocol,
)
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.outgoing.addresses import checked_headers, checked_url

_IS_METADATA_NAME = re2.compile(r"[0-9a-z_.-]+").fullmatch


def _name(given: str) -> str:
    if not (given[:1].isalnum() and all(letter.isalnum() or letter in "._- " for letter in given)):
        raise ValueError("a name starts with a letter or digit, and has only those, spaces and . _ -")
    return given


def _base_url(given: str) -> str:
    """Vendors give either their base address, or that of their traces."""
    if "?" in (url := checked_url(given)):
        raise ValueError("the address has a query. Give a key in a header")
    return url.rstrip("/").removesuffix("/v1/traces")


def _headers(given: dict[str, SecretStr]) -> dict[str, SecretStr]:
    checked = checked_headers({name: value.get_secret_value() for name, value in given.items()})
    return {name: SecretStr(value) for name, value in checked.items()}


Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64), AfterValidator(_name)]
Url = Annotated[str, AfterValidator(_base_url), Field(examples=["https://otlp.example.com"])]
Headers = Annotated[dict[str, SecretStr], AfterValidator(_headers)]
RunFilter = Annotated[str, StringConstraints(strip_whitespace=True), Field(examples=["status = error"])]
Spans = Annotated[int, Field(ge=1, le=10**10)]
Hours = Annotated[float, Field(gt=0, le=24 * 366)]
Since = datetime | Literal["now"]


class NewBackend(BaseModel):
    """`since` is a time of arrival. What arrived after it is sent, as far as it is still stored."""

    model_config = ConfigDict(extra="forbid")

    name: Name
    url: Url
    protocol: Protocol = "http"
    headers: Headers = {}
    filter: RunFilter = ""
    content: ContentPolicy = "stored"
    logs: bool = True
    max_backlog_spans: Spans = DEFAULT_BACKLOG_SPANS
    max_backlog_hours: Hours = DEFAULT_BACKLOG_HOURS
    paused: bool = False
    since: Since = "now"


class BackendChange(BaseModel):
    """What is left out stays. `headers` replaces them all, and `since` sets the queue anew."""

    model_config = ConfigDict(extra="forbid")

    url: Url | None = None
    protocol: Protocol | None = None
    headers: Headers | None = None
    filter: RunFilter | None = None
    content: ContentPolicy | None = None
    logs: bool | None = None
    max_backlog_spans: Spans | None = None
    max_backlog_hours: Hours | None = None
    paused: bool | None = None
    since: Since | None = None


def columns_of(asked: NewBackend | BackendChange) -> dict[str, Any]:
    values = asked.model_dump(exclude_none=True, exclude={"since"})
    if asked.headers is not None:
        values["headers"] = {name: value.get_secret_value() for name, value in asked.headers.items()}
    return values


def check(backend: BackendRow) -> None:
    """What takes more than one setting to tell."""
    parse_filter(backend.filter)
    if backend.protocol != "grpc":
        return
    if urlsplit(backend.url).path:
        raise BadQuestionError("An address for gRPC has no path. It looks like https://host:4317.")
    for name in backend.headers:
        if not _IS_METADATA_NAME(name) or name.endswith("-bin") or name.startswith("grpc-") or name == "te":
            raise BadQuestionError(f"gRPC does not allow a header named {name}.")
