"""Why a run must be kept because of what people and other features have made of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial

from sqlalchemy import Column, ColumnElement, Connection, select

from butfor.server.model.sampling import Ground
from butfor.server.model.scope import Scope
from butfor.server.model.signals import Signals, merit_of
from butfor.server.store import tables
from butfor.server.store.batches import in_batches
from butfor.server.store.runs import RunRow
from butfor.server.store.stores import Stores
from butfor.server.store.tables.feedback import feedback
from butfor.server.store.tables.scores import evaluation_rules, scores, waiting_judgements

_AT_ONCE = 5_000
_NAMING_A_RUN = ("trace_id", "source_trace_id")
_NO_REASON = (
    *("scores", "feedback", "changed_signals", "waiting_judgements", "reopened_traces"),
    *("kept_runs", "sampled_out_reads", "forwarded_runs", "kept_values"),
)
_GROUNDS = {
    "reviews": Ground("reviewed"),
    "calibration_labels": Ground("reviewed"),
    "prompt_hits": Ground("prompt_hit"),
    "checks": Ground("unfinished", "a reconciler has yet to look"),
    "dataset_cases": Ground("in_use", "a dataset"),
    "experiment_trials": Ground("in_use", "an experiment"),
    "drills": Ground("in_use", "a drill"),
    "replays": Ground("in_use", "a replay"),
    "alert_runs": Ground("in_use", "an alert"),
    "second_opinions": Ground("in_use", "a second opinion"),
}


def _naming_columns() -> Iterator[tuple[Column[str], Ground]]:
    """A table that is not known here keeps the runs that it names."""
    for table in tables.metadata.tables.values():
        ground = _GROUNDS.get(table.name) or Ground("in_use", table.name.replace("_", " "))
        if table.name not in _NO_REASON:
            yield from ((table.c[name], ground) for name in _NAMING_A_RUN if name in table.c)


def _named(
    connection: Connection,
    project: Scope,
    column: Column[str],
    trace_ids: list[str],
    *conditions: ColumnElement[bool],
) -> set[str]:
    ours = select(column).where(column.table.c.project == project.project, *conditions)
    if connection.execute(ours.limit(1)).first() is None:
        return set()
    return set(connection.scalars(ours.where(column.in_(trace_ids))))


def _of_scores(connection: Connection, project: Scope, trace_ids: list[str]) -> Iterator[tuple[str, Ground]]:
    telling = select(*scores.c["trace_id", "evaluator", "source", "outcome"]).where(
        scores.c.project == project.project,
        scores.c.trace_id.in_(trace_ids),
        scores.c.outcome.in_(("fail", "unscored")) | (scores.c.source == "person"),
    )
    for trace_id, evaluator, source, outcome in connection.execute(telling):
        if outcome in ("fail", "unscored"):
            yield trace_id, Ground("failed_evaluation", evaluator)
        if source == "person":
            yield trace_id, Ground("reviewed")


def _is_negative(kind: str, rating: float | None) -> bool:
    return merit_of([Signals(kinds={kind}, ratings=[] if rating is None else [rating])]).feedback == "bad"


def _of_feedback(
    connection: Connection, project: Scope, trace_ids: list[str]
) -> Iterator[tuple[str, Ground]]:
    """That which has not been tied to its run yet counts too."""
    given = select(*feedback.c["trace_id", "kind", "rating"]).where(
        feedback.c.project == project.project, feedback.c.trace_id.in_(trace_ids)
    )
    for trace_id, kind, rating in connection.execute(given):
        yield trace_id, Ground("negative_feedback" if _is_negative(kind, rating) else "feedback")
        if kind == "escalation":
            yield trace_id, Ground("escalation", "by its user")


class References:
    def __init__(self, stores: Stores) -> None:
        self._records, self._subjects = stores.records, stores.subjects

    def grounds(self, project: Scope, trace_ids: Collection[str]) -> dict[str, list[Ground]]:
        found: dict[str, list[Ground]] = defaultdict(list)
        with self._records.reading() as connection:
            for batch in in_batches(trace_ids, _AT_ONCE):
                for column, ground in _naming_columns():
                    for trace_id in _named(connection, project, column, batch):
                        found[trace_id].append(ground)
                for read in _of_scores, _of_feedback:
                    for trace_id, ground in read(connection, project, batch):
                        found[trace_id].append(ground)
        return dict(found)

    def in_disliked_sessions(self, project: Scope, runs: Collection[RunRow]) -> dict[str, list[Ground]]:
        """Feedback on a session is tied to its latest run, but any turn until then may have earned it."""
        mark = cache(partial(self._subjects.mark, project))
        sessions = defaultdict(list)
        for run in runs:
            if run.session_id:
                sessions[mark(run.session_id)].append(run)
        ours = select(*feedback.c["session", "tenant", "kind", "rating", "given_ns"]).filter_by(
            project=project.project, target="session"
        )
        with self._records.reading() as connection:
            return {
                run.trace_id: [Ground("negative_feedback", "on its session")]
                for batch in in_batches(sessions, _AT_ONCE)
                for given in connection.execute(ours.where(feedback.c.session.in_(batch)))
                if _is_negative(given.kind, given.rating)
                for run in sessions[given.session]
                if run.start_ns <= given.given_ns and given.tenant in ("", mark(run.tenant))
            }

    def awaited(self, project: Scope, trace_ids: Collection[str]) -> str:
        """What any of the runs still waits for. Ask before `grounds`, which will have the answer."""
        paused = select(evaluation_rules.c.id).filter_by(project=project.project, state="paused")
        is_going_on = waiting_judgements.c.rule_id.not_in(paused)
        with self._records.reading() as connection:
            for batch in in_batches(trace_ids, _AT_ONCE):
                if _named(connection, project, waiting_judgements.c.trace_id, batch, is_going_on):
                    return "judges"
                if _named(connection, project, tables.reopened_traces.c.trace_id, batch):
                    return "explanations"
        return ""
