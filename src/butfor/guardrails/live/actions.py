"""The guardrails of one action: when it is proposed, when it leaves, and on its result."""

from collections.abc import Iterable, Mapping
from typing import Any

from opentelemetry import context as otel
from opentelemetry.trace import format_span_id

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailTarget
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.live.run import LiveRun
from butfor.guardrails.live.screening import Activation, Examination, applying, warn_of_idle
from butfor.guardrails.live.watch import StepWatch
from butfor.guardrails.subjects import RESUMED, Subject
from butfor.sdk.actions.run import ActionRun
from butfor.sdk.actions.stages import Stage
from butfor.sdk.faults import Contained
from butfor.sdk.guarding import Screening
from butfor.sdk.scope import current_frame
from butfor.sdk.steps import Step

_DECIDED = "Arguments are not changed once they have been decided on."
_identifying = Contained("tell which arguments a guardrail saw")


class _OfAnAction(Activation, Stage):
    """It belongs to the action's task, wherever the action is taken up."""

    kind = "guardrail"


def _key(guardrail: Guardrail) -> str:
    return f"{guardrail.name}@{guardrail.version}:{guardrail.mode}"


def _writes(run: ActionRun[Any]) -> bool:
    return run._declaration.options.get("effect") != "read"


class ActionGate:
    def __init__(self, applied_elsewhere: Iterable[str]) -> None:
        self._elsewhere = list(applied_elsewhere)
        self._applied: list[Guardrail] = []
        self._watch: StepWatch | None = None
        self._digest: str | None = None

    @property
    def applied(self) -> list[str]:
        return list(dict.fromkeys([*self._elsewhere, *map(_key, self._applied)]))

    async def proposed(self, run: ActionRun[Any], whole: Step) -> Screening:
        assert isinstance(whole.watch, StepWatch)
        self._watch = whole.watch
        self._watch.count_call(run.name, run.arguments, _writes(run))
        if not self._watch.guardrails:
            return Screening(run.arguments)
        warn_of_idle(run._declaration.guardrails, ("tool_arguments", "tool_result"), run.name)
        outside = otel.get_current()
        otel.attach(whole.context)
        try:
            in_force = self._in_force(run, "tool_arguments")
            return await self._arguments(run, in_force, "", run._declaration.is_async)
        finally:
            otel.attach(outside)

    async def leaving(self, run: ActionRun[Any], waits: bool) -> Screening:
        if not (in_force := self._in_force(run, "tool_arguments")):
            return Screening(run.arguments)
        digest = None
        with _identifying:
            digest = run._evidence.digest(run.arguments)
        if digest != (self._digest or run.digest):
            self._elsewhere, self._applied = [], []
        new = [one for one in in_force if one not in self._applied and _key(one) not in self._elsewhere]
        return await self._arguments(run, new, _DECIDED, waits)

    async def answered(self, run: ActionRun[Any], result: object) -> Screening:
        screening = Screening(result)
        if guardrails := self._in_force(run, "tool_result"):
            waits = run._declaration.is_async
            screening = await self._examination(run, "tool_result", result, "", waits).by(guardrails)
        if screening.stop is None:
            self._own_watch().saw("tool_result", screening.value, run.name, _span_id(run) or "")
        return screening

    async def _arguments(
        self, run: ActionRun[Any], guardrails: list[Guardrail], fixed: str, waits: bool
    ) -> Screening:
        if not guardrails:
            return Screening(run.arguments)
        screening = await self._examination(run, "tool_arguments", run.arguments, fixed, waits).by(guardrails)
        self._applied += guardrails
        return screening

    def _own_watch(self) -> StepWatch:
        if self._watch is None:
            self._watch = _present_watch() or StepWatch(LiveRun(RESUMED), "")
        return self._watch

    def _in_force(self, run: ActionRun[Any], target: GuardrailTarget) -> list[Guardrail]:
        """Those around its proposal, and those around the place where it is now carried out."""
        here = _present_watch()
        around = (
            *self._own_watch().guardrails,
            *(here.guardrails if here else ()),
            *run._declaration.guardrails,
        )
        if not around:
            return []
        return applying(dict.fromkeys(around), Subject(target, None, run.name, "action", _writes(run)))

    def _examination(
        self, run: ActionRun[Any], target: GuardrailTarget, value: Any, fixed: str, waits: bool
    ) -> Examination:
        disclosure = run._evidence.disclosure

        def ids(passed: Any) -> dict[str, object]:
            known: dict[str, object] = {
                names.GUARDRAIL_ACTION_ID: run.id,
                names.GUARDRAIL_SPAN_ID: _span_id(run),
            }
            if target == "tool_arguments":
                with _identifying:
                    known[names.GUARDRAIL_DIGEST] = self._digest = run._evidence.digest(passed)
            return known

        def opens(name: str, fields: Mapping[str, Any]) -> Activation:
            activation = _OfAnAction(name, fields)
            activation.run = run
            return activation

        return Examination(
            Subject(target, value, run.name, "action", _writes(run)),
            lambda: self._own_watch().so_far(run._scope),
            waits,
            fixed,
            is_action=target == "tool_arguments",
            withheld=disclosure.values,
            may_quote=not run._declaration.withheld,  # a short or shortened value could not be traced
            ids=ids,
            opens=opens,
        )


def _span_id(run: ActionRun[Any]) -> str | None:
    return format_span_id(run._origin.span_id) if run._origin.is_valid else None


def _present_watch() -> StepWatch | None:
    frame = current_frame()
    return frame.watch if frame and isinstance(frame.watch, StepWatch) else None
