"""The server's replies about an agent's memory. A newer server may add keys."""

from typing import Literal, TypedDict

from butfor.client.replies import SpanRef, Status

MemoryOperation = Literal["read", "write"]


class MemoryUse(TypedDict):
    span: SpanRef
    at: str
    operation: MemoryOperation
    status: Status
    revision: str | None
    previous_revision: str | None
    validation: str | None
    run_name: str


class MemoryPast(TypedDict):
    key: str
    tenant: str | None
    basis: MemoryUse | None
    latest_write: MemoryUse | None
