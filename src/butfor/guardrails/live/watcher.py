"""Tells which guardrails are in force in a step or a block, and to which run it belongs."""

from collections.abc import Iterable
from typing import Any

from opentelemetry import context as otel
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.live.actions import ActionGate
from butfor.guardrails.live.foreign import ForeignSpans
from butfor.guardrails.live.roles import role_of
from butfor.guardrails.live.run import LiveRun
from butfor.guardrails.live.screening import Activation, warn_of_idle
from butfor.guardrails.live.watch import StepWatch
from butfor.guardrails.subjects import NO_RUN, RESUMED
from butfor.sdk.guarding import Guards
from butfor.sdk.runtime import Runtime
from butfor.sdk.scope import Frame, outermost_scope
from butfor.sdk.steps import Step

_CALLS = ("tool", "action")
_WITHIN_A_RUN = (*_CALLS, "llm", "embedding", "retrieval", "memory", "plan")
_LEAVES = ("tool", "llm", "retrieval", "memory")


class Watcher:
    def __init__(self) -> None:
        self._foreign = ForeignSpans()

    def join(self, provider: TracerProvider) -> None:
        self._foreign.join(provider)

    def gate(self, applied: Iterable[str]) -> ActionGate:
        return ActionGate(applied)

    def watch(self, frame: Frame, outer: Frame | None, guardrails: tuple[Guardrail, ...]) -> StepWatch | None:
        if isinstance(frame, Activation):
            return StepWatch(LiveRun(), frame.scope.task_id)
        above: Any = outer and outer.watch
        kind, task_id = getattr(frame, "kind", None), frame.scope.task_id
        if guardrails and kind in _LEAVES and isinstance(frame, Step):
            warn_of_idle(guardrails, role_of(frame).targets, frame.name or kind)
        if kind is None and not guardrails and task_id == (above.task_id if above else ""):
            return above  # type: ignore[no-any-return]
        if above is None:
            return self._outermost(frame, kind, guardrails)
        watch = StepWatch(_run_within(above, frame, kind, guardrails), task_id)
        watch.own = guardrails
        watch.guardrails = (
            (*dict.fromkeys(above.guardrails + guardrails),) if guardrails else above.guardrails
        )
        if watch.run is above.run or not above.task_id:
            watch.is_in_agent, watch.delegated, watch.tool_call = (
                above.is_in_agent,
                above.delegates,
                above.tool_call,
            )
            watch.is_in_work = above.is_in_work
            watch.wraps = kind == "action" and isinstance(outer, Step) and outer.kind == "tool"
        return _placed(watch, kind)

    def _outermost(self, frame: Frame, kind: str | None, guardrails: tuple[Guardrail, ...]) -> StepWatch:
        self._foreign.join(trace.get_tracer_provider())
        around, is_in_tool = self._foreign.around()
        if frame.is_remote or outermost_scope(otel.get_current()).task_id:
            run = LiveRun(RESUMED)
        elif kind in _WITHIN_A_RUN:
            run = around or LiveRun(NO_RUN)
        else:
            run = around.fork() if around else LiveRun()
        watch = StepWatch(run, frame.scope.task_id)
        watch.own = watch.guardrails = (*dict.fromkeys(guardrails),)
        watch.delegated = is_in_tool
        return _placed(watch, kind)


def _run_within(
    above: StepWatch, frame: Frame, kind: str | None, guardrails: tuple[Guardrail, ...]
) -> LiveRun:
    """A run is a task. Outside any, it is the outermost piece of work that has guardrails."""
    task_id = frame.scope.task_id
    if frame.is_remote:
        return LiveRun(RESUMED)
    if task_id != above.task_id:
        return LiveRun() if above.task_id else above.run.fork()
    if not guardrails or task_id or kind in _WITHIN_A_RUN:
        return above.run
    # A shadow that is put around enforcing guardrails must not change what they count.
    begins = not above.guardrails or (_enforces(guardrails) and not _enforces(above.guardrails))
    return above.run.fork(above.is_in_work) if begins else above.run


def _enforces(guardrails: tuple[Guardrail, ...]) -> bool:
    return any(one.mode == "enforcing" for one in guardrails)


def _placed(watch: StepWatch, kind: str | None) -> StepWatch:
    if kind == "agent":
        watch.delegated, watch.is_in_agent = watch.delegated or watch.is_in_agent, True
    watch.is_in_work = watch.is_in_work or kind in ("agent", "workflow")
    watch.delegates = watch.delegated or kind in _CALLS
    return watch


def install() -> None:
    """Steps feed their runs from now on, so that a guardrail attached later knows what came before."""
    Guards.watcher = watcher = Watcher()
    for provider in (trace.get_tracer_provider(), Runtime.active and Runtime.active.provider):
        if isinstance(provider, TracerProvider):
            watcher.join(provider)
