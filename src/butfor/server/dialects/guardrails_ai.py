"""Guardrails AI. Each validator is one check; the spans of guards and steps are the work around them."""

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailAction, GuardrailVerdict
from butfor.contract.shapes.values import as_object, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.dialects.shapes.guardrails import describe_guardrail
from butfor.server.model.content import Content
from butfor.server.model.raw import STATUS_ERROR, RawSpan
from butfor.server.model.span import Span

_NAME = "validator.name"
_VERDICTS: dict[str, GuardrailVerdict] = {"pass": "pass", "fail": "fail"}
_ACTIONS: dict[str, GuardrailAction] = {
    "exception": "block",
    "refrain": "block",
    "reask": "validate",
    "fix": "filter",
    "filter": "filter",
    "fix_reask": "filter",
}


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    if span.user_id == "unknown":  # its filler for a user who was not named
        span.user_id = ""
    if name := text(attributes.get(_NAME)):
        outcome = text(as_object(attributes.get(names.OUTPUT)).get("outcome"))
        verdict = "error" if raw.status_code == STATUS_ERROR else _VERDICTS.get(outcome)
        on_fail = text(attributes.get("validator.on_fail")).lower().removeprefix("onfailaction.")
        action, only_notes = _ACTIONS.get(on_fail), on_fail == "noop"
        describe_guardrail(
            span,
            name=name,
            verdict=verdict,
            enforced="none" if only_notes else action if verdict == "fail" else None,
            on_fail=action,
            mode="shadow" if only_notes else "enforcing" if action else None,
        )
    elif span.kind == "guardrail":
        span.kind = "task"


def read(raw: RawSpan, span: Span) -> Content:
    reason = raw.attributes.get("validator.validate.output.error_message")
    return Content(evidence={names.GUARDRAIL_REASON: reason} if reason else {})


DIALECT = Dialect(
    "guardrails-ai",
    precedence=40,
    markers=("guardrails.version", _NAME),
    scopes=("guardrails-ai",),
    content=("args", "input", "validator.validate.", "validator.init."),
    describe=describe,
    read=read,
)
