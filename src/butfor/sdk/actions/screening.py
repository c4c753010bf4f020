"""What guardrails have made of one action, and the decisions that stand for it in the record."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from butfor.contract import attributes as names
from butfor.sdk.actions.decisions import ActionBlocked, Decision
from butfor.sdk.guarding import (
    Gate,
    GuardrailBlocked,
    GuardrailError,
    GuardrailEscalated,
    GuardrailRefused,
    Guards,
    Refusal,
    Screening,
)

if TYPE_CHECKING:
    from butfor.sdk.actions.run import ActionRun
    from butfor.sdk.steps import Step


class Screen:
    refusal: GuardrailError | None = None
    _gate: Gate | None = None
    _applied_elsewhere: tuple[str, ...] = ()

    def _opened(self) -> Gate | None:
        if self._gate is None and Guards.watcher is not None:
            self._gate = Guards.watcher.gate(self._applied_elsewhere)
        return self._gate

    async def proposed(self, run: "ActionRun[Any]", whole: "Step") -> Screening:
        gate = self._opened()
        return await gate.proposed(run, whole) if gate else Screening(run.arguments)

    async def leaving(self, run: "ActionRun[Any]", waits: bool) -> GuardrailError | None:
        gate = self._opened()
        return (await gate.leaving(run, waits)).stop if gate else None

    async def answered(self, run: "ActionRun[Any]", result: object) -> Any:
        if self._gate is None:
            return result
        screening = await self._gate.answered(run, result)
        if isinstance(screening.stop, GuardrailRefused):
            return Refusal(screening.stop.feedback)
        if screening.stop is not None:
            raise screening.stop
        return screening.value

    def enforce(self, run: "ActionRun[Any]", stop: GuardrailError | None) -> None:
        """What a policy has denied needs no person."""
        if stop is None or (run.decision is not None and run.decision.outcome == "deny"):
            return
        if isinstance(stop, GuardrailEscalated):
            run.decision = Decision.escalate(str(stop))
        else:
            self.refusal, run.decision = stop, Decision.deny(str(stop))
        attributes = run._evidence.decision(run.decision, run.digest, by_policy=False)
        run._stage("authorize", attributes | {names.GUARDRAIL_NAME: stop.guardrail}).end()

    def blocked(self, run: "ActionRun[Any]") -> ActionBlocked:
        error = ActionBlocked(str(self.refusal), run)
        vars(error).update(vars(self.refusal))
        return error

    def state(self) -> dict[str, Any]:
        """For the action's token."""
        applied = self._gate.applied if self._gate else list(self._applied_elsewhere)
        stated = {"applied": applied, "blocked_by": self.refusal and self.refusal.guardrail}
        return {name: value for name, value in stated.items() if value}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._applied_elsewhere = tuple(map(str, state.get("applied", ())))
        if name := state.get("blocked_by"):
            self.refusal = GuardrailBlocked(f"The guardrail {name} blocked this action when it was proposed.")
            self.refusal.guardrail, self.refusal.target = str(name), "tool_arguments"
            self.refusal.feedback = str(self.refusal)
