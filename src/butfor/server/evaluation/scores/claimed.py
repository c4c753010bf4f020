"""Evaluations in an agent's own telemetry. They are read when a run is shown, and count for nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import orjson

from butfor.contract import attributes as names
from butfor.server import dialects
from butfor.server.model.labels import is_label
from butfor.server.model.raw import RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.trace import Trace

_EVENT = "gen_ai.evaluation.result"
_ATTRIBUTES = {
    "name": "gen_ai.evaluation.name",
    "score": "gen_ai.evaluation.score.value",
    "label": "gen_ai.evaluation.score.label",
    "explanation": "gen_ai.evaluation.explanation",
    "evaluator_version": names.EVALUATION_EVALUATOR_VERSION,
    "rubric": names.EVALUATION_RUBRIC,
    "judge_model": names.EVALUATION_JUDGE_MODEL,
    "error": "error.type",
}
# OpenInference numbers its evaluations and annotations. Its older spelling has the name in the key.
_NUMBERED = re.compile(r"((?:trace\.|session\.)?(evaluation|annotation)s\.\d+)\.\2\.(\w+)")
_NAMED = re.compile(r"(?:trace_)?(?:eval|annotation)\.(.+)\.(score|label|explanation)")
# What evaluator functions call the parts of what they return.
_RETURNED = {
    "score": ("score", "value", "passed"),
    "label": ("label", "value"),
    "explanation": ("explanation", "reason", "rationale", "comment"),
}


@dataclass(slots=True)
class ClaimedScore:
    trace_id: str
    span_id: str  # that holds the claim
    name: str
    value: float | None
    label: str | None
    explanation: str | None
    evaluator_version: str | None
    rubric: str | None
    judge_model: str | None
    error: str | None


_LARGEST = 1e100  # PostgreSQL fails on a mean of values whose squares overflow


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if abs(number := float(value)) <= _LARGEST:
            return number
    return None


def _text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        return orjson.dumps(value, default=str).decode()
    return None if value in (None, "") else str(value)


def _stated(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {field: attributes[name] for field, name in _ATTRIBUTES.items() if name in attributes}


def _returned(output: Any) -> dict[str, Any]:
    """An evaluator's span often holds no more than what its function returned."""
    parts = output if isinstance(output, dict) else {"value": output}
    found = {
        field: next((parts[key] for key in keys if key in parts), None) for field, keys in _RETURNED.items()
    }
    if not isinstance(found["label"], str) or _number(found["label"]) is not None:
        del found["label"]
    return found


def _flattened(attributes: Mapping[str, Any]) -> list[dict[str, Any]]:
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in attributes.items():
        if numbered := _NUMBERED.fullmatch(key):
            groups[numbered[1]][numbered[3]] = value
        elif named := _NAMED.fullmatch(key):
            groups[key.rpartition(".")[0]] |= {"name": named[1], named[2]: value}
    return list(groups.values())


def _claims(span: Span, raw: RawSpan) -> Iterator[dict[str, Any]]:
    events = [one for one in raw.events if _EVENT in (one.name, one.attributes.get("event.name"))]
    others = [*(_stated(event.attributes) for event in events), *_flattened(raw.attributes)]
    stated = _stated(raw.attributes)
    if "name" in stated or (span.kind == "evaluation" and not others):
        returned = _returned(dialects.read_content(raw, span).output) if span.kind == "evaluation" else {}
        yield {"name": span.name, **returned, **stated, "error": span.error}
    yield from others


def _without_content(claim: ClaimedScore) -> ClaimedScore:
    short = {name: getattr(claim, name) for name in ("label", "evaluator_version", "judge_model", "error")}
    hidden: dict[str, Any] = {name: None for name, text in short.items() if not is_label(text)}
    return replace(claim, explanation=None, rubric=None, **hidden)


def claimed_scores(scope: Scope, trace: Trace, raws: Mapping[SpanRef, RawSpan]) -> list[ClaimedScore]:
    """`raws` must have been read with the scope."""
    spans = [node.span for node in trace.nodes if node.span.ref in raws]
    found = [
        ClaimedScore(
            trace_id=span.trace_id,
            span_id=span.span_id,
            name=_text(claim.get("name")) or "evaluation",
            value=_number(claim.get("score")),
            **{field: _text(claim.get(field)) for field in _ATTRIBUTES.keys() - {"name", "score"}},
        )
        for span in spans
        for claim in _claims(span, raws[span.ref])
    ]
    return found if scope.may("content") else list(map(_without_content, found))
