"""A sampling policy, and the reasons for which it keeps a task."""

from dataclasses import dataclass
from typing import Literal

from butfor.server.model.span import SpanRef

DEFAULT_RATE = 0.1
DEFAULT_GRACE_SECONDS = 3 * 86_400  # a weekend
DEFAULT_GOOD_RUNS = 40  # as many as an explanation chooses from

Reason = Literal[
    "finding",
    "denial",
    "escalation",
    "ambiguous",
    "write",
    "action",
    "memory_write",
    "guardrail",
    "failed_evaluation",
    "negative_feedback",
    "error",
    "prompt_hit",
    "slow",
    "unfinished",
    "held",
    "reviewed",
    "feedback",
    "in_use",
    "unknown_effect",
    "shared",
    "unexplained",
    "late_arrival",
    "rule",
    "good_run",
    "rate",
]

# The weightiest first.
REASONS: dict[Reason, str] = {
    "finding": "Its explanation has a finding",
    "denial": "An action was denied",
    "escalation": "It was escalated to a person",
    "ambiguous": "The outcome of a write is not confirmed",
    "write": "It writes",
    "action": "It records an action",
    "memory_write": "It wrote a memory that later runs may read",
    "guardrail": "A guardrail did not pass it",
    "failed_evaluation": "An evaluation did not pass it",
    "negative_feedback": "It got negative feedback",
    "error": "A step failed",
    "prompt_hit": "The prompt monitor found something",
    "slow": "It is among the slowest of its workflow",
    "unfinished": "It is paused, or part of it is missing",
    "held": "It is under a legal hold",
    "reviewed": "A person reviewed it",
    "feedback": "It got feedback",
    "in_use": "Something else uses it",
    "unknown_effect": "Nothing says whether a tool writes",
    "shared": "It shares a trace or a model call with other tasks",
    "unexplained": "It could not be examined",
    "late_arrival": "Something arrived just as it was to be dropped",
    "rule": "A rule keeps it",
    "good_run": "It is a good run to compare with",
    "rate": "It is in the random sample",
}

# Runs that have one of these were chosen without regard to what they did.
REPRESENTATIVE: tuple[Reason, ...] = ("rule", "good_run", "rate")


@dataclass(frozen=True, slots=True)
class Ground:
    """One reason, with the name of what it is about and the span that shows it."""

    reason: Reason
    detail: str = ""
    span: SpanRef | None = None

    @property
    def text(self) -> str:
        return f"{REASONS[self.reason]}: {self.detail}." if self.detail else f"{REASONS[self.reason]}."


@dataclass(frozen=True, slots=True)
class SamplingRule:
    name: str
    filter: str
    rate: float = 1.0


@dataclass(frozen=True, slots=True)
class Policy:
    enabled: bool = False
    rate: float = DEFAULT_RATE
    grace_seconds: float = DEFAULT_GRACE_SECONDS
    good_runs: int = DEFAULT_GOOD_RUNS  # for each workflow, release and day
    rules: tuple[SamplingRule, ...] = ()
