"""Context that crosses processes: a token for messages and rows, and W3C headers for HTTP."""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Unpack

from opentelemetry import context as otel
from opentelemetry import trace
from opentelemetry.baggage.propagation import W3CBaggagePropagator
from opentelemetry.trace import INVALID_SPAN_CONTEXT, Link, NonRecordingSpan, SpanContext
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from butfor.contract import attributes as names
from butfor.errors import ButforError
from butfor.sdk.faults import Contained, warn
from butfor.sdk.kinds.work import TaskFields, TaskStep, new_task_id
from butfor.sdk.scope import (
    IDENTITY,
    Scope,
    attested_task,
    current_scope,
    entered,
    link_to,
    outermost_scope,
    present_context,
)
from butfor.sdk.values import as_json

_VERSION = "bf1."  # tokens wait in users' rows, so every later release must read this format
_LATER_VERSION = re.compile(r"bf(?:[2-9]|[1-9][0-9])\.")
_TRACE_CONTEXT, _BAGGAGE = TraceContextTextMapPropagator(), W3CBaggagePropagator()


class BadTokenError(ButforError, ValueError):
    """A token that does not hold the action that was to be resumed."""


@dataclass(frozen=True, slots=True)
class Carried:
    span: SpanContext = INVALID_SPAN_CONTEXT
    attributes: Mapping[str, str] = field(default_factory=dict)
    action: Any = None

    def packed(self) -> str:
        headers: dict[str, str] = {}
        _TRACE_CONTEXT.inject(headers, trace.set_span_in_context(NonRecordingSpan(self.span)))
        text = as_json({"trace": headers, "context": self.attributes, "action": self.action})
        return _VERSION + base64.urlsafe_b64encode(text.encode(errors="replace")).decode().rstrip("=")


def unpacked(token: object) -> Carried:
    text = (token.decode(errors="replace") if isinstance(token, bytes) else str(token)).strip()
    if _LATER_VERSION.match(text):
        raise BadTokenError("A later release of Butfor made that token. Upgrade it here.")
    try:
        if not text.startswith(_VERSION):
            raise ValueError
        body = json.loads(base64.urlsafe_b64decode(text.removeprefix(_VERSION) + "=="))
        origin = trace.get_current_span(_TRACE_CONTEXT.extract(body["trace"], otel.Context()))
        attributes = {
            name: str(value)
            for name, value in body["context"].items()
            if name in IDENTITY.values() or name.startswith(names.KEY_PREFIX)
        }
        return Carried(origin.get_span_context(), attributes, body.get("action"))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise BadTokenError("That is not a Butfor token, or it was cut short.") from None


def token() -> str:
    """The present step, task, user and keys as one string, to put in a message or a row."""
    here = trace.get_current_span(present_context()).get_span_context()
    return Carried(here, current_scope().attributes).packed()


class ResumedStep(TaskStep):
    carried = Carried()

    def lineage(self) -> Sequence[Link] | None:
        self.is_remote = self.carried != Carried()
        if not self.carried.attributes and not self.carried.span.is_valid:
            task_id = attested_task(self.fields.get("attestation")) or new_task_id()
            self.fields = {"task_id": task_id, **self.fields}
        self.scope = Scope(self.carried.attributes, self.scope.artifacts).updated(self.fields)
        around = trace.get_current_span(self.context).get_span_context()
        # Only their ids keep apart the tasks that link to one worker.
        links_worker = self.scope.task_id and around.trace_id != self.carried.span.trace_id
        return link_to(self.carried.span, "follows") + (link_to(around, "carried_by") if links_worker else [])


def resumed(carried: Carried, name: str, fields: Mapping[str, Any]) -> ResumedStep:
    step = ResumedStep(name, fields)
    step.carried = carried
    return step


def resume(token: str | bytes | None, name: str = "resume", /, **fields: Unpack[TaskFields]) -> TaskStep:
    """Go on with a token's task, in a new trace that links to where the token was made.

    With no token, or one that cannot be read, the work is recorded as a new task.
    """
    try:
        return resumed(unpacked(token) if token else Carried(), name, fields)
    except BadTokenError as error:
        warn("Butfor cannot resume a task. %s", error)
        return resumed(Carried(), name, fields)


def headers() -> dict[str, str]:
    """W3C headers for a request that the present step waits for. They hold the task id, and no identity."""
    carrier: dict[str, str] = {}
    _TRACE_CONTEXT.inject(carrier, present_context())
    _BAGGAGE.inject(carrier, current_scope().in_baggage(None))
    return carrier


@contextmanager
def from_headers(headers: Mapping[str, str]) -> Iterator[None]:
    """Serve a request as part of the caller's trace and task. Nothing else in its baggage is believed."""
    scope, context = current_scope(), otel.get_current()
    with Contained("read a request's headers"):
        carrier = {name.lower(): value for name, value in headers.items()}
        remote = trace.get_current_span(_TRACE_CONTEXT.extract(carrier, otel.Context()))
        caller, here = remote.get_span_context(), trace.get_current_span().get_span_context()
        if caller.is_valid and caller.trace_id != here.trace_id:
            context = trace.set_span_in_context(remote, context)
        if task_id := outermost_scope(_BAGGAGE.extract(carrier, otel.Context())).task_id:
            scope = scope.updated({"task_id": task_id})
    with entered(scope, context):
        yield
