"""How long a project keeps each class of data, and the sweep that removes what is older."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, field

from msgspec import convert

from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.removal import Cutoffs, Expiry
from butfor.server.model.scope import Scope
from butfor.server.model.time import DAY
from butfor.server.privacy.alerts import expire_alerts
from butfor.server.privacy.erasing import Means
from butfor.server.privacy.evaluations import Evaluations
from butfor.server.privacy.remover import ROWS_A_STATEMENT
from butfor.server.privacy.thinning import Plan, Planner, Tally, stripped
from butfor.server.store.alterations import Alterations
from butfor.server.store.batches import in_batches
from butfor.server.store.by_project import ByProject
from butfor.server.store.errors import obstacle
from butfor.server.store.journal import add_entry
from butfor.server.store.obstacles import Obstacles
from butfor.server.store.outlines import Outlines
from butfor.server.store.stored_rows import StoredRows
from butfor.server.store.tables.privacy import retention
from butfor.server.store.upserts import insert

# Each sweep writes the parts that it touches anew, so it is not done more often.
_BETWEEN_SWEEPS_NS = DAY
_PREVIEW_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Periods:
    """In days from arrival. None is for good."""

    content_days: float | None = None
    traces_days: float | None = None
    evidence_days: float | None = None
    metrics_days: float | None = None

    def check(self) -> None:
        traces = self.traces_days
        if self.content_days and traces and self.content_days > traces:
            raise BadQuestionError("Content goes with its trace, so it cannot be kept longer than traces.")
        for name, days in ("Evidence", self.evidence_days), ("Metrics", self.metrics_days):
            if days and not (traces and traces <= days):
                raise BadQuestionError(
                    f"{name} must be kept at least as long as traces. Give traces the same period or less."
                )

    def cutoffs(self, now_ns: int) -> Cutoffs:
        content, traces, evidence, metrics = (
            max(now_ns - int(days * DAY), 0) if days else 0 for days in astuple(self)
        )
        return Cutoffs(max(content, traces), traces, evidence, metrics)


@dataclass(frozen=True, slots=True)
class Setting:
    periods: Periods = field(default_factory=Periods)
    due_ns: int | None = None  # of the next sweep
    swept_ns: int | None = None
    swept: Tally | None = None


@dataclass(frozen=True, slots=True)
class Forecast:
    tally: Tally
    is_partial: bool  # there was more than could be counted in time


class Retention:
    def __init__(self, means: Means) -> None:
        self._means = means
        self._stores = means.stores
        self._outlines = Outlines(means.stores.engine)
        self._peers = means.stores.peers
        self._due_ns = ByProject(self._peers, retention, lambda scope: self.setting(scope).due_ns)
        self.obstacles = Obstacles(self._peers, "sweeps")  # by project

    def setting(self, scope: Scope) -> Setting:
        for row in self._stores.records.rows(scope, retention):
            periods = convert(row, Periods, from_attributes=True)
            swept = Tally(**row.swept) if row.swept else None
            return Setting(periods, row.due_ns if any(astuple(periods)) else None, row.swept_ns, swept)
        return Setting()

    def set(self, scope: Scope, periods: Periods) -> None:
        """An audit accepts an expiry only under periods that the journal shows."""
        periods.check()
        values = asdict(periods) | {"due_ns": time.time_ns()}
        statement = insert(retention).values(project=scope.project, **values)
        # With the lock, a sweep under the earlier periods removes nothing after this.
        with self._means.holds.alone_with_the_rows():
            now = self._peers.now_ns()
            with self._stores.records.writing() as connection:
                connection.execute(statement.on_conflict_do_update(index_elements=["project"], set_=values))
                add_entry(connection, scope, "expiry", "set", "retention", asdict(periods), now)
        self._due_ns.forget(scope)

    def sweep_soon(self, scope: Scope) -> None:
        statement = retention.update().where(retention.c.project == scope.project)
        with self._means.holds.lock, self._stores.records.writing() as connection:
            connection.execute(statement, {"due_ns": time.time_ns()})
        self._due_ns.forget(scope)

    def _steps(self, project: Scope, cutoffs: Cutoffs) -> Iterator[list[tuple[int, str]]]:
        after_ns = 0
        while due := self._outlines.due(project, cutoffs, after_ns, ROWS_A_STATEMENT):
            yield due
            after_ns = due[-1][0]

    def preview(self, scope: Scope, periods: Periods) -> Forecast:
        """What a sweep would do now, found as the sweep finds it."""
        periods.check()
        project, deadline = Scope(scope.project, "admin"), time.monotonic() + _PREVIEW_SECONDS
        cutoffs, held = periods.cutoffs(time.time_ns()), self._means.holds.held(project)
        planner, is_partial = Planner(self._outlines, project, cutoffs), False
        for due in self._steps(project, cutoffs):
            if is_partial := time.monotonic() > deadline:
                break
            planner.plan(due, held)
        planner.tally.metrics = len(
            planner.gone.union(self._stores.runs.figures_before(project, cutoffs.metrics))
        )
        return Forecast(planner.tally, is_partial)

    def work(self, project: Scope) -> Iterator[None]:
        if (due_ns := self._due_ns.of(project)) and due_ns <= time.time_ns():
            try:
                yield from self._sweep(project, self.setting(project))
            except Exception as error:
                self.obstacles.note(project.project, obstacle(error))
                raise
            self.obstacles.clear(project.project)

    def _sweep(self, project: Scope, setting: Setting) -> Iterator[None]:
        means, sweep_id = self._means, secrets.token_hex(6)
        # The peers' time stays ahead after a clock that was wrong, and the preview goes by the clock.
        cutoffs = setting.periods.cutoffs(min(self._peers.now_ns(), time.time_ns()))
        # A run's figures outlive its spans, so they must have been taken.
        means.run_index.catch_up(project)
        if means.run_index.indexed_through(project) < min(
            cutoffs.content, self._stores.writer.committed_through(project)
        ):
            return
        planner = Planner(self._outlines, project, cutoffs)
        for due in self._steps(project, cutoffs):
            with means.holds.alone_with_the_rows():
                if self.setting(project).due_ns != setting.due_ns:
                    return
                self._apply(project, sweep_id, planner.plan(due, means.holds.held(project)))
            yield
        with means.holds.lock:
            self._expire_dropped(project, cutoffs)
        figures = self._stores.runs.figures_before(project, cutoffs.metrics)
        planner.tally.metrics = len(figures)
        for batch in in_batches(figures, ROWS_A_STATEMENT):
            for table in "verdicts", "runs":
                Alterations(self._stores.engine).delete_derived(project, table, batch)
        expire_alerts(self._stores.records, project, cutoffs)
        means.remover.delete_unused_blobs(project)
        means.remover.forget_cached()
        self._stores.records.empty_log()
        self._note_swept(project, setting, sweep_id, planner.tally)

    def _apply(self, project: Scope, sweep_id: str, plan: Plan) -> None:
        """The runs go first, since after a crash only spans that are still there lead to them."""
        means, stores = self._means, self._stores
        self._expire_runs(project, plan)
        evaluations = Evaluations(stores, project)
        evaluations.note_whose(plan.runs.get(Expiry.ALL, ()))
        means.remover.forget_traces(project, plan.runs.get(Expiry.ALL, ()))
        evaluations.forget_content(set().union(*plan.runs.values()))
        evidence = StoredRows(stores.engine).at(project, plan.evidence_to_strip)
        means.remover.rewrite(project, "expiry", sweep_id, stripped(evidence, stores.blobs, project))
        means.remover.change(project, "expiry", sweep_id, plan.changes)
        self._expire_runs(project, plan)  # one may have been derived again meanwhile

    def _expire_dropped(self, project: Scope, cutoffs: Cutoffs) -> None:
        """No span leads to a run that was sampled out, but it has kept its ids, scores and feedback."""
        means = self._means
        for expiry, cutoff in (Expiry.ALL, cutoffs.traces), (Expiry.CONTENT, cutoffs.content):
            for batch in in_batches(self._stores.dropped_runs.due(project, expiry, cutoff), ROWS_A_STATEMENT):
                if expiry == Expiry.ALL:
                    means.remover.forget_traces(project, batch)
                Evaluations(self._stores, project).forget_content(batch)
                means.run_index.expire(project, batch, expiry)

    def _expire_runs(self, project: Scope, plan: Plan) -> None:
        for expiry, trace_ids in plan.runs.items():
            self._means.run_index.expire(project, trace_ids, expiry)

    def _note_swept(self, project: Scope, setting: Setting, sweep_id: str, tally: Tally) -> None:
        now, ours = time.time_ns(), retention.c.project == project.project
        with self._means.holds.lock, self._stores.records.writing() as connection:
            connection.execute(retention.update().where(ours), {"swept_ns": now, "swept": asdict(tally)})
            is_unchanged = retention.c.due_ns == setting.due_ns
            connection.execute(
                retention.update().where(ours, is_unchanged), {"due_ns": now + _BETWEEN_SWEEPS_NS}
            )
            add_entry(
                connection, project, "expiry", "sweep", sweep_id, asdict(setting.periods) | asdict(tally)
            )
        self._due_ns.forget(project)
