"""Tools that a framework calls, and that only its instrumentation shows."""

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import format_span_id

from butfor.evaluators.trajectory import Trajectory
from butfor.replay.record import Record
from butfor.replay.state import State
from butfor.sdk.interception import Replays
from butfor.sdk.runtime import SCOPE_NAME


def _is_foreign(span: ReadableSpan) -> bool:
    return span.instrumentation_scope is not None and span.instrumentation_scope.name != SCOPE_NAME


def _stated_tools(span: ReadableSpan) -> set[str]:
    stated = span.attributes or {}
    return {str(stated[name]) for name in ("gen_ai.tool.name", "tool.name") if name in stated}


class FrameworkTools:
    def __init__(self, state: State, record: Record) -> None:
        self._state = state
        self.intercepted: set[str] = set()
        self._writing = {
            step.name
            for step in record.steps
            if step.kind == "tool" and step.writes and not any(one.writes for one in record.inside(step))
        }

    def beginning(self, span: ReadableSpan) -> None:
        """Its span begins before a tool's body, which may write by a way that the guard does not see."""
        if _is_foreign(span):
            named = _stated_tools(span) | {span.name.removeprefix("execute_tool ")}
            for name in (named & self._writing) - Replays.declared:
                self._state.stop(
                    "not_replayable",
                    f"The tool {name} writes, and a replay cannot stand in for it. "
                    "Decorate its function with @butfor.tool or @butfor.action.",
                )

    def reconcile(self, trajectory: Trajectory, spans: list[ReadableSpan]) -> None:
        """A call that both the framework and the SDK recorded is one call."""
        foreign = [span for span in spans if _is_foreign(span)]
        for name in sorted({name for span in foreign for name in _stated_tools(span)} - self.intercepted):
            self._state.note("outside_sdk", f"The tool {name} ran for real: it has no @butfor.tool.")
        ids = {format_span_id(span.context.span_id) for span in foreign}
        tools = [step for step in trajectory.steps if step.kind == "tool" and not step.from_messages]
        own = {step.name for step in tools if step.span_id not in ids}
        echoes = {s.span_id: s.parent_id for s in tools if s.name in own and ids.issuperset(s.span_ids)}
        trajectory.steps = [step for step in trajectory.steps if step.span_id not in echoes]
        for step in trajectory.steps:
            step.parent_id = echoes.get(step.parent_id, step.parent_id)
