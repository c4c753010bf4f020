"""A step: one span, used as a `with` block, as a decorator, or started and ended by hand."""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, ClassVar, ParamSpec, Self, TypeVar, Unpack, cast, overload

from opentelemetry import context as otel
from opentelemetry import trace
from opentelemetry.trace import INVALID_SPAN, Link, Span, SpanKind

from butfor.contract import attributes as names
from butfor.contract.kinds import Kind
from butfor.sdk.content import Aside, Attributes, ContentPolicy
from butfor.sdk.coroutines import finished
from butfor.sdk.failures import record_failure
from butfor.sdk.faults import Contained, warn
from butfor.sdk.fields import COMMON, StepFields, Writer, Writers
from butfor.sdk.frameworks import in_frameworks_span
from butfor.sdk.guarding import Guards, guardrails_in
from butfor.sdk.interception import REPLAY, Replays, interceptor
from butfor.sdk.runtime import ENDING, Runtime
from butfor.sdk.scope import FRAME, SCOPE_FIELDS, Frame, Scope, current_frame, link_to, outermost_scope
from butfor.sdk.streams import AsyncStream, Stream
from butfor.sdk.wrapping import awaiting, decorated, wrap

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_OPTIONS = SCOPE_FIELDS | {"detached", "capture", "ignore", "replay", "stand_in", "guardrails"}
_recording = Contained("record a step")


class Step(Frame):
    """One span, as `butfor.step`, `butfor.tool` and their like make it.

    Programs use `trace_id`, `span`, and the methods down to `call_async`. The rest serves the SDK itself.
    """

    kind: ClassVar[Kind] = "other"
    span_kind: ClassVar[SpanKind] = SpanKind.INTERNAL
    writers: ClassVar[Writers] = COMMON
    captured: ClassVar[Mapping[str, str]] = {"input": names.INPUT, "output": names.OUTPUT}
    is_evidence: ClassVar[bool] = False

    span: Span = INVALID_SPAN
    withheld: tuple[str, ...] = ()
    end_ns: int | None = None
    stopped_by: BaseException | None = None  # a guardrail, once the step had done its work
    _aside: Aside | None = None
    is_call = _is_started = _is_ended = _is_streaming = False

    def __init__(self, name: str | None, fields: Mapping[str, Any]) -> None:
        self.name = name
        self.fields = fields
        if "guardrails" in fields:
            self.fields = {**fields, "guardrails": guardrails_in(fields["guardrails"])}

    @property
    def trace_id(self) -> str | None:
        context = self.span.get_span_context()
        return trace.format_trace_id(context.trace_id) if context.is_valid else None

    def set(self, **fields: Unpack[StepFields]) -> Self:
        """State what has become known since the step began."""
        return self.record(fields)

    def event(self, name: str, **attributes: str | bool | float) -> Self:
        with _recording:
            self.span.add_event(name, attributes)
        return self

    def fail(self, error: BaseException | str) -> Self:
        """Mark the step as failed, where no exception leaves it."""
        with _recording:
            if self.span.is_recording() and error is not self.stopped_by:
                record_failure(self.span, error, self.withheld)
        return self

    @overload
    def stream(self, chunks: AsyncIterable[T]) -> AsyncStream[T]: ...
    @overload
    def stream(self, chunks: Iterable[T]) -> Stream[T]: ...
    def stream(self, chunks: AsyncIterable[T] | Iterable[T]) -> AsyncStream[T] | Stream[T]:
        """Pass a stream through, and keep the step open until it is read or closed."""
        self.start()
        self._is_streaming = True
        if self.watch is not None:
            chunks = self.watch.stream(self, chunks)
        return AsyncStream(self, chunks) if isinstance(chunks, AsyncIterable) else Stream(self, chunks)

    def start(self) -> Self:
        """Begin without becoming the parent of what follows, as a framework's callback must."""
        if self._is_started:
            return self
        self._begin()
        if not self.is_call and (self.watch is not None or Replays.have_begun):
            finished(self._admit(waits=False))
        return self

    def end(self, error: BaseException | None = None) -> None:
        """End the step. One that was never started is recorded as an instant."""
        if self._is_ended:
            return
        if not self._is_started:
            self.start()
        if error is not None and not isinstance(error, GeneratorExit):
            self.fail(error)
        self._is_ended = True
        if self.watch is not None:
            self.watch.ended(self, error is not None and error is not self.stopped_by)
        # Its own context refers back to the step, and a cycle would wait for the collector.
        self.context = self._outside
        if (aside := self._aside) is not None:
            ENDING[span_id := self.span.get_span_context().span_id] = aside
            try:
                self.span.end(self.end_ns)
            except Exception as fault:
                warn("Butfor could not end a step.", error=fault)
            ENDING.pop(span_id, None)

    def __enter__(self) -> Self:
        if not self._is_started:
            self.start()
        elif self._is_ended:
            warn("The step %r was used again after it ended. Make a new one each time.", self.name)
        self._outside = otel.get_current()
        otel.attach(self.context)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # An abandoned generator is closed in whichever context the collector happens to run.
        if kind is not GeneratorExit or otel.get_current() is self.context:
            otel.attach(self._outside)
        if error is not None or not self._is_streaming:
            self.end(error)

    async def __aenter__(self) -> Self:
        if not self._is_started:
            self._begin()
            await self._admit(waits=True)
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        wrapped: Callable[P, R] = decorated(function, type(self), self.name, self.fields)
        return wrapped

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the function as this step. Unlike a `with` block, a replay can answer it from the record."""
        result: R = wrap(function, type(self), self.name, self.fields)(*args, **kwargs)
        return result

    async def call_async(
        self, function: Callable[P, Awaitable[R]], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """`call`, for whatever returns an awaitable without being declared `async`."""
        result: R = await wrap(awaiting(function), type(self), self.name, self.fields)(*args, **kwargs)
        return result

    # What follows serves the SDK's own modules.

    def around(self, function: Callable[..., R], args: Any, kwargs: Any, captures: bool) -> R:
        """A `with` block around one call of a step that has just started, at less cost."""
        otel.attach(self.context)
        try:
            result = function(*args, **kwargs)
            if captures:
                self.returned(result)
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        otel.attach(self._outside)
        if not self._is_streaming:
            self.end()
        return result

    def innermost_step(self) -> Self:
        return self

    def record(self, fields: Mapping[str, Any]) -> Self:
        if self._is_ended:
            return self
        if "guardrails" in fields:
            raise TypeError("Give a step its guardrails where it is made: they cannot be set later.")
        self.fields = {**self.fields, **fields}
        if not self._is_started:
            return self
        try:
            attributes: Attributes = {}
            if not SCOPE_FIELDS.isdisjoint(fields):
                self.scope = self.scope.updated(fields)
                attributes |= self.scope.attributes
            if (aside := self._aside) is not None:
                self._write(fields, attributes, aside)
                if attributes:
                    aside.attributes |= attributes
                    self.span.set_attributes(attributes)
        except Exception as error:
            warn("Butfor could not add to a step.", error=error)
        if self.watch is not None:
            self.watch.stated(self, fields)
        return self

    def said(self) -> Attributes:
        """Its attributes so far, with content."""
        return {**self._aside.attributes, **self._aside.content()} if self._aside else {}

    def has(self, field: str) -> bool:
        return self.fields.get(field) is not None

    @staticmethod
    def input_of(arguments: dict[str, Any]) -> object:
        """A lone argument stands bare, so that a question reads as one."""
        return next(iter(arguments.values())) if len(arguments) == 1 else arguments or None

    def returned(self, result: object) -> None:
        if not self._is_streaming:
            self.capture("output", result)

    def keep_stopped(self, result: object) -> None:
        """The record keeps a result that a guardrail stopped, and not the refusal given in its place."""
        if not self._is_ended:
            self.returned(result)
            self.fields = {"output": None, **self.fields}

    def capture(self, field: str, value: object) -> None:
        """A function's arguments or result, unless the developer has stated that field."""
        if self._aside is not None and value is not None and field not in self.fields:
            try:
                self._aside.hold(self.captured[field], value, ContentPolicy.attributes)
            except Exception as error:
                warn("Butfor could not record the field %r of a step.", field, error=error)

    def writer_of(self, field: str) -> Writer | None:
        """For a field whose attribute is named after the step."""
        return None

    def first_chunk(self) -> None:
        """Only a model call has a use for this."""

    def describe(self, attributes: Attributes) -> str:
        """Add what the kind itself says, and return the span's name."""
        return self.name or self.kind

    def lineage(self) -> Sequence[Link] | None:
        """Settle the scope. Links, if the step begins a trace of its own."""
        if not self.fields:
            return None
        outer = self.scope
        if not SCOPE_FIELDS.isdisjoint(self.fields):
            self.scope = outer.updated(self.fields)
        is_other_task = outer is not self.scope and outer.task_id not in ("", self.scope.task_id)
        if not is_other_task and not self.fields.get("detached"):
            return None
        around = trace.get_current_span(self.context).get_span_context()
        return link_to(around, "carried_by" if is_other_task else "follows")

    def _begin(self) -> None:
        self._is_started = True
        self._outside = context = otel.get_current()
        self.context = in_frameworks_span(context)
        frame: Any = context.get(FRAME)
        self.scope = frame.scope if frame else outermost_scope(context)
        try:
            self._open()
        except Exception as error:
            warn("Butfor could not begin a step.", error=error)
        if self.context is context:
            self.context = otel.Context(context)
        dict.__setitem__(self.context, FRAME, self)  # nobody has seen this context yet, so it needs no copy
        if Guards.watcher is not None:
            self.watch = Guards.watcher.watch(self, frame, self.fields.get("guardrails", ()))

    async def _admit(self, waits: bool) -> None:
        """For a step whose body the SDK does not call, and so can stop only by raising."""
        if self.watch is not None:
            try:
                await self.watch.opened(self, waits)
            except BaseException as stop:
                self.end(stop)
                raise
        if Replays.have_begun and (replay := interceptor()):
            replay.opened(self)

    def _open(self) -> None:
        outer = self.scope
        links = self.lineage()
        scope = self.scope
        if scope is not outer and scope.task_id != outer.task_id:
            self.context = scope.in_baggage(self.context)
        replay = REPLAY.get() if Replays.have_begun else None
        if (runtime := replay.runtime if replay else Runtime.active) is None:
            return
        parent = self.context
        attributes: Attributes = {names.KIND: self.kind}
        if links is not None:
            parent = trace.set_span_in_context(INVALID_SPAN, parent)
        if links is not None or scope is not outer or self.is_evidence:
            attributes |= scope.attributes
            parent = otel.set_value(FRAME, self, parent)
        name = self.describe(attributes)
        aside = Aside(runtime.content, attributes, self.is_evidence)
        if self.fields:
            self._write(self.fields, attributes, aside)
        # OpenTelemetry checks and copies each attribute, which is wasted where only Butfor reads the span.
        shown = attributes if self.is_evidence or getattr(runtime.provider, "is_shared", True) else None
        span = runtime.tracer.start_span(name, parent, self.span_kind, shown, links)
        if self.is_evidence and not span.is_recording():
            span = runtime.unsampled_tracer.start_span(name, parent, self.span_kind, attributes, links)
        self.span, self._aside = span, aside
        self.context = trace.set_span_in_context(span, self.context)
        if self.withheld:
            runtime.cleaner.withhold(span.get_span_context().trace_id, self.withheld)

    def _write(self, fields: Mapping[str, Any], attributes: Attributes, aside: Aside) -> None:
        for name, value in fields.items():
            if value is None or name in _OPTIONS:
                continue
            if (write := self.writers.get(name) or self.writer_of(name)) is None:
                warn("A step of kind %s has no field %r.", self.kind, name)
                continue
            try:
                write(attributes, value, aside)
            except Exception as error:
                warn("Butfor could not record the field %r of a step.", name, error=error)


class AnyStep(Step):
    """For type checkers: a step whose kind, and so whose fields, the caller knows."""

    def set(self, **fields: Any) -> Self:
        return self.record(fields)


def current_step() -> AnyStep:
    """The innermost step that is running. Outside any, one that records nothing."""
    frame = current_frame()
    if frame and (step := frame.innermost_step()):
        return cast(AnyStep, step)
    idle = AnyStep(None, {})
    idle.scope, idle.context = Scope(), otel.get_current()
    idle._is_started = idle._is_ended = True
    return idle
