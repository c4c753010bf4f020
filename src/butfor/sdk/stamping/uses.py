"""Gathers, from a span's start to its end, what shows that it used a prompt. It never guesses."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan

from butfor.sdk.content import Aside, ContentPolicy
from butfor.sdk.faults import Contained
from butfor.sdk.stamping.model_calls import is_model_call, recorded_input, requested_input, texts_in
from butfor.sdk.stamping.renderings import RENDERINGS, Rendering, Stamp

_NEARBY_RENDERINGS = 16
_MOST_OPEN_SPANS = 10_000

NEARBY: ContextVar[tuple[Rendering, ...]] = ContextVar("butfor.prompts.nearby", default=())
# Those whose `with` blocks are open, outermost first.
DECLARED: ContextVar[tuple[Stamp, ...]] = ContextVar("butfor.prompts.declared", default=())

_stamping = Contained("tell which prompt a model call used")


@dataclass(slots=True)
class _Signs:
    nearby: tuple[Rendering, ...] = ()
    declared: tuple[Stamp, ...] = ()
    given: list[str] = field(default_factory=list)
    read_inside: dict[str, Stamp] = field(default_factory=dict)


_open: dict[int, _Signs] = {}


def _signs_of(span: trace.Span) -> _Signs:
    with RENDERINGS.lock:
        if len(_open) > _MOST_OPEN_SPANS:  # some spans never end
            del _open[next(iter(_open))]
        return _open.setdefault(span.get_span_context().span_id, _Signs())


def read(rendering: Rendering) -> None:
    """The application has rendered a prompt, or takes what it will send from one."""
    RENDERINGS.add(rendering)
    others = [other for other in NEARBY.get() if other != rendering]
    NEARBY.set((*others, rendering)[-_NEARBY_RENDERINGS:])
    if (span := trace.get_current_span()).is_recording():
        _signs_of(span).read_inside[rendering.stamp.name] = rendering.stamp


def began(span: trace.Span, is_own: bool) -> None:
    with _stamping:
        signs = _signs_of(span)
        signs.nearby, signs.declared = NEARBY.get(), DECLARED.get()
        if not is_own:
            signs.given += requested_input()


def was_given(span: trace.Span, value: object) -> None:
    """The SDK's own steps keep their content out of the span."""
    if not RENDERINGS.is_empty and span.is_recording():
        with _stamping:
            _signs_of(span).given += texts_in(value)


def stamped(span: ReadableSpan, aside: Aside | None, policy: ContentPolicy) -> Aside | None:
    """A span that has ended cannot be changed, so the versions go beside it."""
    if RENDERINGS.is_empty:
        return aside
    with RENDERINGS.lock:
        signs = _open.pop(span.context.span_id, None) or _Signs()
    with _stamping:
        if is_model_call(span.name, aside.attributes if aside else span.attributes or {}):
            found = RENDERINGS.given_in([*signs.given, *recorded_input(span)], signs.nearby)
            by_name = {stamp.name: stamp for stamp in (*found, *signs.read_inside.values(), *signs.declared)}
            if by_name:
                aside = aside or Aside(policy, {}, is_evidence=False)
                aside.attributes |= {k: v for stamp in by_name.values() for k, v in stamp.attributes}
    return aside
