"""What a policy is asked, and what it answers."""

import dataclasses
import uuid
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from butfor.contract.attestations import DECISION_TYPE, OUTCOMES, unchecked_claims
from butfor.contract.kinds import DecisionOutcome
from butfor.errors import ButforError
from butfor.sdk.guarding import GuardrailBlocked
from butfor.sdk.values import plain

if TYPE_CHECKING:
    from butfor.sdk.actions.run import ActionRun


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """What a policy is asked. Its identity is what the application stated, in this process or in a token."""

    action_id: str
    name: str
    arguments: Mapping[str, Any]
    proposed: Mapping[str, Any]
    digest: str
    task_id: str | None = None
    user: str | None = None
    tenant: str | None = None
    principal: str | None = None
    attestation: str | None = field(default=None, repr=False)  # the task's identity token, unchecked
    salt: str | None = field(default=None, repr=False)  # of the digest, where arguments are withheld

    def to_json(self) -> dict[str, Any]:
        """For a policy service. It holds withheld arguments too."""
        return {one.name: plain(getattr(self, one.name)) for one in dataclasses.fields(self)}

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Self:
        """Other fields are ignored, so that an agent may run a later release than its policy service."""
        return cls(**{one.name: value[one.name] for one in dataclasses.fields(cls) if one.name in value})


class DecisionFields(TypedDict, total=False):
    id: str
    approver: str | None
    prerequisites: object
    policy: str | None
    policy_version: str | int | None


@dataclass(frozen=True, slots=True)
class Decision:
    """A policy's or a person's answer. `prerequisites` is the state that it relied on, such as a limit."""

    outcome: DecisionOutcome
    reason: str | None = None
    _: KW_ONLY
    id: str = field(default_factory=lambda: f"dec-{uuid.uuid4().hex}")
    approver: str | None = None
    prerequisites: object = None
    policy: str | None = None
    policy_version: str | int | None = None
    attestation: str | None = field(default=None, repr=False)  # the token in which an issuer signed it

    @classmethod
    def signed(cls, token: str, reason: str | None = None, *, prerequisites: object = None) -> Self:
        """The decision in an issuer's token. Its signature is checked by the server, and not here."""
        claims = unchecked_claims(token, DECISION_TYPE)
        if not claims or claims.get("outcome") not in OUTCOMES or "decision_id" not in claims:
            return cls.deny("The answer is not a decision's token.")
        return cls(
            claims["outcome"],
            reason,
            id=str(claims["decision_id"]),
            approver=claims.get("approver"),
            prerequisites=prerequisites,
            policy=claims.get("policy", claims.get("action_name")),
            policy_version=claims.get("policy_version"),
            attestation=token,
        )

    @classmethod
    def allow(cls, reason: str | None = None, **fields: Unpack[DecisionFields]) -> Self:
        return cls("allow", reason, **fields)

    @classmethod
    def deny(cls, reason: str | None = None, **fields: Unpack[DecisionFields]) -> Self:
        return cls("deny", reason, **fields)

    @classmethod
    def escalate(cls, reason: str | None = None, **fields: Unpack[DecisionFields]) -> Self:
        return cls("escalate", reason, **fields)


def decision_from(answer: object, action_id: str, digest: str) -> Decision:
    """Only a clear yes allows, and only the action that it was given for."""
    if isinstance(answer, Decision) and answer.outcome in OUTCOMES:
        claims = unchecked_claims(answer.attestation, DECISION_TYPE)
        if claims and (claims.get("action_id"), claims.get("digest")) != (action_id, digest):
            return Decision.deny("The decision was signed for another action, or for other arguments.")
        return answer
    if isinstance(answer, bool):
        return Decision.allow() if answer else Decision.deny()
    return Decision.deny(f"The policy returned a {type(answer).__name__}, and not a decision.")


class ActionHeld(ButforError):  # noqa: N818
    """An action did not run, because nobody has allowed it."""

    def __init__(self, message: str, run: "ActionRun[Any]") -> None:
        super().__init__(message)
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        """A process pool sends exceptions back, and a run cannot leave its process."""
        return type(self), (str(self), None)


class ActionDenied(ActionHeld):
    """The policy or a person said no."""


class ActionBlocked(ActionDenied, GuardrailBlocked):
    """A guardrail said no, which no approval lifts."""


class ApprovalRequired(ActionHeld):
    """The policy or a guardrail asked for a person. Keep `run.token()` until one has decided."""
