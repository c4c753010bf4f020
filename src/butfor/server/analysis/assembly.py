"""Derive a trace from whichever of its spans are stored."""

from collections.abc import Iterator, Sequence

from butfor.contract import attributes as names
from butfor.server.analysis.duplicates import mark_duplicates
from butfor.server.analysis.makeup.agents import without_uuid
from butfor.server.analysis.pricing import PriceBook
from butfor.server.analysis.tree import NO_PARENT, Tree, build_tree
from butfor.server.analysis.twins import mark_twins
from butfor.server.analysis.vouching import take_vouched
from butfor.server.analysis.wording import counted
from butfor.server.model.span import Span, Status, Tokens
from butfor.server.model.trace import Node, Trace, TraceWarning, Usage

_CONTEXT = ("service", "release", "environment", "task_id", "session_id", "user_id", "tenant", "principal")
_NAMED_MODELS = 5
# What frameworks call every run unless they are told otherwise.
_DEFAULT_NAMES = ("haystack.pipeline.run", "haystack.async_pipeline.run", "Agent workflow")


def assemble(spans: Sequence[Span], prices: PriceBook, twins: Sequence[Span] = ()) -> Trace:
    """`spans` are at least one, of one trace. `twins` are other traces' spans with their response ids."""
    tree = build_tree(spans)
    mark_duplicates(tree)
    if twins:
        mark_twins(tree.nodes, twins)
    usage = _count_usage(tree, prices)
    by_depth = [node.span for node in sorted(tree.nodes, key=lambda node: node.depth)]
    root = by_depth[0]
    trace = Trace(
        trace_id=root.trace_id,
        nodes=tree.nodes,
        name=root.name,
        start_ns=min(span.start_ns for span in by_depth),
        end_ns=max(max(span.start_ns, span.end_ns) for span in by_depth),
        status=_status(tree.nodes),
        usage=usage,
        workflow=_workflow(by_depth),
        warnings=list(_warnings(tree.nodes)),
    )
    _take_context(trace, by_depth)
    return trace


def _take_context(trace: Trace, by_depth: list[Span]) -> None:
    for fact in _CONTEXT:
        for span in by_depth:
            if value := getattr(span, fact):
                setattr(trace, fact, value)
                break
    take_vouched(trace, by_depth)
    for span in reversed(by_depth):
        if span.keys:
            trace.keys |= span.keys


def _workflow(by_depth: list[Span]) -> str:
    for span in by_depth:
        if names.WORKFLOW in span.details:
            return span.details[names.WORKFLOW]
    name = next(filter(None, map(_work_named_by, by_depth)), by_depth[0].agent or by_depth[0].name)
    # Runs are compared within a workflow, so an id in its name, as in CrewAI's, would leave each alone.
    return without_uuid(name) or name


def _work_named_by(span: Span) -> str:
    own_name = {"agent": span.agent or span.name, "workflow": span.name}.get(span.kind, "")
    name = span.workflow or own_name
    return "" if name in _DEFAULT_NAMES else name


def _status(nodes: list[Node]) -> Status:
    """A run failed if its root did: an error further down may have been handled."""
    tops = [node.span for node in nodes if node.depth == 0]
    roots = [span for span in tops if not span.parent_id] or [max(tops, key=lambda span: span.end_ns)]
    if any(span.status == "error" for span in roots):
        return "error"
    return "paused" if _waits(nodes) else "ok"


def _waits(nodes: list[Node]) -> bool:
    """Whether a step was interrupted and not run again, or a decision escalated and not yet made."""
    spans = [node.span for node in nodes]
    waiting = {_step(span) for span in spans if _is_waiting(span)}
    if not waiting:
        return False
    attempts = sorted((span for span in spans if _step(span) in waiting), key=lambda span: span.end_ns)
    latest = {_step(span): span for span in attempts}
    return any(map(_is_waiting, latest.values()))


def _is_waiting(span: Span) -> bool:
    return span.status == "paused" or span.details.get(names.DECISION_OUTCOME) == "escalate"


def _step(span: Span) -> tuple[str, str]:
    if span.details.get(names.ACTION_STAGE) in ("authorize", "execute"):
        return "decision", span.details.get(names.ACTION_ID, "")
    return span.kind, span.tool or span.name


def _count_usage(tree: Tree, prices: PriceBook) -> Usage:
    """A call's usage counts once. Any other span's is a total, which counts only if its calls have none."""
    total = Usage()
    generated_below = [False] * len(tree.nodes)
    embedded_below = [False] * len(tree.nodes)
    for place in reversed(range(len(tree.nodes))):
        node, parent = tree.nodes[place], tree.parents[place]
        span, generated, embedded = node.span, generated_below[place], embedded_below[place]
        if span.tokens or span.reported_cost:
            tokens = span.tokens or Tokens()
            is_total = span.kind not in ("llm", "embedding") and (
                generated or (embedded and not tokens.output)
            )
            if not is_total and not node.duplicate_of:
                node.usage = Usage(tokens.input, tokens.output, tokens.cache_read, prices.cost(span))
                _add(total, node.usage)
            if not is_total and (tokens.input or tokens.output):
                embedded |= span.kind == "embedding"
                generated |= span.kind != "embedding"
        if parent != NO_PARENT:
            generated_below[parent] |= generated
            embedded_below[parent] |= embedded
    return total


def _add(total: Usage, usage: Usage) -> None:
    total.input_tokens += usage.input_tokens
    total.output_tokens += usage.output_tokens
    total.cached_input_tokens += usage.cached_input_tokens
    if usage.cost is not None:
        total.cost = (total.cost or 0) + usage.cost


def _warnings(nodes: list[Node]) -> Iterator[TraceWarning]:
    if orphans := sum(1 for node in nodes if node.depth == 0 and node.span.parent_id):
        yield TraceWarning(
            "missing_parent",
            f"The parent of {counted(orphans, 'span')} is missing. It may still be running, or may not"
            " have been exported.",
        )
    if dropped := [node.span.dropped for node in nodes if node.span.dropped]:
        yield TraceWarning(
            "dropped_attributes",
            f"The sender dropped {sum(dropped):,} of the attributes, events and links of"
            f" {counted(len(dropped), 'span')}. Raise its limits, such as OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT.",
        )
    unpriced = [
        node.span.response_model or node.span.requested_model or "a model with no name"
        for node in nodes
        if node.usage and node.usage.cost is None and (node.usage.input_tokens or node.usage.output_tokens)
    ]
    if unpriced:
        models = ", ".join(sorted(set(unpriced))[:_NAMED_MODELS])
        yield TraceWarning(
            "unpriced_call",
            f"The cost leaves out {counted(len(unpriced), 'call')}: there is no price for {models}.",
        )
