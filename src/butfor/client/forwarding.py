"""The OTLP backends that a project forwards to, as `Client.forwarding`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, TypedDict, Unpack, cast

from butfor.client.arguments import given
from butfor.client.section import Section


class BackendSettings(TypedDict, total=False):
    protocol: Literal["http", "grpc"]
    headers: Mapping[str, str]
    filter: str
    content: Literal["stored", "masked", "none"]
    logs: bool
    max_backlog_spans: int
    max_backlog_hours: float
    paused: bool
    since: datetime | Literal["now"]


class Backend(TypedDict):
    name: str
    url: str
    protocol: Literal["http", "grpc"]
    header_names: list[str]
    filter: str | None
    content: Literal["stored", "masked", "none"]
    logs: bool
    max_backlog_spans: int
    max_backlog_hours: float
    state: Literal["current", "sending", "failing", "paused"]
    since: str
    backlog_spans: int
    lag_seconds: float
    undecided_spans: int
    sent: int
    trimmed: int
    refused: int
    skipped: int
    oldest_skipped_at: str | None
    last_sent_at: str | None
    failure: str | None
    stalled_since: str | None
    retry_at: str | None
    loss: str | None
    lost_at: str | None
    created_at: str


class Backends(TypedDict):
    items: list[Backend]
    is_trial: bool


class BackendTest(TypedDict):
    accepted: bool
    message: str
    trace_id: str


def _body(settings: BackendSettings) -> dict[str, Any]:
    body = given(**settings)
    if "headers" in body:
        body["headers"] = dict(settings["headers"])
    return body


class Forwarding(Section):
    """Every count of spans takes in log records. Changes are for those who manage the server."""

    def all(self) -> Backends:
        """Each with its backlog."""
        return cast(Backends, self._get("forwarding"))

    def add(self, name: str, url: str, **settings: Unpack[BackendSettings]) -> Backend:
        """It gets what arrives from now on, or from the time `since`."""
        body = {"name": name, "url": url, **_body(settings)}
        return cast(Backend, self._reply("POST", "forwarding", json=body))

    def change(self, name: str, *, url: str | None = None, **settings: Unpack[BackendSettings]) -> Backend:
        """`headers` replaces them all. With `since` it sends again from then, and skips what is older."""
        return cast(Backend, self._reply("PATCH", "forwarding", name, json={"url": url, **_body(settings)}))

    def pause(self, name: str) -> Backend:
        return self.change(name, paused=True)

    def resume(self, name: str) -> Backend:
        return self.change(name, paused=False)

    def test(self, name: str) -> BackendTest:
        """Sends it one made-up span."""
        return cast(BackendTest, self._reply("POST", "forwarding", name, "test"))

    def remove(self, name: str) -> None:
        self._reply("DELETE", "forwarding", name)
