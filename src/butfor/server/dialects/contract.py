"""Butfor's own attributes, and the general OpenTelemetry ones. They are read on every span."""

import json
from typing import Any

from butfor.contract import attributes as names
from butfor.contract.attestations import ATTESTATIONS
from butfor.contract.jsontext import decoded
from butfor.contract.kinds import KINDS
from butfor.contract.shapes.payloads import read_payloads
from butfor.contract.shapes.values import MAX_TEXT, text
from butfor.server.dialects.dialect import Dialect
from butfor.server.model.content import Content
from butfor.server.model.raw import Attributes, RawSpan
from butfor.server.model.span import Span

PREFIX = "butfor."

CONTEXT = {
    "service": (names.SERVICE,),
    "release": (names.RELEASE,),
    "environment": (names.ENVIRONMENT, "deployment.environment"),
    "workflow": (names.WORKFLOW,),
    "task_id": (names.TASK_ID,),
    "session_id": (names.SESSION_ID,),
    "user_id": (names.USER_ID, "enduser.id"),
    "tenant": (names.TENANT,),
    "principal": (names.PRINCIPAL,),
}

EVIDENCE = (
    names.ACTION_ARGUMENTS,
    names.ACTION_EXPECTED,
    names.ACTION_CONDITION,
    names.DECISION_REASON,
    names.DECISION_PREREQUISITES,
    names.OBSERVATION_RECORDS,
    names.MEMORY_CONTENT,
    names.MEMORY_PROPOSED,
    names.AGENT_PERSONA,
    names.AGENT_GOAL,
    names.DELEGATION_SCOPE,
    names.REASONING_CONTEXT,
    names.REASONING_KNOWLEDGE,
    names.REASONING_RULES,
    names.REASONING_OUTCOME,
    names.PLAN_GOAL,
    names.PLAN_CONSTRAINTS,
    names.PLAN_STEPS,
    names.WORKFLOW_TASKS,
    names.WORKFLOW_CONTEXT,
    names.WORKFLOW_EARLIER_RUNS,
    names.TASK_DESCRIPTION,
    names.TASK_DEPENDS_ON,
    names.TOOL_CONFIGURATION,
    names.RETRIEVAL_FILTERS,
    names.GUARDRAIL_CONSTRAINT,
    names.GUARDRAIL_REASON,
    names.EVALUATION_RUBRIC,
    "gen_ai.evaluation.explanation",
)

_EVIDENCE = frozenset(EVIDENCE)

# Where OpenTelemetry's general conventions hold the application's values, on a span of any kind.
_GENERAL_CONTENT = (
    *("exception.message", "exception.stacktrace", "error.message"),
    *("db.query.text", "db.statement", "db.query.parameter.", "db.operation.parameter."),
    *("url.query", "http.request.body", "http.response.body"),
)

# The GenAI conventions put these on an event, so they do not mark a span as theirs.
_SCORE = ("gen_ai.evaluation.name", "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")

# The workflow stays among the details, where it shows that it outranks a framework's name for the run.
_NOT_DETAILS = frozenset(
    {*EVIDENCE, *ATTESTATIONS, names.KIND, names.TASK_ID, names.TENANT, names.PRINCIPAL, names.FORWARDED_BY}
)


def _listed(value: Any) -> str:
    """A list of names, such as the withheld fields, may be sent as an array."""
    is_names = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return text(json.dumps(value, ensure_ascii=False)) if is_names else ""


def _take(span: Span, attributes: Attributes) -> None:
    for key, sent in attributes.items():
        if not key.startswith(PREFIX) or key in _NOT_DETAILS or len(key) > MAX_TEXT:
            continue
        if not (value := text(sent) or _listed(sent)):
            continue
        if key.startswith(names.KEY_PREFIX):
            span.keys[key.removeprefix(names.KEY_PREFIX)] = value
        elif key.startswith(names.ARTIFACT_PREFIX):
            span.artifacts[key.removeprefix(names.ARTIFACT_PREFIX)] = value
        else:
            span.details[key] = value


def describe(raw: RawSpan, span: Span) -> None:
    attributes = raw.attributes
    if PREFIX in "".join(raw.origin.resource):
        _take(span, raw.origin.resource)
    if PREFIX in "".join(attributes):
        _take(span, attributes)
        _describe_step(attributes, span)


def _describe_step(attributes: Attributes, span: Span) -> None:
    stated: Any = text(attributes.get(names.KIND)).lower()
    if stated in KINDS:
        span.kind = stated
    elif span.kind == "other" and names.MEMORY_OPERATION in attributes:
        span.kind = "memory"
    elif span.kind == "other" and (names.ACTION_STAGE in attributes or names.ACTION_NAME in attributes):
        span.kind = "action"
    effect: Any = span.details.get(names.ACTION_EFFECT)
    if effect in ("read", "write"):
        span.effect = effect


def read(raw: RawSpan, span: Span) -> Content | None:
    attributes = raw.attributes
    given, returned = attributes.get(names.INPUT), attributes.get(names.OUTPUT)
    if _EVIDENCE.isdisjoint(attributes):
        return None if given is None and returned is None else read_payloads(span.kind, given, returned)
    content = read_payloads(span.kind, given, returned)
    content.evidence = {name: decoded(attributes[name]) for name in EVIDENCE if name in attributes}
    return content


DIALECT = Dialect(
    "butfor",
    precedence=0,
    markers=(names.KIND,),
    texts=CONTEXT,
    details={name: (name,) for name in (*_SCORE, "gen_ai.data_source.id")},
    content=(*EVIDENCE, names.INPUT, names.OUTPUT, *_GENERAL_CONTENT),
    describe=describe,
    read=read,
)
