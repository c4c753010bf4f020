"""What `Client.doctor` returns."""

from typing import Literal, TypedDict

from butfor.client.replies import SpanRef
from butfor.contract.questions import Question


class QuestionAnswer(TypedDict):
    question: Question
    text: str
    state: Literal["answered", "partly", "unanswered", "not_applicable"]
    summary: str
    applicable_runs: int
    answered_runs: int
    answered_lately: int
    example: SpanRef | None


class Mend(TypedDict):
    code: str
    place: Literal["application", "project", "capture_policy", "retention"]
    problem: str
    change: str
    snippet: str | None
    emitter: str | None
    questions: list[Question]
    runs: int
    example: SpanRef | None


class WorkflowCheckup(TypedDict):
    workflow: str
    runs: int
    emitters: list[str]
    answers: list[QuestionAnswer]
    mends: list[Mend]


class Checkup(TypedDict):
    workflows: list[WorkflowCheckup]
    sample: int
    notes: list[str]
