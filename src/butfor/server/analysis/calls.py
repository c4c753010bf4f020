"""The calls of a trace, as metrics count them."""

from collections.abc import Mapping

from butfor.contract import attributes as names
from butfor.server.analysis.guarding.activations import facts_of
from butfor.server.model.calls import Call
from butfor.server.model.prompt_calls import prompts_of
from butfor.server.model.span import Span
from butfor.server.model.trace import Node, Trace, Usage

_DECISIONS = ("allow", "deny", "escalate")
_LONGEST_MICROSECONDS = 2**53
_NO_USAGE = Usage()


def calls_of(trace: Trace) -> list[Call]:
    calls: list[Call] = []
    prompts: dict[str, str] = {}  # by span, its own or else those of the nearest span above it
    tools: dict[str, Span] = {}  # by span, the tool call that it is or lies within
    actions: dict[str, str] = {}  # names by id
    attempts: dict[str, tuple[Span, str]] = {}  # by span, with the tool's name
    for node in trace.nodes:
        span, kind = node.span, node.span.kind
        if prompt := (span.artifacts and _prompt(span)) or (prompts and prompts.get(span.parent_id)):
            prompts[span.span_id] = prompt
        if within := tools.get(span.parent_id):
            tools[span.span_id] = within
        if node.duplicate_of:
            continue
        if node.usage or kind in ("llm", "embedding"):
            calls.append(_model_call(node, prompt or ""))
        if kind == "tool":
            tools[span.span_id] = span
            attempts[span.span_id] = span, span.tool or span.name
        elif kind == "guardrail":
            facts = facts_of(span)
            calls.append(Call("guardrail", facts.name, facts.verdict, _microseconds(span)))
        elif kind == "action":
            action, stage = _action_name(span, actions), span.details.get(names.ACTION_STAGE)
            if stage == "execute":
                if within:  # an action's attempts stand for the tool call that made them
                    attempts.pop(within.span_id, None)
                attempts[span.span_id] = span, (within and within.tool) or action
            elif stage == "authorize":
                said = span.details.get(names.DECISION_OUTCOME, "")
                calls.append(
                    Call("decision", action, said if said in _DECISIONS else "unknown", _microseconds(span))
                )
    return calls + _tool_calls(attempts) if attempts else calls


def _prompt(span: Span) -> str:
    return " + ".join(f"{name}@{version}" for name, version in sorted(prompts_of(span).items()))


def _microseconds(span: Span) -> int:
    return max(span.end_ns - span.start_ns, 0) // 1000


def _action_name(span: Span, known: dict[str, str]) -> str:
    action_id = span.details.get(names.ACTION_ID, "")
    if name := span.details.get(names.ACTION_NAME):
        known[action_id] = name
    return known.get(action_id) or span.name


def _model_call(node: Node, prompt: str) -> Call:
    span, usage = node.span, node.usage or _NO_USAGE
    first = span.first_token_ms
    return Call(
        "model",
        span.response_model or span.requested_model,
        "error" if span.status == "error" else "ok",
        _microseconds(span),
        prompt,
        round(first * 1000) if first is not None and 0 <= first * 1000 < _LONGEST_MICROSECONDS else None,
        usage.input_tokens,
        usage.cached_input_tokens,
        usage.output_tokens,
        usage.cost,
    )


def _tool_calls(attempts: Mapping[str, tuple[Span, str]]) -> list[Call]:
    """A call is a retry if it is not its action's first, or if the tool's last call had failed by then."""
    calls = []
    failed_at: dict[str, int] = {}
    tried: set[str] = set()
    for span, tool in sorted(attempts.values(), key=lambda attempt: attempt[0].start_ns):
        action_id = span.details.get(names.ACTION_ID) if span.kind == "action" else None
        follows_failure = tool in failed_at and failed_at[tool] <= span.start_ns
        is_retry = follows_failure or action_id in tried
        if follows_failure:
            del failed_at[tool]
        if action_id:
            tried.add(action_id)
        if has_failed := span.status == "error" or span.details.get(names.EXECUTION_OUTCOME) == "rejected":
            failed_at[tool] = span.end_ns
        calls.append(
            Call("tool", tool, "error" if has_failed else "ok", _microseconds(span), is_retry=is_retry)
        )
    return calls
