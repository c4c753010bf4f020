"""One value put to its guardrails: each verdict is recorded, and enforced."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailAction, GuardrailTarget
from butfor.evaluators.values import listed
from butfor.guardrails.functions import crashed
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.live.values import UnreadableError, readable, restored
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict
from butfor.redaction import redact_text, redact_value
from butfor.sdk.actions.decisions import Decision, decision_from
from butfor.sdk.content import Aside, Attributes, ContentPolicy
from butfor.sdk.coroutines import awaited
from butfor.sdk.export.cleaning import without
from butfor.sdk.faults import warn
from butfor.sdk.fields import Writer
from butfor.sdk.guarding import (
    GuardrailBlocked,
    GuardrailError,
    GuardrailEscalated,
    GuardrailRefused,
    Screening,
)
from butfor.sdk.kinds.checks import GuardrailStep
from butfor.sdk.wrapping import is_async

_LONGEST_TEXT = 2_000
_STOPS: dict[str, tuple[type[GuardrailError], str]] = {
    "block": (GuardrailBlocked, "blocked"),
    "validate": (GuardrailRefused, "refused"),
    "escalate": (GuardrailEscalated, "asks for a person to allow"),
}
_WHAT = {
    "goal": "the goal{of}",
    "input": "the input{of}",
    "plan": "the plan",
    "retrieved": "what was retrieved{source}",
    "tool_arguments": "the call{of}",
    "tool_result": "the result{of}",
    "output": "the output{of}",
}


def _as_content(policy: ContentPolicy, name: str, text: Any) -> Attributes:
    return policy.attributes(name, text) if policy.purpose else {}


def _write_whole_reason(_: Attributes, text: Any, aside: Aside) -> None:
    aside.hold(names.GUARDRAIL_REASON, text, _as_content)


class Activation(GuardrailStep):
    """Steps inside it, such as a checker's own model call, are neither guarded nor part of the run."""

    is_call = _is_streaming = True  # it stays open until it is known which arguments go on

    def writer_of(self, field: str) -> Writer | None:
        return _write_whole_reason if field == "whole_reason" else super().writer_of(field)


def _rank(guardrail: Guardrail) -> int:
    """Filters come first, so that the rest see what will go on. No person is asked about what is blocked."""
    if guardrail.mode == "shadow":
        return 1
    return {"filter": 0, "escalate": 3}.get(guardrail.on_fail, 2)


def applying(guardrails: Iterable[Guardrail], subject: Subject) -> list[Guardrail]:
    return sorted((one for one in guardrails if one.applies_to(subject)), key=_rank)


def warn_of_idle(guardrails: Iterable[Guardrail], targets: Collection[GuardrailTarget], step: str) -> None:
    """It is no error, since such a guardrail still examines any step inside that has its target."""
    for one in guardrails:
        if not any(target in targets for target in one.targets):
            said = "The guardrail %s examines %s, which %s does not have. Its “targets” may be %s."
            warn(said, one.name, listed(one.targets), step, listed(sorted(targets), "or"))


@dataclass(slots=True)
class Examination:
    subject: Subject  # its value is the application's own
    run: Callable[[], RunSoFar]
    waits: bool
    fixed: str = ""  # why no filter can change the value
    is_action: bool = False  # the approval flow takes its escalations
    withheld: tuple[str, ...] = ()
    may_quote: bool = True
    ids: Callable[[Any], Mapping[str, object]] = lambda value: {}
    opens: Callable[[str, Mapping[str, Any]], Activation] = Activation
    _read: Subject | Verdict | None = None
    _run: RunSoFar | None = None
    _activations: list[Activation] = field(default_factory=list)

    async def by(self, guardrails: Iterable[Guardrail]) -> Screening:
        """`guardrails` are those that apply, in order."""
        stop = None
        try:
            for guardrail in guardrails:
                found = await self._activate(guardrail)
                stop = stop or found
                if found and not (self.is_action and isinstance(found, GuardrailEscalated)):
                    break
        finally:
            ids = self.ids(self.subject.value)
            for activation in self._activations:
                activation.record({"attributes": ids}).end()
        return Screening(self.subject.value, stop)

    async def _activate(self, guardrail: Guardrail) -> GuardrailError | None:
        activation = self.opens(guardrail.name, self._known_of(guardrail))
        activation.withheld = self.withheld
        self._activations.append(activation)
        with activation:
            verdict = await self._verdict(guardrail)
            enforced = guardrail.action_on(verdict) if guardrail.mode == "enforcing" else None
            if enforced == "filter" and (obstacle := self._filter(verdict)):
                enforced, verdict = "block", replace(verdict, reason=f"{verdict.reason} {obstacle}")
            reason, detail = self._told(verdict)
            said = {"verdict": verdict.outcome, "enforced": enforced or "none", "reason": reason or None}
            is_quoted = detail and self.may_quote
            activation.record(said | {"whole_reason": f"{reason} {detail}".strip() if is_quoted else None})
            is_allowed = enforced == "escalate" and await self._is_allowed(guardrail, verdict, activation)
            activation.end_ns = time.time_ns()
        if enforced is None or enforced == "filter" or is_allowed:
            return None
        return self._stop(guardrail, enforced, reason, detail)

    def _known_of(self, guardrail: Guardrail) -> dict[str, Any]:
        return {
            "version": guardrail.version,
            "target": self.subject.target,
            "constraint": guardrail.describe() or None,
            "attributes": {
                names.GUARDRAIL_NAME: guardrail.name,
                names.GUARDRAIL_MODE: guardrail.mode,
                names.GUARDRAIL_ON_FAIL: guardrail.on_fail,
                names.GUARDRAIL_ON_ERROR: guardrail.on_error,
                names.GUARDRAIL_SUBJECT: self.subject.name or None,
            },
        }

    def _reading(self) -> Subject | Verdict:
        if self._read is None:
            try:
                self._read = replace(self.subject, value=readable(self.subject.value))
            except UnreadableError as error:
                self._read = Verdict("error", str(error))
        return self._read

    async def _verdict(self, guardrail: Guardrail) -> Verdict:
        try:
            subject = self._reading() if guardrail.check.reads_value else replace(self.subject, value=None)
            if isinstance(subject, Verdict):
                return subject
            if guardrail.check.reads_run and self._run is None:
                self._run = self.run()
            run = self._run or RunSoFar()
        except Exception as error:
            return crashed(error)
        return await guardrail.judge_async(subject, run) if self.waits else guardrail.judge(subject, run)

    def _filter(self, verdict: Verdict) -> str:
        """Why it could not be done."""
        if self.fixed or not isinstance(read := self._read, Subject):
            return self.fixed or "There is no value to filter."
        if self.subject.target == "tool_arguments" and not isinstance(verdict.replacement, dict):
            return "The filter gave no arguments."
        try:
            value = restored(self.subject.value, read.value, verdict.replacement)
        except Exception:
            return "The filtered value could not be given the type of the original."
        self.subject, self._read = replace(self.subject, value=value), None
        return ""

    def _told(self, verdict: Verdict) -> tuple[str, str]:
        """A detail may quote a part of a secret, which redaction would no longer know."""
        detail, read = verdict.detail, self._read
        if detail and isinstance(read, Subject) and redact_value(read.value) != read.value:
            detail = ""
        reason, detail = (
            redact_text(without(self.withheld, one))[:_LONGEST_TEXT] for one in (verdict.reason, detail)
        )
        return reason, detail

    async def _is_allowed(self, guardrail: Guardrail, verdict: Verdict, activation: Activation) -> bool:
        if guardrail.ask is None or self.is_action:
            return False
        try:
            if is_async(guardrail.ask) and not self.waits:
                raise TypeError("An async “ask” needs an async step.")
            read = self._read if isinstance(self._read, Subject) else replace(self.subject, value=None)
            decision = decision_from(await awaited(guardrail.ask(read, verdict)), "", "")
        except Exception as error:
            warn(
                "The guardrail %s could not ask a person, so the step is stopped.",
                guardrail.name,
                error=error,
            )
            decision = Decision.deny()
        answer = {names.DECISION_OUTCOME: decision.outcome, names.DECISION_APPROVER: decision.approver}
        activation.record({"attributes": answer})
        return decision.outcome == "allow"

    def _stop(
        self, guardrail: Guardrail, enforced: GuardrailAction, reason: str, detail: str
    ) -> GuardrailError:
        kind, did = _STOPS[enforced]
        subject = self.subject
        name = subject.name
        what = _WHAT[subject.target].format(
            of=f" of {name}" * bool(name), source=f" from {name}" * bool(name)
        )
        if subject.kind == "memory" and subject.writes:
            what = f"the write to {name}"
        stop = kind(f"The guardrail {guardrail.name} {did} {what}. {reason}")
        stop.guardrail, stop.target, stop.feedback = (
            guardrail.name,
            subject.target,
            f"{stop} {detail}".strip(),
        )
        return stop
