"""The SDK's own spans, read so that values stay as the application had them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from butfor.contract import attributes as names
from butfor.contract.jsontext import decoded, parse_json
from butfor.contract.kinds import KINDS, Kind
from butfor.contract.shapes.content import Content
from butfor.contract.shapes.messages import read_messages
from butfor.contract.shapes.payloads import read_definitions, read_documents, read_payloads
from butfor.contract.shapes.values import count, first, text, under
from butfor.evaluators.building.contents import completed
from butfor.evaluators.building.seen import SeenSpan
from butfor.evaluators.trajectory import Side, TrajectoryStep

Attributes = Mapping[str, Any]

_ASKED, _REPLIED, _DOCUMENTS = "gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.retrieval.documents"
_INPUTS = ("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", names.INPUT)
_OUTPUTS = ("gen_ai.tool.call.result", names.OUTPUT)
_EVIDENCE = (
    *(names.ACTION_ARGUMENTS, names.DECISION_REASON, names.DECISION_PREREQUISITES, names.MEMORY_CONTENT),
    *(names.RETRIEVAL_FILTERS, names.GUARDRAIL_REASON),
)
_CONTEXT = {
    "user": names.USER_ID,
    "tenant": names.TENANT,
    "session": names.SESSION_ID,
    "principal": names.PRINCIPAL,
    "workflow": names.WORKFLOW,
}
_NAMED_BY: dict[Kind, tuple[str, ...]] = {
    "tool": ("gen_ai.tool.name",),
    "agent": ("gen_ai.agent.name",),
    "llm": ("gen_ai.request.model", "gen_ai.response.model"),
    "embedding": ("gen_ai.request.model", "gen_ai.response.model"),
}


def sdk_content(kind: Kind, attributes: Attributes) -> Content:
    given, returned = decoded(first(attributes, *_INPUTS)), decoded(first(attributes, *_OUTPUTS))
    content = Content(given, returned)
    if kind == "llm":
        content = Content(
            input_messages=read_messages(attributes.get(_ASKED), "user"),
            output_messages=read_messages(attributes.get(_REPLIED), "assistant"),
            tool_definitions=read_definitions(attributes.get("gen_ai.tool.definitions")),
            parameters={k: v for k, v in under(attributes, "gen_ai.request.").items() if k != "model"},
        )
        content.complete_from(read_payloads(kind, given, returned))
    elif kind == "retrieval":
        content.documents = read_documents(attributes.get(_DOCUMENTS, returned))
    content.evidence = {name: decoded(attributes[name]) for name in _EVIDENCE if name in attributes}
    return content


def keep_own_forms(step: TrajectoryStep, attributes: Attributes) -> None:
    """A replay is called with these, and must give the application back its own form of the answer."""
    sources = {"llm": (names.OUTPUT, _REPLIED), "retrieval": (_DOCUMENTS, names.OUTPUT)}
    if step.kind in sources:
        step.called_with = decoded(attributes.get(names.INPUT))
        step.returned = decoded(first(attributes, *sources[step.kind]))
    result, form = first(attributes, names.MEMORY_CONTENT, *_OUTPUTS), attributes.get(names.RESULT_FORM)
    if form == "text":
        step.exact = result
    elif form == "json":
        with suppress(ValueError):
            step.exact = parse_json(str(result))


def left_out(attributes: Attributes) -> set[Side]:
    """The sides for which the SDK sent a digest or a reference."""
    replaced = {*under(attributes, names.CONTENT_DIGEST_PREFIX)}
    replaced.update(under(attributes, names.CONTENT_REFERENCE_PREFIX))
    is_write = attributes.get(names.MEMORY_OPERATION) == "write"
    sides: set[Side] = set()
    if replaced.intersection((*_INPUTS, _ASKED)):
        sides.add("input")
    is_outline = _DOCUMENTS in attributes and names.CONTENT_PURPOSE not in attributes
    if is_outline or replaced.intersection((*_OUTPUTS, _REPLIED, _DOCUMENTS)):
        sides.add("output")
    if names.MEMORY_CONTENT in replaced:
        sides.add("input" if is_write else "output")
    return sides


def seen_span(name: str, attributes: Attributes) -> SeenSpan:
    stated: Any = attributes.get(names.KIND)
    kind: Kind = stated if stated in KINDS else "other"
    step = TrajectoryStep(
        kind,
        text(first(attributes, *_NAMED_BY.get(kind, ()))) or name,
        writes=attributes.get(names.ACTION_EFFECT) == "write",
        version=text(attributes.get("gen_ai.response.model")) or None,
        versions={key: text(value) for key, value in under(attributes, names.ARTIFACT_PREFIX).items()},
        input_tokens=count(attributes.get("gen_ai.usage.input_tokens")),
        output_tokens=count(attributes.get("gen_ai.usage.output_tokens")),
        call_id=text(attributes.get("gen_ai.tool.call.id")) or None,
    )
    if (step.input_tokens, step.output_tokens) != (None, None):
        step.input_tokens, step.output_tokens = step.input_tokens or 0, step.output_tokens or 0
    keep_own_forms(step, attributes)
    seen = SeenSpan(step, sdk_content(kind, attributes), attributes, is_sdk=True, lost=left_out(attributes))
    seen.context = {fact: text(attributes.get(attribute)) for fact, attribute in _CONTEXT.items()}
    seen.keys = {key: text(value) for key, value in under(attributes, names.KEY_PREFIX).items()}
    return seen


def read_step(name: str, attributes: Attributes) -> TrajectoryStep:
    """The step that one span of the SDK makes, unless it is a stage of an action."""
    return completed(seen_span(name, attributes))
