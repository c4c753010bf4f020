"""Erasing a person from Python, as `Client.erasures`."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict, cast

from butfor.client.arguments import given, listed
from butfor.client.section import Section

_POLL_SECONDS = 0.5


class Amounts(TypedDict):
    traces: int
    spans: int
    logs: int
    observations: int
    files: int


class Kept(TypedDict):
    hold_id: str
    reason: str
    amounts: Amounts


class ErasurePreview(TypedDict):
    removed: Amounts
    kept: list[Kept]
    searched_mentions: bool


class Erasure(ErasurePreview):
    id: str
    status: Literal["running", "complete"]
    step: str
    obstacle: str | None
    reference: str | None
    is_of_one_tenant: bool
    requested_at: str
    requested_by: str
    requested_by_name: str
    completed_at: str | None
    masked: int
    cases: int
    unreadable_parts: int


def _person(user_id: str, identifiers: Sequence[str], tenant: str | None) -> dict[str, object]:
    return given(user_id=user_id, identifiers=listed(identifiers) or None, tenant=tenant)


class Erasures(Section):
    def preview(
        self, user_id: str, *, identifiers: Sequence[str] = (), tenant: str | None = None
    ) -> ErasurePreview:
        """What `start` would remove of the person's own. Nothing changes."""
        person = _person(user_id, identifiers, tenant)
        return cast(ErasurePreview, self._reply("POST", "erasures", "preview", json=person))

    def start(
        self,
        user_id: str,
        *,
        identifiers: Sequence[str] = (),
        tenant: str | None = None,
        reference: str | None = None,
    ) -> Erasure:
        """It cannot be undone. `identifiers` are others of the same person, such as their address."""
        body = _person(user_id, identifiers, tenant) | given(reference=reference)
        return cast(Erasure, self._reply("POST", "erasures", json=body))

    def get(self, erasure_id: str) -> Erasure:
        return cast(Erasure, self._get("erasures", erasure_id))

    def export(self, erasure_id: str) -> str:
        """The record as an HTML page to hand over. The access log records it as an export."""
        return self._response("GET", "erasures", erasure_id, "export").text

    def wait(self, erasure_id: str, *, timeout: float = 600) -> Erasure:
        """Until it is complete or the seconds have passed. Its `status` says which."""
        deadline = time.monotonic() + timeout
        while (erasure := self.get(erasure_id))["status"] != "complete" and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return erasure

    def all(self, user_id: str | None = None, *, limit: int | None = None) -> Iterator[Erasure]:
        """Newest first; with a user id, those of that person."""
        return self._items("erasures", limit=limit, user_id=user_id)
