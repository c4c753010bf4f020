"""A run whose spans were sampled out or have expired cannot be derived again, so its row is carried on."""

from collections import Counter
from dataclasses import replace

from butfor.server.investigation.summaries import span_number, summarise
from butfor.server.model.removal import Expiry
from butfor.server.model.span import Status
from butfor.server.model.time import milliseconds_between
from butfor.server.model.trace import Node, Trace, Usage
from butfor.server.store.runs import RunRow

_GROUPS = ("workflow", "service", "release", "environment", "tenant")
_IDENTIFIERS = ("name", "task_id", "session_id", "user_id")
_SUMS = ("spans", "errors", "input_tokens", "output_tokens", "cached_input_tokens")
_LISTS = ("span_ids", "calls", "prompt_calls")
_SETS = ("models", "unpriced_models", "tools", "releases")


def carried_on(earlier: RunRow, fresh: RunRow, trace: Trace) -> RunRow:
    """`fresh` is derived from `trace`, which is what is stored now. Only spans not yet counted add to it."""
    late = _not_counted(earlier, trace)
    row = replace(
        earlier, derived_ns=fresh.derived_ns, received_ns=max(earlier.received_ns, fresh.received_ns)
    )
    if earlier.dropped and not late:
        return row
    is_about_to_expire = earlier.expired >= Expiry.TRACE and fresh.received_ns <= earlier.received_ns
    if is_whole(earlier, fresh) and not is_about_to_expire:
        return replace(fresh, sampled_out_ns=earlier.sampled_out_ns)  # whose spans may yet be deleted
    if earlier.expired == Expiry.ALL and not late:
        return row
    roots = [node.span for node in late if not node.span.parent_id]
    # One that starts after the run had ended is a second root, which does not name the run.
    has_late_root = any(root.start_ns <= _end_ns(earlier) for root in roots)
    if late:
        _add(row, _summary_of(late, trace, has_usage=bool(earlier.input_tokens or earlier.output_tokens)))
        _stretch(row, trace)
        is_settled = has_late_root or any(root.status == "error" for root in roots)
        row.status = fresh.status if is_settled else _status_after(earlier.status, fresh.status)
    first, second = (fresh, earlier) if has_late_root else (earlier, fresh)
    for name in (*_GROUPS, *_IDENTIFIERS):
        setattr(row, name, getattr(first, name) or getattr(second, name))
    row.keys = second.keys | first.keys
    if fresh.expired >= Expiry.TRACE and not earlier.sampled_out_ns:
        # An outline states them all, and an erasure may have taken some.
        for name in (*_IDENTIFIERS, "keys"):
            setattr(row, name, getattr(fresh, name))
    tenants = {earlier.tenant, fresh.tenant} - {""}
    row.tenant_count = max(earlier.tenant_count, fresh.tenant_count, len(tenants))
    row.expired = min(max(earlier.expired, fresh.expired), Expiry.TRACE)
    row.preview_spans, row.dropped = fresh.preview_spans, False
    row.missing_spans = max(row.spans - fresh.spans, 0)
    return row


def is_whole(earlier: RunRow, fresh: RunRow) -> bool:
    """Whether every span that was ever counted is stored."""
    return fresh.expired < Expiry.TRACE and set(fresh.span_ids) >= set(earlier.span_ids)


def _end_ns(row: RunRow) -> int:
    return row.start_ns + round(row.duration_ms * 1e6)


def _not_counted(earlier: RunRow, trace: Trace) -> list[Node]:
    counted = set(earlier.span_ids)
    return [node for node in trace.nodes if span_number(node.span.span_id) not in counted]


def _summary_of(late: list[Node], trace: Trace, has_usage: bool) -> RunRow:
    """The usage on a span that is no call is a total, of calls that may have been counted before."""
    nodes = [
        replace(node, usage=None) if has_usage and node.span.kind not in ("llm", "embedding") else node
        for node in late
    ]
    used = [node.usage for node in nodes if node.usage]
    costs = [usage.cost for usage in used if usage.cost is not None]
    usage = Usage(
        sum(usage.input_tokens for usage in used),
        sum(usage.output_tokens for usage in used),
        sum(usage.cached_input_tokens for usage in used),
        sum(costs) if costs else None,
    )
    return summarise(replace(trace, nodes=nodes, usage=usage), 0, 0)


def _add(row: RunRow, added: RunRow) -> None:
    for name in (*_SUMS, *_LISTS):
        setattr(row, name, getattr(row, name) + getattr(added, name))
    for name in _SETS:
        setattr(row, name, list(dict.fromkeys(getattr(row, name) + getattr(added, name))))
    if added.cost is not None:
        row.cost = (row.cost or 0) + added.cost
    row.tool_effects = row.tool_effects | added.tool_effects
    row.senders = dict(Counter(row.senders) + Counter(added.senders))
    row.artifacts = {
        name: list(dict.fromkeys(row.artifacts.get(name, []) + added.artifacts.get(name, [])))
        for name in row.artifacts | added.artifacts
    }


def _stretch(row: RunRow, trace: Trace) -> None:
    end_ns = max(_end_ns(row), trace.end_ns)
    row.start_ns = min(row.start_ns, trace.start_ns)
    row.duration_ms = milliseconds_between(row.start_ns, end_ns)


def _status_after(earlier: Status, fresh: Status) -> Status:
    """Without its root a fragment cannot tell that the run failed, only that it waits."""
    if earlier == "error":
        return "error"
    return "paused" if fresh == "paused" else "ok"
