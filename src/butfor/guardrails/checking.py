"""Guardrails on a value that no step of the SDK holds."""

from typing import Any, TypeVar

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailTarget, Kind
from butfor.evaluators.fields import nearest
from butfor.guardrails.base import TARGETS
from butfor.guardrails.checks.calls import AllowedTools, Argument
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.live.screening import Examination, applying
from butfor.guardrails.live.watch import StepWatch
from butfor.guardrails.subjects import SourceKind, Subject
from butfor.sdk.coroutines import finished
from butfor.sdk.guarding import Guardrails, Guards, guardrails_in
from butfor.sdk.scope import Frame, current_frame, current_scope

T = TypeVar("T")

_SOURCES: dict[GuardrailTarget, SourceKind] = {
    "goal": "user",
    "input": "user",
    "retrieved": "retrieved",
    "tool_result": "tool_result",
}


class _Moment(Frame):
    """Stands where a call of a tool would, and makes no span."""

    kind: Kind = "tool"


def check(
    value: T,
    target: GuardrailTarget,
    guardrails: Guardrails = None,
    *,
    name: str = "",
    writes: bool | None = None,
    call_id: str | None = None,
) -> T:
    """The value, after any filter, if the guardrails in force and those given let it pass.

    Raises GuardrailError otherwise. `name` is that of the tool or the source.
    """
    return finished(_checked(value, Subject(target, value, name, writes=writes), guardrails, call_id, False))


async def check_async(
    value: T,
    target: GuardrailTarget,
    guardrails: Guardrails = None,
    *,
    name: str = "",
    writes: bool | None = None,
    call_id: str | None = None,
) -> T:
    """`check`, without holding up the event loop."""
    return await _checked(value, Subject(target, value, name, writes=writes), guardrails, call_id, True)


def _goes_by_name(guardrail: Guardrail, subject: Subject) -> bool:
    is_selective = guardrail.only is not None or isinstance(guardrail.check, AllowedTools | Argument)
    return is_selective and subject.target in guardrail.targets


async def _checked(value: T, subject: Subject, given: Guardrails, call_id: str | None, waits: bool) -> T:
    if subject.target not in TARGETS:
        raise ValueError(f"{subject.target!r} is no target. {nearest(subject.target, TARGETS, 'targets')}")
    own, moment = guardrails_in(given), _Moment()
    moment.scope = current_scope()
    watch: Any = Guards.watcher and Guards.watcher.watch(moment, current_frame(), own)
    assert isinstance(watch, StepWatch)
    guardrails = applying(watch.guardrails, subject)
    if own and not any(subject.target in one.targets for one in own):
        raise ValueError(f"None of the guardrails given examines {subject.target}. Add it to “targets”.")
    if not subject.name and (named := next((one for one in own if _goes_by_name(one, subject)), None)):
        raise ValueError(f"{named.name} goes by the name of the tool or the source. Give it as “name”.")
    if subject.is_call:
        watch.count_call(subject.name, value, subject.writes)
    ids = {names.GUARDRAIL_CALL_ID: call_id}
    examination = Examination(subject, lambda: watch.so_far(moment.scope), waits, ids=lambda _: ids)
    screening = await examination.by(guardrails)
    if screening.stop is not None:
        raise screening.stop
    if (kind := _SOURCES.get(subject.target)) and not (kind == "user" and watch.delegated):
        watch.saw(kind, screening.value, subject.name)
    passed: T = screening.value
    return passed
