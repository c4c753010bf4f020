"""What a module must say to teach Butfor a cause, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import TaskGraph
from butfor.server.model.explanation import Category, Party, Severity, Statement
from butfor.server.model.span import SpanRef

# Where one of these is the cause, the write itself was what the user wanted.
AFTER_THE_WRITE: tuple[Category, ...] = ("downstream_ambiguity", "misleading_presentation")


class Weight(IntEnum):
    """Only a certain suspicion raises an alarm. The others explain a run that is known to have failed."""

    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True, slots=True)
class Fault:
    """One way of going wrong. Its code is stored and filtered by, so it never changes."""

    code: str
    # The same for every run of an incident. It may hold {subject}, {argument}, {missing} and {detail}.
    headline: str
    severity: Severity = "medium"  # where no write came of it
    party: Party | None = None  # who answers for it, where the category does not tell
    remedy: str = ""  # what a policy or guardrail that let the write through lacked. It may hold {argument}
    is_plain_difference: bool = False  # of slight suspicions, it is the first to explain a run marked bad
    is_always_notable: bool = False  # it is remarked on however slight, as a plain difference is


@dataclass(slots=True)
class Suspicion:
    weight: Weight
    category: Category
    fault: Fault
    step: Step
    summary: str
    evidence: list[Statement] = field(default_factory=list)
    source: SpanRef | None = None
    missing_step: str | None = None
    argument: str | None = None  # the path of the argument at fault
    factors: list[Statement] = field(default_factory=list)
    witnesses: Sequence[TaskGraph] = ()  # the good runs that show the right way
    changed: Sequence[str] = ()  # the versions that those did not have
    follows: Step | None = None  # a later step that it comes after in the chain
    subject: str = ""  # the tool concerned, where the step does not tell
    detail: str = ""  # completes the headline, and holds no value of the run
    is_drift: bool = False  # from a label or a manifest: a fault in itself, whether or not harm came of it

    @property
    def code(self) -> str:
        return self.fault.code


# A statement is trouble that the run handled, or a difference that did no harm.
Signs = Iterable[Suspicion | Statement]


@dataclass(frozen=True, slots=True)
class Detector:
    """Of equally weighty suspicions about one step, that of the lower precedence is the more specific."""

    detect: Callable[[Case], Signs]
    precedence: int
    # Most runs have no fault, and to weigh their slight differences is most of the work. So a detector of
    # hints, which are never certain, is asked only to explain a run. Drift is certain, but its harm is not.
    finds: Literal["faults", "hints", "drift"] = "faults"
    detect_certain: Callable[[Case], Signs] | None = None  # a quicker way to all that `detect` is certain of
