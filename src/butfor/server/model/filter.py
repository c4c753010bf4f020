"""A parsed filter over runs, and the fields that it can name."""

from dataclasses import dataclass
from typing import Literal, get_args

import re2

from butfor.contract.feedback import KINDS, Sentiment
from butfor.server.model.calls import CALL_CHOICES, CALL_FIELDS
from butfor.server.model.explanation import Category, FinalState, Severity
from butfor.server.model.guarding import GUARDING_CHOICES, GUARDING_FIELDS
from butfor.server.model.signals import OUTCOMES
from butfor.server.model.span import Status

FieldType = Literal["text", "number", "duration", "time", "list"]
Operator = Literal["=", "<", "<=", ">", ">=", "~"]

_BARE_WORD = re2.compile(r"[\w.@:/+-]+")
_KEYWORDS = ("and", "or", "not", "in")


@dataclass(frozen=True, slots=True)
class Field:
    name: str  # one that ends in "." is a prefix
    type: FieldType
    description: str


FIELDS = (
    Field("status", "text", "ok, error or paused"),
    Field("workflow", "text", "The kind of work"),
    Field("name", "text", "The name of the root span"),
    Field("service", "text", "The service that sent the run"),
    Field("release", "text", "The version of that service"),
    Field("environment", "text", "Where it ran, such as production"),
    Field("agent", "list", "An agent that took part"),
    Field("agent_release", "list", "The release of that agent"),
    Field("part", "list", "A part that an agent used, such as tool_schema.refund"),
    Field("tool", "list", "A tool that the run called"),
    Field("model", "list", "A model that the run called"),
    Field("prompt", "list", "A prompt that the run used, with its version, such as main@12"),
    *(Field(name, type, description) for name, (type, description) in CALL_FIELDS.items()),
    Field("session", "text", "The session id"),
    Field("user", "text", "The user id"),
    Field("task", "text", "The task id"),
    Field("tenant", "text", "The tenant"),
    Field("trace", "text", "The trace id"),
    Field("review", "text", "A person's judgement: good, bad or none"),
    Field("cause", "text", "The category of its task's root cause, or none"),
    Field("severity", "text", "Of that root cause: critical, high, medium or low"),
    Field("incident", "text", "The id of an incident; gives one run for each of its tasks"),
    Field("final_state", "list", "Of one of its task's actions, such as confirmed or duplicated"),
    *(Field(name, "text", description) for name, description in GUARDING_FIELDS.items()),
    Field("evaluation", "list", "What any evaluator said: fail, pass, scored, unscored or none"),
    Field("feedback.rating", "text", "good, neutral, bad or none, or a number from 0 to 1"),
    Field("feedback.kind", "list", "Feedback that the run got, such as comment or retry, or none"),
    Field("started", "time", "A date or time in ISO 8601, or a time ago such as -2h"),
    Field("duration", "duration", "Such as 800ms, 2s or 5m"),
    Field("cost", "number", "In US dollars"),
    Field("tokens", "number", "Input and output tokens together"),
    Field("input_tokens", "number", "Input tokens, cached ones included"),
    Field("output_tokens", "number", "Output tokens"),
    Field("spans", "number", "The number of spans"),
    Field("errors", "number", "Spans that failed, whether or not the run recovered"),
    Field("storage", "text", "stored, sampled_out or expired; lists only count the last two"),
    Field("text", "text", "Anything that search finds, with ~"),
    Field("score.", "text", "An evaluator's outcome, label or value, such as score.tone = fail"),
    Field("key.", "text", "A business key, such as key.order"),
    Field("artifact.", "text", "The version of an artifact, such as artifact.prompt.main"),
    Field("part.", "text", "The version or digest of such a part, as in part.prompt.system"),
    Field("attr.", "text", "An attribute of any span or resource, such as attr.http.status_code"),
)
CHOICES: dict[str, tuple[str, ...]] = {
    "status": get_args(Status),
    "review": ("good", "bad", "none"),
    "cause": (*get_args(Category), "none"),
    "severity": get_args(Severity),
    "final_state": get_args(FinalState),
    "evaluation": (*OUTCOMES, "none"),
    "feedback.rating": (*get_args(Sentiment), "none"),
    "feedback.kind": (*KINDS, "none"),
    "storage": ("stored", "sampled_out", "expired"),
    **CALL_CHOICES,
    **GUARDING_CHOICES,
}
OF_MAKEUPS = ("agent", "agent_release", "part", "part.")
OF_SIGNALS = ("score.", "evaluation", "feedback.rating", "feedback.kind")


@dataclass(frozen=True, slots=True)
class Condition:
    """With `=`, any of the values may match. Durations are in milliseconds and times in nanoseconds."""

    field: Field
    member: str  # what follows a prefix: "order" in key.order
    operator: Operator
    values: tuple[str | float, ...]


@dataclass(frozen=True, slots=True)
class AnyTrace:
    trace_ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AnyLabel:
    marks: tuple[str, ...]  # keyed hashes of an evaluator and a label


@dataclass(frozen=True, slots=True)
class RuledOut:
    """As a good run, by a failed evaluation or bad feedback."""


@dataclass(frozen=True, slots=True)
class Arrived:
    """A run whose last row arrived at one of these times, or between them."""

    first_ns: int
    last_ns: int


@dataclass(frozen=True, slots=True)
class Not:
    part: "Filter"


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Filter", ...] = ()


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Filter", ...]


Filter = Condition | AnyTrace | AnyLabel | RuledOut | Arrived | Not | AllOf | AnyOf


def field_named(name: str) -> Field:
    return next(field for field in FIELDS if field.name == name)


def where(name: str, operator: Operator, value: str | float) -> Condition:
    return Condition(field_named(name), "", operator, (value,))


def quoted(text: str) -> str:
    """As a field or a value of a filter."""
    if _BARE_WORD.fullmatch(text) and text.lower() not in _KEYWORDS:
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
