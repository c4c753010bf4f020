"""Applies a policy to what the dialects read in a span. They read it as it was sent, so that kinds, usage
and pauses survive the loss of the content that showed them."""

from butfor.contract import attributes as names
from butfor.contract.shapes.values import text
from butfor.server import dialects
from butfor.server.capture import budgets
from butfor.server.capture.door import Door
from butfor.server.dialects.contract import CONTEXT
from butfor.server.model.capture import PREFIX, stand_in
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

# Each field that holds the sender's text, with the attribute that a policy would call it by.
_ATTRIBUTE_OF = {
    **{fact: attributes[0] for fact, attributes in CONTEXT.items() if fact != "tenant"},
    "agent": "gen_ai.agent.name",
    "tool": "gen_ai.tool.name",
    "tool_call_id": "gen_ai.tool.call.id",
    "response_id": "gen_ai.response.id",
    "requested_model": "gen_ai.request.model",
    "response_model": "gen_ai.response.model",
    "provider": "gen_ai.provider.name",
    "emitter": "",
}


def alias_context(door: Door, span: Span) -> None:
    """A policy that pseudonymises `user.id` means the user's id, whatever a dialect calls it."""
    for fact in door.rules.pseudonymised_context:
        if value := getattr(span, fact):
            door.aliases[value] = door.whole(value, _ATTRIBUTE_OF[fact])


def _error(door: Door, raw: RawSpan) -> str:
    """From the changed span: the line that was read before may end in half an address."""
    if door.rules.keeps["errors"] == "store":
        return dialects.map_span(raw).error or stand_in()
    types = (event.attributes.get("exception.type") for event in reversed(raw.events))
    return text(next(filter(None, types), None) or raw.attributes.get("error.type")) or stand_in()


def apply_to_mapped(door: Door, raw: RawSpan, span: Span) -> None:
    """After `door.span(raw)`."""
    span.name = raw.name
    if span.error:
        span.error = _error(door, raw)
    if span.details:
        span.details = {name: value for name, value in span.details.items() if not name.startswith(PREFIX)}
    if door.may_hold_personal_data or door.aliases:
        for fact, name in _ATTRIBUTE_OF.items():
            if value := getattr(span, fact):
                setattr(span, fact, door.identifier(value, name))
        span.keys = _entries(door, span.keys, names.KEY_PREFIX)
        span.artifacts = _entries(door, span.artifacts, names.ARTIFACT_PREFIX)
        span.details = _entries(door, span.details, "")
    span.workflow = door.budgeted(span.workflow, budgets.WORKFLOWS)
    if names.WORKFLOW in span.details:
        span.details[names.WORKFLOW] = span.workflow


def _entries(door: Door, entries: dict[str, str], prefix: str) -> dict[str, str]:
    return {door.name(name): door.identifier(value, prefix + name) for name, value in entries.items()}
