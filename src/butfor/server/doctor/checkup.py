"""From what each run lacks to the answers and mends of its workflow."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from butfor.contract.questions import QUESTIONS, Question
from butfor.server.analysis.baselines import standings
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.norms import ENOUGH_RUNS, Norms
from butfor.server.analysis.wording import counted
from butfor.server.doctor.emitters import Emitter, emitter_of
from butfor.server.doctor.lacks import Examination, Lack
from butfor.server.doctor.mends import FITTED, SAME_AS, advice_for
from butfor.server.doctor.model import AnswerState, Mend, QuestionAnswer, WorkflowCheckup
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Task

DEFAULT_SAMPLE = 20
MAX_SAMPLE = 100

_WITHOUT: dict[Question, str] = {
    **dict.fromkeys(("sent", "returned"), "calls a tool"),
    **dict.fromkeys(("true_now", "allowed"), "writes"),
    "sources": "reads documents or memory",
    "told": "has come to a reply",
}
_RANKS = {question: rank for rank, question in enumerate(QUESTIONS)}
_STATES: tuple[AnswerState, ...] = ("unanswered", "partly", "answered", "not_applicable")

_Run = tuple[SpanRef, Mapping[Question, list[Lack]]]


@dataclass(slots=True)
class _Need:
    """The lacks that one change would mend."""

    emitter: Emitter
    example: SpanRef | None
    subjects: dict[str, None] = field(default_factory=dict)
    questions: set[Question] = field(default_factory=set)
    runs: set[SpanRef] = field(default_factory=set)


def _answer(question: Question, runs: Sequence[_Run]) -> QuestionAnswer:
    asked = [(top, lacks[question]) for top, lacks in runs if question in lacks]
    if not asked:
        why = f"Does not apply: no run {_WITHOUT.get(question, 'calls a model')}."
        return QuestionAnswer(question, QUESTIONS[question], "not_applicable", why, 0, 0, 0, None)
    answered = sum(not lacks for _, lacks in asked)
    lately = next((number for number, (_, lacks) in enumerate(asked) if lacks), len(asked))
    example = next((lacks[0].step.ref for _, lacks in asked if lacks), asked[0][0])
    state: AnswerState = "answered" if answered == len(asked) else "partly" if answered else "unanswered"
    summary = f"Answered in {answered:,} of {counted(len(asked), 'run')}"
    summary += ", the newest." if state == "partly" and lately == answered else "."
    return QuestionAnswer(
        question, QUESTIONS[question], state, summary, len(asked), answered, lately, example
    )


def _baseline(tasks: Sequence[Task], effects: ToolEffects, runs: Sequence[_Run]) -> QuestionAnswer:
    standing = standings(tasks, effects)
    good = [top for task, (top, _) in zip(tasks, runs, strict=True) if standing[task.trace_id] != "unfit"]
    state: AnswerState = "answered" if len(good) >= ENOUGH_RUNS else "partly" if good else "unanswered"
    summary = f"{len(good):,} of {counted(len(tasks), 'run')} can serve"
    summary += "." if state == "answered" else f"; it takes {ENOUGH_RUNS}."
    example = good[0] if good else runs[0][0]
    return QuestionAnswer(
        "baseline", QUESTIONS["baseline"], state, summary, len(tasks), len(good), 0, example
    )


def _needs(runs: Sequence[_Run]) -> dict[tuple[str, str], _Need]:
    needs: dict[tuple[str, str], _Need] = {}
    for top, lacking in runs:
        for question, lacks in lacking.items():
            for lack in lacks:
                code, emitter = SAME_AS.get(lack.code, lack.code), emitter_of(lack.step.span)
                same = code, emitter.name if code in FITTED else ""
                need = needs.setdefault(same, _Need(emitter, lack.step.ref))
                need.subjects[lack.subject] = None
                need.questions.add(question)
                need.runs.add(top)
    return needs


def _mend(code: str, need: _Need) -> Mend:
    advice = advice_for(code, need.emitter, list(need.subjects))
    return Mend(
        code,
        advice.place,
        advice.problem,
        advice.change,
        advice.snippet or None,
        need.emitter.name if code in FITTED else None,
        sorted(need.questions, key=_RANKS.__getitem__),
        len(need.runs),
        need.example,
    )


def _is_open(answer: QuestionAnswer) -> bool:
    return answer.state in ("unanswered", "partly")


def _examine(workflow: str, tasks: Sequence[Task], effects: ToolEffects) -> WorkflowCheckup:
    examinations = [Examination(Case(task, Norms([], effects))) for task in tasks]
    runs = [(examination.top.ref, examination.lacks()) for examination in examinations]
    baseline, needs = _baseline(tasks, effects, runs), _needs(runs)
    if _is_open(baseline):
        every = {top for top, _ in runs}
        needs["few_good_runs", ""] = _Need(Emitter(""), None, questions={"baseline"}, runs=every)
    answers = [baseline if question == "baseline" else _answer(question, runs) for question in QUESTIONS]
    answers.sort(key=lambda answer: max(1, _STATES.index(answer.state)))
    mends = [_mend(code, need) for (code, _), need in needs.items()]
    mends.sort(key=lambda mend: (_RANKS[mend.questions[0]], -mend.runs, mend.code))
    spans = (node.span for task in tasks for trace in task.traces for node in trace.nodes)
    emitters = sorted({emitter_of(span).name for span in spans if span.emitter})
    return WorkflowCheckup(workflow, len(tasks), emitters, answers, mends)


def _urgency(checkup: WorkflowCheckup) -> tuple[object, ...]:
    """A stray span of some library's set-up is a workflow too, and the least of anyone's worries."""
    is_stray = any(mend.code == "no_kinds" and mend.runs == checkup.runs for mend in checkup.mends)
    ranks = [_RANKS[answer.question] for answer in checkup.answers if _is_open(answer)]
    return is_stray, [*ranks, len(_RANKS)], -checkup.runs, checkup.workflow


def examine(tasks: Iterable[Task], effects: ToolEffects, sample: int) -> list[WorkflowCheckup]:
    """The newest `sample` tasks of each workflow."""
    by_workflow: dict[str, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: -task.traces[0].start_ns):
        by_workflow.setdefault(task.traces[0].workflow, []).append(task)
    return sorted(
        (_examine(name, found[:sample], effects) for name, found in by_workflow.items()), key=_urgency
    )
