"""Why a run must be kept because of what people and other features have made of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from sqlalchemy import Column, Connection, select

from butfor.server.model.sampling import Ground
from butfor.server.model.scope import Scope
from butfor.server.model.signals import Signals, merit_of
from butfor.server.store import tables
from butfor.server.store.outlines import in_batches
from butfor.server.store.records import Records
from butfor.server.store.tables.feedback import feedback
from butfor.server.store.tables.scores import scores, waiting_judgements

_AT_ONCE = 5_000
_NAMING_A_RUN = ("trace_id", "source_trace_id")
_NO_REASON = (
    *("scores", "feedback", "changed_signals", "waiting_judgements", "reopened_traces"),
    *("kept_runs", "sampled_out_reads", "forwarded_runs", "kept_values"),
)
_GROUNDS = {
    "reviews": Ground("reviewed"),
    "review_labels": Ground("reviewed"),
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


def _named(connection: Connection, project: Scope, column: Column[str], trace_ids: list[str]) -> set[str]:
    ours = select(column).where(column.table.c.project == project.project)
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


def _of_feedback(
    connection: Connection, project: Scope, trace_ids: list[str]
) -> Iterator[tuple[str, Ground]]:
    """That which has not been tied to its run yet counts too."""
    given = select(*feedback.c["trace_id", "kind", "rating"]).where(
        feedback.c.project == project.project, feedback.c.trace_id.in_(trace_ids)
    )
    for trace_id, kind, rating in connection.execute(given):
        alone = Signals(kinds={kind}, ratings=[] if rating is None else [rating])
        yield trace_id, Ground("negative_feedback" if merit_of([alone]).feedback == "bad" else "feedback")
        if kind == "escalation":
            yield trace_id, Ground("escalation", "by its user")


class References:
    def __init__(self, records: Records) -> None:
        self._records = records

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

    def awaited(self, project: Scope, trace_ids: Collection[str]) -> str:
        """What any of the runs still waits for. Ask before `grounds`, which will have the answer."""
        queues = {"judges": waiting_judgements, "explanations": tables.reopened_traces}
        with self._records.reading() as connection:
            for batch in in_batches(trace_ids, _AT_ONCE):
                for name, queue in queues.items():
                    if _named(connection, project, queue.c.trace_id, batch):
                        return name
        return ""
