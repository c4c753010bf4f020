"""The access log from Python, as `Client.access_log`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO, Literal, TypedDict, Unpack

from butfor.client.arguments import searched_by
from butfor.client.section import Section

EntryType = Literal["read", "export", "change", "refusal"]


class AccessEntry(TypedDict):
    sequence: int
    at: str
    actor: str
    actor_name: str
    role: str | None
    address: str | None
    type: EntryType
    action: str
    target: str | None
    target_name: str | None
    trace_id: str | None
    details: dict[str, Any]
    outcome: Literal["done", "failed", "refused", "unknown"]


class AccessQuestion(TypedDict, total=False):
    actor: str | None
    type: EntryType | None
    action: str | None
    target: str | None
    identifier: str | None
    since: datetime | None
    until: datetime | None


def _parameters(question: AccessQuestion) -> dict[str, Any]:
    asked = searched_by(question, AccessQuestion, "The access log")
    return {name: value for name, value in asked.items() if value}


class AccessLog(Section):
    def all(self, *, limit: int | None = None, **question: Unpack[AccessQuestion]) -> Iterator[AccessEntry]:
        """Newest first. `identifier` finds the requests that named it, and the reads of runs that hold it."""
        return self._items("access-log", limit=limit, **_parameters(question))

    def export(self, file: BinaryIO, **question: Unpack[AccessQuestion]) -> None:
        """Write every entry that matches as CSV."""
        self._download(file, "access-log", "export", **_parameters(question))
