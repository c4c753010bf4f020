"""The scores and feedback of each trace, and their copy in the engine, where filters can reach them."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import orjson
from sqlalchemy import BindParameter, Connection, bindparam, null, select

from butfor.server.model.scope import Scope
from butfor.server.model.signals import FailedEvaluation, Signals, merit_of
from butfor.server.model.span import SpanRef
from butfor.server.store.alterations import Alterations
from butfor.server.store.askers import to_its_end
from butfor.server.store.batches import in_batches
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query, of_traces_in
from butfor.server.store.records import Records
from butfor.server.store.subjects import Subjects
from butfor.server.store.tables.core import reviews
from butfor.server.store.tables.feedback import changed_signals, feedback
from butfor.server.store.tables.scores import scores
from butfor.server.store.upserts import insert

MAX_FAILED_EVALUATIONS = 50

_STEP_TRACES = 2_000
_LATEST_LABELS = 500
_COLUMNS = (
    *("project", "derived_ns", "trace_id", "outcomes", "valued", "score_values", "labels"),
    *("incidents", "kinds", "ratings", "rules_out"),
)
_OF_TRACES: BindParameter[Any] = bindparam("trace_ids", expanding=True)
_STANDING = (
    scores.c.project == bindparam("project"),
    scores.c.trace_id.in_(_OF_TRACES),
    scores.c.standing == "stands",
)
_SCORE = scores.c.trace_id, scores.c.evaluator, scores.c.source, scores.c.outcome, scores.c.value
_SCORES = select(*_SCORE, null()).where(*_STANDING)
_LABELLED_SCORES = select(*_SCORE, scores.c.label).where(*_STANDING)
_FEEDBACK = select(feedback.c.trace_id, feedback.c.kind, feedback.c.rating, feedback.c.run_start_ns).where(
    feedback.c.project == bindparam("project"), feedback.c.trace_id.in_(_OF_TRACES)
)


def note_changed(connection: Connection, scope: Scope, trace_ids: Collection[str]) -> None:
    """In the transaction that changes the traces' scores or feedback."""
    now = time.time_ns()
    statement = insert(changed_signals).on_conflict_do_update(
        index_elements=changed_signals.primary_key, set_={"changed_ns": now}
    )
    if rows := [{"project": scope.project, "trace_id": one, "changed_ns": now} for one in trace_ids if one]:
        connection.execute(statement, rows)


def _topic(scope: Scope) -> str:
    return f"signals of {scope.project}"


class SignalStore:
    """Callers name only traces that their scope may read."""

    def __init__(self, engine: Engine, records: Records, subjects: Subjects) -> None:
        self._engine = engine
        self._records = records
        self._subjects = subjects
        self._peers = records.peers

    def of(self, scope: Scope, trace_ids: Collection[str], with_labels: bool = False) -> dict[str, Signals]:
        """Of those that have any."""
        if scope.hides_causes or not trace_ids:
            return {}
        found: dict[str, Signals] = defaultdict(Signals)
        with self._records.reading() as connection:
            for batch in in_batches(trace_ids, _STEP_TRACES):
                wanted = {"project": scope.project, "trace_ids": batch}
                rows = connection.execute(_LABELLED_SCORES if with_labels else _SCORES, wanted)
                for trace_id, evaluator, source, outcome, value, label in rows:
                    signals = found[trace_id]
                    signals.add_score(evaluator, source, outcome)
                    signals.values += [] if value is None else [(evaluator, value)]
                    signals.labels += [] if label is None else [(evaluator, label)]
                for trace_id, kind, rating, run_start_ns in connection.execute(_FEEDBACK, wanted):
                    if run_start_ns is not None:
                        found[trace_id].kinds.add(kind)
                        found[trace_id].ratings += [] if rating is None else [rating]
        return dict(found)

    def failures(self, scope: Scope, trace_ids: Collection[str]) -> list[FailedEvaluation]:
        """Facts before opinions."""
        if scope.hides_causes or not scope.may("evidence"):
            return []
        failed = select(scores).where(*_STANDING, scores.c.outcome == "fail")
        order = scores.c.source == "judge", scores.c.evaluator, scores.c.created_ns, scores.c.id
        with self._records.reading() as connection:
            wanted = {"project": scope.project, "trace_ids": list(trace_ids)}
            rows = connection.execute(failed.order_by(*order).limit(MAX_FAILED_EVALUATIONS), wanted).all()
        return [
            FailedEvaluation(
                evaluator=row.evaluator,
                version=row.evaluator_version,
                source=row.source,
                is_opinion=row.source == "judge",
                judge_model=row.judge_model,
                span=SpanRef(row.trace_id, row.span_id),
                value=row.value,
                reason=row.reason if scope.may("content") else None,
            )
            for row in rows
        ]

    def label_mark(self, scope: Scope, evaluator: str, label: str) -> str:
        """A label is content, so the engine holds its keyed hash."""
        return self._subjects.mark(scope, f"label\n{evaluator}\n{label.casefold()}")

    def latest_labels(self, scope: Scope, evaluator: str) -> list[str]:
        """The most common first."""
        if scope.hides_causes or not (scope.may("content") and scope.may("evidence")):
            return []
        chosen = [scores.c.project == scope.project, scores.c.evaluator == evaluator]
        chosen += [scores.c.tenant == self._subjects.mark(scope, scope.tenant)] if scope.tenant else []
        latest = select(scores.c.label).where(*chosen).order_by(scores.c.created_ns.desc())
        with self._records.reading() as connection:
            labels = Counter(filter(None, connection.scalars(latest.limit(_LATEST_LABELS))))
        return [label for label, _ in labels.most_common()]

    def evaluators(self, scope: Scope, prefix: str, limit: int) -> list[str]:
        """Those that have scored the most runs."""
        query = Query(self._engine, scope)
        conditions = [query.begins("name", prefix)]
        conditions += [of_traces_in(query.runs())] if scope.tenant else []
        found = query.rows(
            f"SELECT arrayJoin(mapKeys(outcomes)) AS name {query.signals(*conditions)} "
            f"GROUP BY name ORDER BY count() DESC, name LIMIT {limit:d}"
        )
        return [name for (name,) in found]

    def version(self, scope: Scope) -> int:
        """Changes whenever the engine's copy has."""
        return self._peers.version(_topic(scope))

    def note(self, scope: Scope, trace_ids: Collection[str]) -> None:
        with self._records.writing() as connection:
            note_changed(connection, scope, trace_ids)

    @to_its_end()
    def copy_changes(self, scope: Scope) -> bool:
        """One step of bringing the engine's copy up to date. Tells whether more may be left."""
        project, table = Scope(scope.project, "admin"), changed_signals
        if not self._records.has_rows(project, table):  # as nearly always, and without the lock
            return False
        ours = table.c.project == project.project
        oldest = select(table.c.trace_id, table.c.changed_ns).where(ours).order_by(table.c.changed_ns)
        with self._peers.lock(_topic(project)):
            with self._records.reading() as connection:
                changed = connection.execute(oldest.limit(_STEP_TRACES)).all()
            if not changed:
                return False
            self._put(project, [row.trace_id for row in changed])
            # One that changed again meanwhile has another time, and stays.
            same = table.c.trace_id == bindparam("trace"), table.c.changed_ns == bindparam("at")
            with self._records.writing() as connection:
                done = [{"trace": trace_id, "at": changed_ns} for trace_id, changed_ns in changed]
                connection.execute(table.delete().where(ours, *same), done)
        return len(changed) == _STEP_TRACES

    def forget(self, project: Scope, trace_ids: Collection[str]) -> None:
        """Once these runs are gone."""
        if not trace_ids:
            return
        with self._peers.lock(_topic(project)):
            for batch in in_batches(trace_ids, _STEP_TRACES):
                self._records.delete(project, changed_signals, changed_signals.c.trace_id.in_(batch))
            query = Query(self._engine, project)
            stored = query.rows(f"SELECT trace_id {query.signals(f'trace_id IN {query.texts(trace_ids)}')}")
            Alterations(self._engine).delete_derived(project, "signals", [row[0] for row in stored])
            self._peers.announce(_topic(project))

    def _put(self, project: Scope, trace_ids: list[str]) -> None:
        found = self.of(project, trace_ids, with_labels=True)
        marked = self._records.rows(project, reviews, reviews.c.trace_id.in_(trace_ids))
        good = {row.trace_id for row in marked if row.outcome == "good"}
        place = project.project, self._peers.now_ns()
        rows = (
            (*place, one, *self._row(project, found.get(one) or Signals(), one in good)) for one in trace_ids
        )
        lines = b"\n".join(map(orjson.dumps, rows))
        with self._engine.between_inserts("signals", project.project):
            self._engine.insert("signals", _COLUMNS, lines)
        self._peers.announce(_topic(project))

    def _row(self, project: Scope, signals: Signals, is_marked_good: bool) -> tuple[Any, ...]:
        return (
            signals.outcomes,
            [evaluator for evaluator, _ in signals.values],
            [value for _, value in signals.values],
            [self.label_mark(project, *labelled) for labelled in set(signals.labels)],
            {} if is_marked_good else signals.failed,
            *(sorted(signals.kinds), signals.ratings),
            merit_of([signals]).rules_out and not is_marked_good,
        )
