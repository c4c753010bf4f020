"""Which runs a labeller is shown next. Nothing here depends on what a judge said of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import BigInteger, Connection, bindparam, func, literal, select

from butfor.evaluators.result import Target
from butfor.server.evaluation.calibration.labels import of_evaluator
from butfor.server.evaluation.judges.spec import JudgeSpec
from butfor.server.model.scope import Scope
from butfor.server.store.tables.calibration import calibration_labels
from butfor.server.store.tables.scores import scores

# `new`: runs that nobody has labelled. `second_look`: runs that only others have.
Take = Literal["new", "second_look", "skipped"]

_RANDOM_DIGITS = 8  # the end of a trace id is random even where its start is a time


@dataclass(slots=True)
class QueuedRun:
    trace_id: str
    span_id: str | None  # of the step, where the evaluator judges one


@dataclass(slots=True)
class LabellingQueue:
    evaluator: str
    version: int
    rubric: str
    target: Target
    choices: list[str]
    labelled: int  # this and the next: by this labeller
    skipped: int
    new: int
    second_look: int
    runs: list[QueuedRun]


def labelling_queue(
    connection: Connection,
    scope: Scope,
    evaluator: str,
    version: int,
    spec: JudgeSpec,
    labeller: str,
    take: Take,
    limit: int,
    misfits: Sequence[int],
) -> LabellingQueue:
    """`misfits` are the times of the labels that the version does not have. Their runs are offered again."""
    is_of_steps = spec.target == "step"
    judged = select(
        scores.c.task_trace_id.label("trace_id"),
        (scores.c.span_id if is_of_steps else literal("")).label("span_id"),
    ).where(
        scores.c.project == scope.project,
        scores.c.evaluator == evaluator,
        scores.c.source == "judge",
        scores.c.standing == "stands",
        (scores.c.target == "step") == is_of_steps,
        (scores.c.outcome != "unscored") | scores.c.retryable,  # the rest hold nothing to judge
    )
    mine, is_given = calibration_labels.c.labeller == labeller, calibration_labels.c.label.is_not(None)
    listed = bindparam("misfits", misfits, BigInteger, expanding=True, literal_execute=True)  # of any length
    seen = (
        select(
            *calibration_labels.c["trace_id", "span_id"],
            (func.count().filter(mine & is_given) > 0).label("labelled"),
            (func.count().filter(mine & ~is_given) > 0).label("skipped"),
        )
        .where(of_evaluator(scope, evaluator), (calibration_labels.c.span_id != "") == is_of_steps)
        .where(mine | is_given, calibration_labels.c.created_ns.not_in(listed))
        .group_by(*calibration_labels.c["trace_id", "span_id"])
        .cte()
    )
    subjects = select(seen.c.trace_id, seen.c.span_id)
    trace_id, span_id = judged.selected_columns  # joined, as SQLite uses no index for NOT IN on a pair
    groups = {
        "labelled": subjects.where(seen.c.labelled),
        "skipped": subjects.where(seen.c.skipped),
        "new": judged.where((trace_id + span_id).not_in(select(seen.c.trace_id + seen.c.span_id))),
        "second_look": subjects.where(~seen.c.labelled, ~seen.c.skipped),
    }
    counted = {
        name: connection.execute(select(func.count()).select_from(group.subquery())).scalar_one()
        for name, group in groups.items()
    }
    runs = groups[take].subquery()
    # A random sample, which each labeller enters at another place so that two at once share the work.
    place = func.substr(runs.c.trace_id, func.length(runs.c.trace_id) - (_RANDOM_DIGITS - 1))
    first = select(runs).order_by(place < labeller[:_RANDOM_DIGITS], place).limit(limit)
    queued = [QueuedRun(row.trace_id, row.span_id or None) for row in connection.execute(first)]
    return LabellingQueue(evaluator, version, spec.rubric, spec.target, spec.choices, **counted, runs=queued)
