"""From a rubric and a run to a question, and from the model's reply to a result. No I/O."""

from dataclasses import dataclass, replace
from typing import Any

from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory
from butfor.server.analysis.wording import quoted
from butfor.server.evaluation.judges import asking, dossier
from butfor.server.evaluation.judges.spec import JudgedStep, JudgeSpec
from butfor.server.providers.chat import Completion, Question

_WHAT = {
    "answer": 'the final answer of an AI agent, which is under "answer"',
    "step": 'one step of an AI agent, which is under "step_to_judge"',
    "trajectory": "the whole run of an AI agent",
}


class NothingToJudgeError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Hearing:
    spec: JudgeSpec
    shown: dossier.Dossier
    question: Question


def judged_place(spec: JudgeSpec, run: Trajectory) -> int | None:
    """Asking for a tool finds an action too, since that is a tool which writes."""
    wanted = spec.step or JudgedStep()
    among = (
        run.calls if wanted.kind == "tool" else [one for one in run.steps if wanted.kind in (None, one.kind)]
    )
    last = next((step for step in reversed(among) if wanted.name in (None, step.name)), None)
    return next((place for place, step in enumerate(run.steps) if step is last), None)


def unscored(spec: JudgeSpec, run: Trajectory) -> Result:
    """Points at what is judged: the step, the step that answered, or else the run's first."""
    step = run.step_of(run.answer_span_id) if spec.target == "answer" else None
    if spec.target == "step" and (place := judged_place(spec, run)) is not None:
        step = run.steps[place]
    step = step or next(iter(run.steps), None)
    trace_id = (step and step.trace_id) or run.trace_id
    return Result("unscored", target=spec.target, trace_id=trace_id, span_id=step.span_id if step else "")


def _shown(spec: JudgeSpec, run: Trajectory, expected: Any) -> dossier.Dossier:
    if spec.use_expected and expected is None:
        raise NothingToJudgeError("The rubric compares with an expected answer, and there is none.")
    manner = (spec.max_characters, spec.show_steps, expected if spec.use_expected else None)
    if spec.target == "step":
        if (place := judged_place(spec, run)) is None:
            raise NothingToJudgeError("The run has no step of the kind that the rubric is about.")
        if run.steps[place].input is None and run.steps[place].output is None:
            raise NothingToJudgeError("The step's content was not recorded.")
        return dossier.of_step(run, place, *manner)
    if spec.target == "answer" and run.output is None:
        is_lost = "output" in run.unrecorded
        raise NothingToJudgeError(
            "The run's answer was not recorded." if is_lost else "The run gave no answer."
        )
    sides = [run.input, run.output, *(side for step in run.steps for side in (step.input, step.output))]
    if all(side is None for side in sides):
        raise NothingToJudgeError("The run's content was not recorded.")
    return dossier.of_run(run, *manner)


def hearing(spec: JudgeSpec, run: Trajectory, expected: Any = None) -> Hearing:
    shown = _shown(spec, run, expected)
    task = f"You judge {_WHAT[spec.target]}, by this rubric and by nothing else.\n\n{spec.rubric}"
    if spec.use_expected:
        task += '\n\nWhat a right run would give is under "expected".'
    allowed: list[Any] = list(map(int, spec.choices)) if spec.scale else spec.choices
    fields: asking.Fields = {"reasoning": ("at most three sentences", {"type": "string"})}
    if shown.spans:
        spans = asking.citations_schema(shown)
        fields["cited"] = ('a list of the "span" of each step that the verdict rests on, or []', spans)
    verdict = {"type": "integer" if spec.scale else "string", "enum": allowed}
    fields["verdict"] = (f"one of {', '.join(map(dossier.as_json, allowed))}", verdict)
    return Hearing(spec, shown, asking.question(task, fields, shown))


def _choice(spec: JudgeSpec, verdict: Any) -> str:
    if verdict is None:
        raise asking.nonsense("The model's reply gives no verdict.")
    text = str(int(verdict) if isinstance(verdict, float) and verdict.is_integer() else verdict)
    if (choice := spec.choice_named(text)) is None:
        raise asking.nonsense(
            f"The model's verdict, {quoted(text, 40)}, is not one of {', '.join(spec.choices)}."
        )
    return choice


def result_of(heard: Hearing, completion: Completion, blank: Result) -> Result:
    spec, answer = heard.spec, asking.answer_in(completion)
    choice = _choice(spec, answer.get("verdict"))
    return replace(
        blank,
        outcome=spec.outcome_of(choice),
        reason=asking.reasoning_in(answer),
        value=float(choice) if spec.scale else {"pass": 1.0, "fail": 0.0}.get(spec.outcome_of(choice)),
        label=choice if spec.labels else None,
        cited=asking.existing_spans(answer.get("cited", []), heard.shown),
    )
