"""One replayed run, as the SDK sees it: it is asked about each step, and keeps the spans."""

from collections.abc import Awaitable, Callable
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import StatusCode

from butfor.evaluators.trajectory import Trajectory
from butfor.replay.actions import Actions
from butfor.replay.calls import Calls, permit
from butfor.replay.frameworks import FrameworkTools
from butfor.replay.models import Models, changed_model
from butfor.replay.rebuilding import Function
from butfor.replay.record import Record
from butfor.replay.state import ReplayStopped, State, is_permitted
from butfor.sdk.actions.attempts import Attempt
from butfor.sdk.actions.run import ActionRun
from butfor.sdk.content import ContentPolicy
from butfor.sdk.export.cleaning import Cleaner
from butfor.sdk.kinds.memory import MemoryWriteStep
from butfor.sdk.runtime import ENDING, Nowhere, Runtime
from butfor.sdk.stamping import uses
from butfor.sdk.steps import Step

_WORLD = ("tool", "retrieval", "memory")
_MODELS = ("llm", "embedding")


def _writes(step: Step) -> bool:
    return isinstance(step, MemoryWriteStep) or step.fields.get("effect") == "write"


def might_write(step: Step) -> bool:
    return _writes(step) or (step.kind == "tool" and step.fields.get("effect") != "read")


class Session(SpanProcessor):
    def __init__(self, state: State, recording: Trajectory) -> None:
        self.state, record = state, Record(recording)
        self.spans: list[ReadableSpan] = []
        self._calls, self._models, self._actions = (
            Calls(state, record),
            Models(state, record),
            Actions(state, record),
        )
        self._record, self._frameworks = record, FrameworkTools(state, record)
        unlimited = SpanLimits.UNSET
        limits = SpanLimits(
            max_span_attributes=unlimited, max_attribute_length=unlimited, max_span_attribute_length=unlimited
        )
        provider = TracerProvider(ALWAYS_ON, Resource.get_empty(), shutdown_on_exit=False, span_limits=limits)
        provider._disabled = False  # CI often sets OTEL_SDK_DISABLED, and these spans go nowhere
        provider.add_span_processor(self)
        content = ContentPolicy("replay", b"replay")
        self.runtime = Runtime(provider, content, Cleaner(content, None, {}), Nowhere())

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        self._frameworks.beginning(span)

    def on_end(self, span: ReadableSpan) -> None:
        span_id = span.context.span_id
        aside = uses.stamped(span, ENDING.get(span_id), self.runtime.content)
        self.spans.append(self.runtime.cleaner.clean(span, aside))
        if request := self._models.requests.pop(span_id, None):
            stated = span.attributes or {}
            if model := stated.get("gen_ai.request.model") or stated.get("gen_ai.response.model"):
                self.state.live_models.add(str(model))
            failed = span.status.status_code is StatusCode.ERROR
            self.state.model_answered(request, (span.status.description or "an error") if failed else None)

    def opened(self, step: Step) -> None:
        try:
            self.state.check()
            if self._runs_as_declared(step):
                return
            if step.kind in _MODELS:
                self._models.block(step)
            elif step.kind in _WORLD and (might_write(step) or not is_permitted()):
                self.state.stop("not_replayable", _how_to_rewrite(step))
        except ReplayStopped as stop:
            step.end(stop)
            raise

    def instead_of(self, step: Step, function: Function) -> Function:
        self.state.check()
        if self._runs_as_declared(step):
            return function
        if step.kind in _MODELS:
            return self._models.call(step, function)
        if step.kind == "memory":
            return (self._calls.memory_write if _writes(step) else self._calls.memory_read)(step, function)
        if step.kind == "retrieval":
            return self._calls.retrieval(step, function)
        return self._calls.tool(step, function) if step.kind == "tool" else function

    def _runs_as_declared(self, step: Step) -> bool:
        if step.kind == "tool":
            self._frameworks.intercepted.add(str(step.name))
        if (way := step.fields.get("replay")) not in ("run", "live") or step.kind in _MODELS:
            return False
        if way == "live" and _writes(step):
            self.state.stop("not_replayable", f'{step.name} writes, so it cannot have replay="live".')
        permit(step, "anything" if way == "live" else None)
        return True

    async def decision(self, run: ActionRun[Any], ask: Callable[[], Awaitable[object]]) -> object:
        self.state.check()
        return await self._actions.decision(run, ask)

    async def attempt(
        self, run: ActionRun[Any], attempt: Attempt, act: Callable[[], Awaitable[Any]], is_queueing: bool
    ) -> Any:
        self.state.check()
        self._frameworks.intercepted.add(run.name)
        return await self._actions.attempt(run, attempt, act, is_queueing)

    def version(self, name: str, usual: str) -> str:
        if name == "model":
            return changed_model(self.state, usual) or usual
        change = self.state.change
        if change is None or change.kind != "prompt" or name.removeprefix("prompt.") != change.name:
            return usual
        self.state.read_change()
        return (change.version if change.applies else change.original) or usual

    def complete(self, trajectory: Trajectory) -> None:
        """Add what only the record knows."""
        self._actions.reconcile(trajectory)
        for step in trajectory.steps:
            if step.kind == "tool":
                step.writes |= any(one.writes for one in self._record.named("tool", step.name))
        self._frameworks.reconcile(trajectory, list(self.spans))


def _how_to_rewrite(step: Step) -> str:
    maker = ("memory_write" if _writes(step) else "memory_read") if step.kind == "memory" else step.kind
    made = f"butfor.{maker}({step.name!r})"
    return (
        f"A replay cannot skip the body of `with {made}`, or answer a step that is started by hand. "
        f"Move the work into a function, and write `{made}.call(function, ...)`."
    )
