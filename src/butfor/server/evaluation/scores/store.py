"""The table of scores."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, false, func, select, tuple_

from butfor.contract.integers import within_64_bits
from butfor.server.evaluation.scores.evaluators import EvaluatorStore
from butfor.server.evaluation.scores.model import Score, ScoreQuestion, ScoreSummary
from butfor.server.evaluation.scores.rows import ScoreRow
from butfor.server.evaluation.scores.standing import Scoring, settle
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment, nanoseconds
from butfor.server.store.journal import add_entry
from butfor.server.store.signals import note_changed
from butfor.server.store.stores import Stores
from butfor.server.store.tables.scores import scores
from butfor.server.store.tombstones import standing_marks, trace_mark

Grouping = Literal["version", "release"]

_NAMES = [field.name for field in fields(ScoreRow)]
_ROWS = select(*(scores.c[name] for name in _NAMES))
_JOURNALLED = ("id", "trace_id", "span_id", "evaluator", "evaluator_version", "source", "outcome", "value")
_STANDINGS = {"standing": ["stands"], "versions": ["stands", "other_version"]}
_EXPORTED_AT_ONCE = 1000


def _unreplaced(connection: Connection, scope: Scope, task_trace_ids: Collection[str]) -> list[ScoreRow]:
    chosen = _ROWS.where(
        scores.c.project == scope.project,
        scores.c.task_trace_id.in_(task_trace_ids),
        scores.c.standing != "replaced",
    )
    return [ScoreRow(*row) for row in connection.execute(chosen)]


def _not_erased(connection: Connection, scope: Scope, scorings: Sequence[Scoring]) -> list[Scoring]:
    """A run may be erased between being read and being scored."""
    marks = {trace_mark(trace_id) for scoring in scorings for trace_id in scoring.trace_ids}
    erased = standing_marks(connection, scope, marks)
    return [scoring for scoring in scorings if erased.isdisjoint(map(trace_mark, scoring.trace_ids))]


def insert_scorings(connection: Connection, scope: Scope, scorings: Sequence[Scoring]) -> None:
    """Within the caller's transaction."""
    scorings = _not_erased(connection, scope, scorings)
    if not (rows := [scoring.row for scoring in scorings]):
        return
    trace_ids = {trace_id for scoring in scorings for trace_id in scoring.trace_ids}
    if displaced := settle(scorings, _unreplaced(connection, scope, trace_ids)):
        update = scores.update().where(scores.c.project == scope.project, scores.c.id == bindparam("key"))
        connection.execute(update, [{"key": row.id, "standing": row.standing} for row in displaced])
    values = [{name: getattr(row, name) for name in _NAMES} | {"project": scope.project} for row in rows]
    connection.execute(scores.insert(), values)
    facts = {"fields": _JOURNALLED, "scores": [[row[name] for name in _JOURNALLED] for row in values]}
    add_entry(connection, scope, "evaluation", "add_scores", "", facts)
    note_changed(connection, scope, {row.trace_id for row in (*rows, *displaced)})


class ScoreStore:
    def __init__(self, stores: Stores) -> None:
        self._records = stores.records
        self._mark = stores.subjects.mark
        self._evaluators = EvaluatorStore(stores.records)

    def conditions(self, scope: Scope, question: ScoreQuestion) -> list[ColumnElement[bool]]:
        """For a query on the table. They confine it to what the scope may see."""
        wanted = {
            "project": scope.project,
            "tenant": self._mark(scope, scope.tenant) or None,
            "release_mark": None if question.release is None else self._mark(scope, question.release),
            **{
                name: getattr(question, name)
                for name in ("evaluator", "evaluator_version", "source", "outcome", "rule_id", "retryable")
            },
        }
        found = [scores.c[name] == value for name, value in wanted.items() if value is not None]
        if scope.hides_causes or not scope.may("evidence"):
            found.append(false())
        if question.trace_ids is not None:
            # As an OR, SQLite would read the project's scores in order of time instead of using the indexes.
            own, of_task = (
                select(scores.c.id).where(scores.c.project == scope.project, column.in_(question.trace_ids))
                for column in (scores.c.trace_id, scores.c.task_trace_id)
            )
            found.append(scores.c.id.in_(own.union(of_task)))
        if question.since:
            found.append(scores.c.created_ns >= within_64_bits(nanoseconds(question.since)))
        if question.until:
            found.append(scores.c.created_ns < within_64_bits(nanoseconds(question.until)))
        among = "versions" if question.among == "standing" and question.evaluator_version else question.among
        if among != "all":
            found.append(scores.c.standing.in_(_STANDINGS[among]))
        return found

    def _read(self, statement: Executable) -> Sequence[Any]:
        with self._records.reading() as connection:
            return connection.execute(statement).all()

    def row(self, scope: Scope, score_id: str) -> ScoreRow:
        visible = self.conditions(scope, ScoreQuestion(among="all"))
        if not (found := self._read(_ROWS.where(*visible, scores.c.id == score_id))):
            raise NotFoundError(f"No score has the id {score_id}.")
        return ScoreRow(*found[0])

    def unreplaced(self, project: Scope, task_trace_ids: Collection[str]) -> list[ScoreRow]:
        with self._records.reading() as connection:
            return _unreplaced(connection, project, task_trace_ids)

    def page(self, scope: Scope, question: ScoreQuestion, cursor: str | None, limit: int) -> Page[Score]:
        """Newest first."""
        chosen = _ROWS.where(*self.conditions(scope, question))
        if after := cursor_position(cursor):
            chosen = chosen.where(
                tuple_(scores.c.created_ns, scores.c.id) < (within_64_bits(after[0]), after[1])
            )
        # The sum keeps SQLite from walking the index of times for the few scores of some runs.
        time = scores.c.created_ns if question.trace_ids is None else scores.c.created_ns + 0
        newest = chosen.order_by(time.desc(), scores.c.id.desc()).limit(limit + 1)
        rows = [ScoreRow(*row) for row in self._read(newest)]
        positions = [(row.created_ns, row.id) for row in rows]
        return Page(self.shown(scope, rows[:limit]), next_cursor(positions, limit))

    def shown(self, scope: Scope, rows: Sequence[ScoreRow]) -> list[Score]:
        """A judge's rubric is stored once, in its version."""
        judged = {(row.evaluator, row.evaluator_version) for row in rows if row.source == "judge"}
        specs = {
            (name, version): self._evaluators.get(scope, name, int(version)).spec for name, version in judged
        }
        found = [row.shown(scope) for row in rows]
        for score in found:
            if score.source == "judge" and (spec := specs[score.evaluator, score.evaluator_version]):
                score.rubric = spec.get("rubric")
        return found

    def pages(self, scope: Scope, question: ScoreQuestion) -> Iterator[list[Score]]:
        cursor = None
        while True:
            page = self.page(scope, question, cursor, _EXPORTED_AT_ONCE)
            yield page.items
            if not (cursor := page.next_cursor):
                return

    def all(self, scope: Scope, question: ScoreQuestion) -> list[Score]:
        return [score for page in self.pages(scope, question) for score in page]

    def summary(self, scope: Scope, question: ScoreQuestion, by: Collection[Grouping]) -> list[ScoreSummary]:
        if question.among == "standing" and "version" in by:
            question = replace(question, among="versions")
        keys = [scores.c.evaluator, scores.c.source]
        keys += [scores.c.evaluator_version] * ("version" in by) + [scores.c.release_mark] * ("release" in by)
        last_ns = func.max(scores.c.created_ns).label("last_ns")
        grouped = select(
            *scores.c["evaluator", "source"],
            func.min(scores.c.evaluator_version).label("evaluator_version"),
            func.min(scores.c.id).label("first_id"),
            *(
                func.count().filter(scores.c.outcome == outcome).label(name)
                for name, outcome in (
                    *(("passed", "pass"), ("failed", "fail")),
                    *(("scored", "scored"), ("unscored", "unscored")),
                )
            ),
            func.count().filter(scores.c.retryable).label("retryable"),
            func.avg(scores.c.value).label("mean"),
            func.sum(scores.c.cost).label("cost"),
            last_ns,
        ).where(*self.conditions(scope, question))
        groups = grouped.group_by(*keys).subquery()
        # A release is sealed, so it is read from one of its group's rows.
        is_first = (scores.c.project == scope.project) & (scores.c.id == groups.c.first_id)
        named = select(groups, scores.c.release).join(scores, is_first)
        in_order = groups.c.evaluator, groups.c.last_ns.desc(), groups.c.source, groups.c.evaluator_version
        return [
            ScoreSummary(
                evaluator=row.evaluator,
                source=row.source,
                evaluator_version=row.evaluator_version if "version" in by else None,
                release=row.release if "release" in by else None,
                passed=row.passed,
                failed=row.failed,
                scored=row.scored,
                unscored=row.unscored,
                retryable=row.retryable,
                pass_rate=row.passed / (row.passed + row.failed) if row.passed + row.failed else None,
                mean=row.mean,
                cost=row.cost,
                last_at=moment(row.last_ns),
            )
            for row in self._read(named.order_by(*in_order))
        ]
