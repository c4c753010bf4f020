"""What stood between an agent and its writes, as it is kept for each run. None of it is content."""

from typing import Literal, NamedTuple, get_args

from butfor.contract.kinds import GuardrailAction, GuardrailMode, GuardrailTarget, GuardrailVerdict
from butfor.server.model.explanation import EffectBasis, FinalState

Unknown = Literal["unknown"]
Target = GuardrailTarget | Unknown
Mode = GuardrailMode | Unknown
Verdict = GuardrailVerdict | Unknown
Enforced = GuardrailAction | Literal["none"] | Unknown

WriteOutcome = Literal["sent", "blocked", "denied", "waiting"]
# How a write stands to its guardrails. Of those that hold for one attempt, the first counts.
Guard = Literal[
    "overridden",
    "approved",
    "passed",
    "objected",
    "failed_open",
    "other_arguments",
    "shadow",
    "unknown",
    "late",
    "indirect",
    "none",
]
GUARDS: tuple[Guard, ...] = get_args(Guard)
GUARDED: tuple[Guard, ...] = ("passed", "approved")
Authority = Literal["violated", "none", "claimed", "verified"]  # the worst first
WriteBasis = Literal["action"] | EffectBasis
Gap = Literal[
    "not_analysed",
    "missing_spans",
    "too_many_traces",
    "dropped_attributes",
    "expired_spans",
    "expired_content",
    "capture_policy",
    "no_tool_content",
    "unknown_effect",
    "refused_token",
    "failed_observation",
    "no_digest",
]
GAPS: tuple[Gap, ...] = get_args(Gap)


class WriteFacts(NamedTuple):
    """What concerns only a write that was sent is "" or empty for the others."""

    agent: str
    release: str
    tool: str
    basis: WriteBasis
    outcome: WriteOutcome
    guard: Guard | Literal[""] = ""
    decision: Authority | Literal[""] = ""
    state: FinalState | Literal[""] = ""
    passed: tuple[str, ...] = ()  # guardrails, by name
    blocked_by: tuple[str, ...] = ()  # also where it ran anyway
    decided_by: tuple[str, ...] = ()  # policies with their versions, or "a person"
    shown_by: Literal["spans", "observation", ""] = ""  # that it ran although it was blocked


class ActivationFacts(NamedTuple):
    name: str
    version: str
    mode: Mode
    target: Target
    verdict: Verdict
    enforced: Enforced
    on_fail: GuardrailAction | Unknown
    agent: str = ""  # this and the next take the whole trace to tell
    release: str = ""


class GapFacts(NamedTuple):
    code: Gap
    tool: str = ""


# The fields of a filter. Those before one dot that an `and` joins are about one write, or one activation.
GUARDING_FIELDS = {
    "write.tool": "The tool or action of a write that the run proposed",
    "write.agent": "The agent that proposed it",
    "write.release": "That agent's release",
    "write.basis": "Why it counts as a write: action, declared, annotation or name",
    "write.outcome": "sent, blocked, denied or waiting",
    "write.guard": "How a sent write stands to its guardrails, such as passed, overridden or none",
    "write.decision": "The decision that allowed a sent write: verified, claimed, none or violated",
    "write.state": "The final state of a sent write",
    "write.passed": "A guardrail that it passed",
    "write.blocked_by": "A guardrail that blocked it",
    "write.decided_by": "The policy that decided on it",
    "write.shown_by": "What shows that a blocked write ran: spans or observation",
    "guardrail.name": "A guardrail that ran",
    "guardrail.version": "Its version",
    "guardrail.agent": "The agent within which it ran",
    "guardrail.release": "That agent's release",
    "guardrail.mode": "enforcing, shadow or unknown",
    "guardrail.target": "What it examined, such as input or tool_arguments",
    "guardrail.verdict": "pass, fail, error or unknown",
    "guardrail.enforced": "block, validate, filter, escalate, none or unknown",
    "guardrail.on_fail": "What it is set to do about a failure",
    "gap": "Something that the record lacks, such as missing_spans",
    "cause.incident": "The id of an incident with a root cause; gives every run of its tasks",
}
GUARDING_CHOICES: dict[str, tuple[str, ...]] = {
    "write.basis": ("action", *get_args(EffectBasis)),
    "write.outcome": get_args(WriteOutcome),
    "write.guard": GUARDS,
    "write.decision": get_args(Authority),
    "write.state": get_args(FinalState),
    "write.shown_by": ("spans", "observation"),
    "guardrail.mode": (*get_args(GuardrailMode), "unknown"),
    "guardrail.target": (*get_args(GuardrailTarget), "unknown"),
    "guardrail.verdict": (*get_args(GuardrailVerdict), "unknown"),
    "guardrail.enforced": (*get_args(GuardrailAction), "none", "unknown"),
    "guardrail.on_fail": (*get_args(GuardrailAction), "unknown"),
    "gap": GAPS,
}
