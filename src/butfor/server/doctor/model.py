"""A checkup, as it is served."""

from dataclasses import dataclass, field
from typing import Literal

from butfor.contract.questions import Question
from butfor.server.model.span import SpanRef

AnswerState = Literal["answered", "partly", "unanswered", "not_applicable"]
MendPlace = Literal["application", "project", "capture_policy", "retention"]


@dataclass(slots=True)
class QuestionAnswer:
    question: Question
    text: str
    state: AnswerState
    summary: str
    applicable_runs: int
    answered_runs: int
    answered_lately: int  # of the newest runs, in a row
    example: SpanRef | None  # the newest that cannot answer it, or else one that can


@dataclass(slots=True)
class Mend:
    """One change, which may answer several questions."""

    code: str
    place: MendPlace
    problem: str
    change: str
    snippet: str | None
    emitter: str | None
    questions: list[Question]
    runs: int
    example: SpanRef | None


@dataclass(slots=True)
class WorkflowCheckup:
    workflow: str
    runs: int  # examined; the traces of one task count as one
    emitters: list[str]
    answers: list[QuestionAnswer]
    mends: list[Mend]  # the most needed first


@dataclass(slots=True)
class Checkup:
    workflows: list[WorkflowCheckup]  # the most in need first
    sample: int  # the most runs that are examined of each
    notes: list[str] = field(default_factory=list)  # what was left out
