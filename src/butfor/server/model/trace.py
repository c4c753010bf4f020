"""A trace, derived from whichever of its spans are stored."""

from dataclasses import dataclass, field

from butfor.server.model.span import Span, SpanRef, Status


@dataclass(slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cost: float | None = None  # USD; None when no call could be priced


@dataclass(frozen=True, slots=True)
class TraceWarning:
    code: str
    message: str


@dataclass(slots=True)
class Node:
    """A span in its place. `span` is completed from its duplicates, and its kind may be corrected."""

    span: Span
    depth: int
    duplicate_of: SpanRef | None = None  # may lie in another trace
    usage: Usage | None = None  # what this span adds to the trace's total


@dataclass(slots=True)
class Trace:
    """Context that no span states is ""."""

    trace_id: str
    nodes: list[Node]  # depth first, siblings by start; orphans are further roots at depth 0
    name: str
    start_ns: int
    end_ns: int
    status: Status
    usage: Usage
    workflow: str
    service: str = ""
    release: str = ""
    environment: str = ""
    task_id: str = ""
    session_id: str = ""
    user_id: str = ""
    tenant: str = ""
    tenant_verified: bool = False
    principal: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    warnings: list[TraceWarning] = field(default_factory=list)
