"""What every built-in check is. Its fields are those of its JSON spec."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, get_args

from butfor.contract.kinds import GuardrailTarget
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict

TARGETS: tuple[GuardrailTarget, ...] = get_args(GuardrailTarget)


@dataclass(frozen=True, kw_only=True)
class Check(ABC):
    type: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    example: ClassVar[dict[str, Any]] = {}
    default_targets: ClassVar[tuple[GuardrailTarget, ...]] = ()
    possible_targets: ClassVar[tuple[GuardrailTarget, ...]] = TARGETS
    can_filter: ClassVar[bool] = False
    reads_value: ClassVar[bool] = True
    reads_run: ClassVar[bool] = False
    # Raised whenever the same spec would judge the same subject differently.
    revision: ClassVar[int] = 1

    def validate(self) -> None:  # noqa: B027
        """Raise SpecError for fields that do not suit each other."""

    def takes(self, subject: Subject) -> bool:
        """Told without the value. A model's prompt is offered too, and most checks leave it alone."""
        return subject.kind != "llm"

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        """It changes neither. The verdict is `error` where it cannot tell."""
