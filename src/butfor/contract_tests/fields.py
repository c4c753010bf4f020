"""The fields that a contract can ask of a span, in Butfor's terms and not in any emitter's."""

from collections.abc import Iterable, Iterator

from butfor.contract import attributes as names
from butfor.contract.shapes.content import Content, Message
from butfor.server.analysis.substance import Substance, substance, worst
from butfor.server.model.span import Span
from butfor.server.model.trace import Trace

# A field that a span lacks altogether has no entry.
Fields = dict[str, Substance]
_Found = Iterator[tuple[str, Substance | None]]

_CONTEXT = {
    "release": "release",
    "environment": "environment",
    "task": "task_id",
    "session": "session_id",
    "user": "user_id",
    "tenant": "tenant",
    "principal": "principal",
}
_GROUPS = "action decision execution observation claim memory agent delegation reasoning plan workflow task"
_GROUPS += " tool llm retrieval guardrail evaluation attestation"
# Part of a step's identity, or there only when something has happened.
_NEVER_ASKED = (
    *(names.ACTION_NAME, names.ACTION_STAGE, names.ACTION_WITHHELD, names.TASK_ID, names.WORKFLOW),
    *(names.LLM_RETRIES, names.GUARDRAIL_REASON, names.MEMORY_PREVIOUS_REVISION),
    *(names.IDENTITY_ATTESTATION, names.DECISION_ATTESTATION),
)
_STATED = {
    attribute: attribute.removeprefix("butfor.")
    for attribute in vars(names).values()
    if isinstance(attribute, str)
    and attribute.startswith("butfor.")
    and attribute.split(".")[1] in _GROUPS.split()
    and attribute not in _NEVER_ASKED
}

PREFIXES = ("key.", "artifact.")
KNOWN = (
    *("model", "input_tokens", "output_tokens", "first_token", "input_messages", "output_messages"),
    *("instructions", "tool_definitions", "tool_calls", "tool_results", "reply"),
    *("arguments", "result", "call_id", "effect", "query", "documents", "document_ids", "input", "output"),
    *("links", "workflow", *_CONTEXT, *_STATED.values()),
)
# A span may rightly lack these, though its run may not.
ONCE = frozenset(
    ("instructions", "tool_definitions", "tool_calls", "tool_results", "reply", "documents", "document_ids")
)
# A span that failed or was interrupted has no outcome to record.
OF_THE_OUTCOME = frozenset(
    (
        *("input_tokens", "output_tokens", "first_token", "output_messages", "tool_calls", "reply"),
        *("result", "documents", "document_ids", "output", "execution.receipt", "reasoning.outcome"),
        *("memory.content", "memory.revision", "observation.records"),
    )
)
CONTENT = frozenset(("input_messages", "output_messages", "arguments", "result", "query", "input", "output"))

_RANKS = {name: rank for rank, name in enumerate(KNOWN)}


def in_order(fields: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(fields), key=lambda name: (_RANKS.get(name, len(_RANKS)), name)))


def _stated(value: object) -> Substance | None:
    return "present" if value else None


def _parts(messages: list[Message], type: str, member: str) -> list[object]:
    return [part.get(member) for message in messages for part in message.parts if part.get("type") == type]


def _said(messages: list[Message]) -> Substance | None:
    members = ("content", "name", "response", "uri", "file_id")
    said = [part.get(member) for message in messages for part in message.parts for member in members]
    return substance(said) if messages else None


def _of_a_model_call(content: Content) -> _Found:
    system = [message for message in content.input_messages if message.role == "system"]
    heard = [message for message in content.input_messages if message.role != "system"]
    asked = [message for message in heard if message.role == "user"]
    yield "input_messages", _said(asked or heard)
    yield "output_messages", _said(content.output_messages)
    yield "instructions", _said(system)
    yield "tool_definitions", _stated(content.tool_definitions)
    proposed = _parts(content.output_messages, "tool_call", "arguments")
    yield "tool_calls", substance(proposed) if any(proposed) else None  # a tool may take no arguments
    yield "tool_results", worst(_parts(heard, "tool_call_response", "response"))
    texts = _parts(content.output_messages, "text", "content")
    yield "reply", substance(texts) if any(texts) else None
    if not content.input_messages:
        yield "input", substance(content.input)
    if not content.output_messages:
        yield "output", substance(content.output)


def _of_the_content(span: Span, content: Content) -> _Found:
    if span.kind == "llm":
        yield from _of_a_model_call(content)
    elif span.kind == "tool":
        yield "arguments", substance(content.input)
        yield "result", substance(content.output)
    elif span.kind == "retrieval":
        yield "query", substance(content.input)
        yield "documents", worst(document.content for document in content.documents)
        yield "document_ids", worst(document.id for document in content.documents)
    else:
        yield "input", _said(content.input_messages) or substance(content.input)
        yield "output", _said(content.output_messages) or substance(content.output)


def _of_the_span(span: Span, content: Content) -> _Found:
    if span.kind in ("llm", "embedding"):
        yield "model", substance(span.response_model or span.requested_model or None)
        yield "input_tokens", _stated(span.tokens and span.tokens.input)
        yield "output_tokens", _stated(span.tokens and span.tokens.output)
        yield "first_token", _stated(span.first_token_ms is not None)
    yield "call_id", _stated(span.tool_call_id)
    yield "effect", _stated(span.effect and names.ACTION_EFFECT not in span.details)
    yield "links", _stated(span.links)
    for attribute, value in (span.details | content.evidence).items():
        if attribute in _STATED:
            # No records and no prerequisites are findings, and not a failure to record.
            is_finding = value in ([], {}) and attribute != names.ACTION_ARGUMENTS
            yield _STATED[attribute], "present" if is_finding else substance(value)


def fields_of(span: Span, content: Content) -> Fields:
    found = (*_of_the_span(span, content), *_of_the_content(span, content))
    return {name: state for name, state in found if state}


def context_of(trace: Trace) -> Fields:
    """What any span may say for its whole run. A contract asks it of the outermost step."""
    spans = [node.span for node in trace.nodes]
    stated = [name for name, fact in _CONTEXT.items() if getattr(trace, fact)]
    stated += ["workflow"] * any(names.WORKFLOW in span.details for span in spans)
    stated += [f"key.{name}" for name in trace.keys]
    stated += [f"artifact.{name}" for span in spans for name in span.artifacts]
    return dict.fromkeys(stated, "present")
