"""One case of a dataset on one model: what is sent, and the trial that comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from butfor import evaluators
from butfor.contract.shapes.messages import read_messages
from butfor.contract.shapes.parts import call_part, text_part
from butfor.contract.shapes.payloads import read_definitions
from butfor.datasets.case import Case
from butfor.evaluators.building.messages import with_unspanned_calls
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.experiments.results import CriterionResult
from butfor.experiments.scoring import Scoring, as_criterion
from butfor.server.evaluation.scores.evaluators import Evaluator
from butfor.server.evaluation.scores.service import Scores
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.playground.filling import conversation_of
from butfor.server.playground.model import ModelAnswer
from butfor.server.providers.chat import as_text
from butfor.server.providers.conversation import Conversation
from butfor.templates import Template
from butfor.templates.syntax import Variable

_CALL_SPAN = "0000000000000001"  # for a judge to cite


@dataclass(frozen=True, slots=True)
class Filler:
    """A case's values prevail over the `fixed` ones."""

    template: Template
    fixed: Mapping[str, Any]

    def values_of(self, case: Case) -> dict[str, Any]:
        return self._named_in(case.metadata) | self._from_input(case)

    def input_follows(self, case: Case) -> bool:
        """As with a prompt that is only a system message."""
        return case.input is not None and not self._from_input(case)

    def conversation(self, case: Case) -> Conversation:
        """Raises TemplateError."""
        then = []
        if self.input_follows(case):
            then = _history(case.input) or [{"role": "user", "content": as_text(_lone(case.input))}]
        return conversation_of(self.template, {**self.fixed, **self.values_of(case)}, then)

    def _named_in(self, fields: Any) -> dict[str, Any]:
        names = (*self.template.variables, *self.template.placeholders)
        return {name: fields[name] for name in names if name in fields} if isinstance(fields, dict) else {}

    def _from_input(self, case: Case) -> dict[str, Any]:
        """Fields go by their names. An input without any goes to the one variable that can be meant."""
        if (named := self._named_in(case.input)) or case.input is None:
            return named
        if history := _history(case.input):
            return dict.fromkeys(self.template.placeholders[:1], history)
        if "input" in self.template.variables:
            return {"input": _lone(case.input)}
        if isinstance(case.input, dict):
            return {}
        unset = {name for name in self.template.variables if name not in {**self.fixed, **case.metadata}}
        of_the_user = {
            piece.name
            for passage in self.template.passages
            for piece in passage.pieces
            if passage.role in ("", "user") and isinstance(piece, Variable)
        } - case.metadata.keys()
        return dict.fromkeys(meant, case.input) if len(meant := unset or of_the_user) == 1 else {}


def _lone(value: Any) -> Any:
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value


def _history(value: Any) -> list[Any]:
    items = value.get("messages") if isinstance(value, dict) else value
    is_chat = isinstance(items, list) and all(isinstance(one, dict) and read_messages(one) for one in items)
    return list(items or ()) if is_chat else []


def trajectory_of(case: Case, sent: Conversation, model: str, answer: ModelAnswer) -> Trajectory:
    parts = [text_part(answer.text)] * bool(answer.text) + [
        call_part(asdict(one)) for one in answer.tool_calls
    ]
    call = TrajectoryStep(
        "llm",
        model,
        span_id=_CALL_SPAN,
        input=list(map(asdict, read_messages(sent.messages))),
        output=[{"role": "assistant", "parts": parts}],
        version=answer.model,
        tools=list(map(asdict, read_definitions(sent.tools))),
        parameters=sent.parameters,
        duration_ms=answer.duration_ms,
        input_tokens=answer.input_tokens,
        output_tokens=answer.output_tokens,
        cost=answer.cost,
    )
    steps = with_unspanned_calls([call])
    for asked in steps[1:]:  # no tool is run, but a check is to hold the model to what it asked for
        asked.outcome = None
        asked.unrecorded.append("output")
    return Trajectory(
        input=case.input,
        output=answer.text or None,
        steps=steps,
        duration_ms=call.duration_ms,
        cost=call.cost,
    )


class ServerScoring(Scoring):
    def __init__(self, scores: Scores, scope: Scope, saved: Sequence[Evaluator]) -> None:
        super().__init__((), [(one.name, one.version) for one in saved])
        self._scores, self._scope = scores, scope
        self._judges = sum(one.source == "judge" for one in saved)

    def judge_calls(self, case: Case) -> int:
        return self._judges + sum(one.get("type") == "judge" for one in case.criteria)

    def can_score(self, case: Case) -> bool:
        return bool(self._saved or case.criteria) or case.expected is not None

    def _by_server(
        self, name: str, evaluator: str | dict[str, Any], version: int | None, case: Case, run: Trajectory
    ) -> CriterionResult:
        is_saved = isinstance(evaluator, str)
        stated = str(version) if isinstance(evaluator, str) else evaluators.version_of(evaluator)
        try:
            reference = f"{evaluator}@{version}" if is_saved else evaluator
            tried = self._scores.try_out(self._scope, reference, run, case.expected)
        except BadQuestionError as error:
            return as_criterion(name, Result("unscored", str(error)), stated)
        return as_criterion(name, tried.result, stated, tried.judge_model)
