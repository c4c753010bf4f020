"""NeMo Guardrails. Each rail that runs has a span."""

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailTarget, GuardrailVerdict
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import first, is_true, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.guardrails import describe_guardrail
from butfor.server.model.content import Content
from butfor.server.model.raw import STATUS_ERROR, RawSpan
from butfor.server.model.span import Span

_TYPE, _REASON = "rail.type", "guardrails.rail.reason"
_INPUTS, _OUTPUT = ("guardrails.rail.input", "guardrails.request.input"), "guardrails.request.output"
# Dialog and generation rails make the answer, and check nothing.
_TARGETS: dict[str, GuardrailTarget] = {"input": "input", "output": "output", "retrieval": "retrieved"}


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    if target := _TARGETS.get(text(attributes.get(_TYPE)).lower()):
        stops = is_true(attributes.get("rail.stop"))
        verdict: GuardrailVerdict = (
            "error" if raw.status_code == STATUS_ERROR else "fail" if stops else "pass"
        )
        name = text(attributes.get("rail.name"))
        describe_guardrail(
            span, name=name, target=target, verdict=verdict, enforced="block" if stops else None
        )


def read(raw: RawSpan, span: Span) -> Content:
    content = read_payloads(span.kind, first(raw.attributes, *_INPUTS), raw.attributes.get(_OUTPUT))
    if reason := raw.attributes.get(_REASON):
        content.evidence = {names.GUARDRAIL_REASON: reason}
    return content


DIALECT = Dialect(
    "nemo-guardrails",
    precedence=50,
    markers=(_TYPE,),
    scopes=("nemo_guardrails", "nemo-guardrails"),
    content=(*_INPUTS, _OUTPUT, _REASON),
    describe=describe,
    read=read,
)
