"""Whose work is running: the task, the user and the business keys that spans inside it inherit."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypedDict, TypeVar, Unpack

from opentelemetry import baggage
from opentelemetry import context as otel
from opentelemetry.trace import Link, SpanContext, get_current_span

from butfor.contract import attributes as names
from butfor.contract.attestations import IDENTITY_TYPE, unchecked_claims
from butfor.contract.kinds import LinkType
from butfor.sdk.faults import Contained, warn
from butfor.sdk.frameworks import in_frameworks_span
from butfor.sdk.guarding import Guardrails, Guards, Watch, guardrails_in

if TYPE_CHECKING:
    from butfor.sdk.actions.run import ActionRun
    from butfor.sdk.steps import Step

P = ParamSpec("P")
R = TypeVar("R")

FRAME = otel.create_key("butfor")
REMEMBERED_ACTIONS = 1000
_LONGEST_TASK_ID = 512

IDENTITY = {
    "task_id": names.TASK_ID,
    "workflow": names.WORKFLOW,
    "session": names.SESSION_ID,
    "user": names.USER_ID,
    "tenant": names.TENANT,
    "principal": names.PRINCIPAL,
    "attestation": names.IDENTITY_ATTESTATION,
}
SCOPE_FIELDS = frozenset({*IDENTITY, "keys"})
_OUTLASTS_A_TASK = (names.SESSION_ID, names.USER_ID, names.TENANT, names.PRINCIPAL)
_reading = Contained("read the context that it was given")


class ContextFields(TypedDict, total=False):
    task_id: object
    workflow: str | None
    session: object
    user: object
    tenant: object
    principal: object
    attestation: str | None
    keys: Mapping[str, object] | None
    artifacts: Mapping[str, object] | None
    guardrails: Guardrails


def prefixed(prefix: str, values: Mapping[str, object] | None) -> dict[str, str]:
    return {f"{prefix}{name}": str(value) for name, value in (values or {}).items() if value is not None}


def attested_task(attestation: object) -> str | None:
    """Nothing else is taken from the token: only the server checks its signature."""
    task = (unchecked_claims(attestation, IDENTITY_TYPE) or {}).get("task_id")
    return None if task is None else str(task)


@dataclass(frozen=True, slots=True)
class Scope:
    attributes: Mapping[str, str] = field(default_factory=dict)
    artifacts: Mapping[str, str] = field(default_factory=dict)
    # Shared with every thread and coroutine that works on the task.
    actions: "deque[ActionRun[Any]]" = field(default_factory=lambda: deque(maxlen=REMEMBERED_ACTIONS))

    @property
    def task_id(self) -> str:
        return self.attributes.get(names.TASK_ID, "")

    def in_baggage(self, context: otel.Context | None) -> otel.Context:
        """So that an instrumented HTTP client passes the task on. Nothing else of a scope is put there."""
        if self.task_id:
            return baggage.set_baggage(names.TASK_ID, self.task_id, context)
        return baggage.remove_baggage(names.TASK_ID, context)

    def updated(self, fields: Mapping[str, Any]) -> "Scope":
        stated = {IDENTITY[name]: str(fields[name]) for name in IDENTITY if fields.get(name) is not None}
        stated |= prefixed(names.KEY_PREFIX, fields.get("keys"))
        if attestation := stated.get(names.IDENTITY_ATTESTATION):
            if task := attested_task(attestation):
                stated.setdefault(names.TASK_ID, task)
            else:
                warn("Butfor was given an attestation that is no identity token. It verifies nothing.")
        if stated.get(names.TASK_ID, self.task_id) == self.task_id:
            return Scope({**self.attributes, **stated}, self.artifacts, self.actions)
        kept = {k: v for k, v in self.attributes.items() if not self.task_id or k in _OUTLASTS_A_TASK}
        return Scope(kept | stated, self.artifacts)


class Frame:
    """What the OpenTelemetry context holds for Butfor. The children of span `anchor` state the scope."""

    scope: Scope
    step: "Step | None" = None
    anchor: int | None = None
    watch: Watch | None = None
    is_remote = False  # its task began in another process

    def innermost_step(self) -> "Step | None":
        return self.step


def current_frame(context: otel.Context | None = None) -> Frame | None:
    frame: Any = (otel.get_current() if context is None else context).get(FRAME)
    return frame  # type: ignore[no-any-return]


def outermost_scope(context: otel.Context) -> Scope:
    """Anyone can send baggage, so the task id is all that is taken from it."""
    task_id = baggage.get_baggage(names.TASK_ID, context) if context else None
    return Scope({names.TASK_ID: str(task_id)[:_LONGEST_TASK_ID]}) if task_id else Scope()


def present_context() -> otel.Context:
    return in_frameworks_span(otel.get_current())


def current_scope() -> Scope:
    frame = current_frame()
    return frame.scope if frame else outermost_scope(otel.get_current())


@contextmanager
def entered(scope: Scope, base: otel.Context | None = None, guardrails: Guardrails = None) -> Iterator[None]:
    previous, outer, frame = otel.get_current(), current_frame(), Frame()
    frame.scope, frame.step = scope, outer.innermost_step() if outer else None
    inside = in_frameworks_span(previous) if base is None else base
    frame.anchor = get_current_span(inside).get_span_context().span_id
    frame.is_remote = base is not None and scope.task_id != (outer.scope.task_id if outer else "")
    stated = guardrails_in(guardrails)
    if Guards.watcher is not None:
        frame.watch = Guards.watcher.watch(frame, outer, stated)
    otel.attach(otel.set_value(FRAME, frame, scope.in_baggage(inside)))
    try:
        yield
    finally:
        otel.attach(previous)


@contextmanager
def context(**fields: Unpack[ContextFields]) -> Iterator[None]:
    """State the task, user, keys, versions or guardrails for all that runs inside. It makes no span."""
    if unknown := fields.keys() - ContextFields.__annotations__.keys():
        warn("A context has no field %r.", min(unknown))
    scope = current_scope()
    with _reading:
        scope = scope.updated(fields)
        artifacts = {**scope.artifacts, **prefixed(names.ARTIFACT_PREFIX, fields.get("artifacts"))}
        scope = Scope(scope.attributes, artifacts, scope.actions)
    with entered(scope, guardrails=fields.get("guardrails")):
        yield


def current_task_id() -> str | None:
    """The id of the task that is running."""
    return current_scope().task_id or None


def bind(function: Callable[P, R]) -> Callable[P, R]:
    """The function, tied to the present step and task in whichever thread it is called."""
    captured = copy_context()

    @wraps(function)
    def bound(*args: P.args, **kwargs: P.kwargs) -> R:
        return captured.copy().run(function, *args, **kwargs)

    return bound


def link_to(span: SpanContext, why: LinkType) -> list[Link]:
    return [Link(span, {names.LINK_TYPE: why})] if span.is_valid else []
