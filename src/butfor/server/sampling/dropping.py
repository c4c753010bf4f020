"""Carries out decisions to drop: note the intent, mark the runs, look once more, and delete their rows.

Until the rows are deleted a mark can be taken back. So after a crash whatever is still whole comes back and
is decided again, and what is left of the others is deleted by the next sweep, as any copy of a dropped run.
"""

from bisect import bisect
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from butfor.server.analysis.effects import ToolEffects
from butfor.server.model.sampling import Ground
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.privacy.holds import Holds
from butfor.server.privacy.remover import Remover
from butfor.server.sampling import grounds, kept
from butfor.server.sampling.deciding import Decision
from butfor.server.sampling.leftovers import Leftovers
from butfor.server.sampling.policies import change_progress
from butfor.server.sampling.references import References
from butfor.server.store.journal import add_entry
from butfor.server.store.observations import call_tag
from butfor.server.store.rows import LINK_TAG, id_token
from butfor.server.store.sampled_out import SampledOut
from butfor.server.store.sampling_facts import Bulk, SamplingFacts
from butfor.server.store.spans import Footprint
from butfor.server.store.tables.privacy import erasures
from butfor.server.store.tables.sampling import sampling_drops, sampling_policies
from butfor.server.store.underway import ChangesUnderway

_PATIENCE_SECONDS = 20


class PutOffError(Exception):
    """Nothing was deleted, and the runs are to be decided again. The message names what they wait for."""


@dataclass(slots=True)
class Batch:
    version: int  # of the policy
    began_ns: int  # before the policy was read
    effects: ToolEffects
    seen_through_ns: int  # every decision knew of the rows that had arrived by then
    tasks: list[Decision] = field(default_factory=list)
    copies: dict[str, Bulk] = field(default_factory=dict)

    @property
    def bulks(self) -> dict[str, Bulk]:
        return self.copies | {key: bulk for task in self.tasks for key, bulk in task.bulks.items()}

    @property
    def rows(self) -> list[int]:
        return [arrival for bulk in self.bulks.values() for arrival in bulk.arrivals]

    def require_current(self, connection: Connection, project: Scope) -> None:
        """In each transaction that notes a decision, which an erasure could leave behind."""
        policy = select(sampling_policies.c.version).filter_by(project=project.project)
        if connection.scalar(policy) != self.version:
            raise PutOffError("a new policy")
        overlaps = erasures.c.step.not_in(("purging", "done")) | (erasures.c.requested_ns >= self.began_ns)
        if connection.scalar(
            select(erasures.c.id).where(erasures.c.project == project.project, overlaps).limit(1)
        ):
            raise PutOffError("an erasure")


def _footprint(task: Decision) -> Footprint:
    """What a row would carry that joins the task."""
    ids = {id_token(span.task_id) for span in task.spans if span.task_id}
    ids.update(tag for key in task.bulks for tag in (LINK_TAG + key, call_tag(key)))
    return Footprint({*task.bulks, *(link.trace_id for span in task.spans for link in span.links)}, ids)


def _trace_ids(tasks: Iterable[Decision]) -> list[str]:
    return [key for task in tasks for key in task.bulks]


class Dropper:
    def __init__(self, parts: Parts, holds: Holds, remover: Remover, changes: ChangesUnderway) -> None:
        self._parts, self._stores, self._runs = parts, parts.stores, parts.run_index
        self._holds, self._remover, self._changes = holds, remover, changes
        self._records = parts.stores.records
        self._facts = SamplingFacts(parts.stores.engine)
        self._references = References(self._stores)
        self.leftovers = Leftovers(parts.stores.cursors, holds, remover)

    def drop(self, project: Scope, batch: Batch) -> None:
        """Leaves in the batch what was dropped. Raises PutOffError."""
        if not (batch.tasks or batch.copies):
            return
        self._wait_for_changes()  # while it costs nothing to give up
        self._save(project, batch, self._reasons_to_save(project, batch))
        self._note_intent(project, batch)
        try:
            self._mark(project, batch)
            self._delete(project, batch)
        except PutOffError:
            self.recover(project)
            raise
        if any(bulk.has_files for bulk in batch.bulks.values()):
            self.leftovers.note(project)
        self._count_what_is_left(project, _trace_ids(batch.tasks), batch.seen_through_ns)
        sizes = [bulk.bytes for task in batch.tasks for bulk in task.bulks.values()]
        self._finish(project, _trace_ids(batch.tasks), sum(sizes))

    def recover(self, project: Scope) -> None:
        """After a drop that was cut short, wherever that was."""
        with self._holds.alone_with_the_rows():
            self._parts.traces.withdrawals.end(project)
        rows = self._records.rows(project, sampling_drops)
        bulks = self._facts.bulks(project, [row.trace for row in rows])
        arrivals = {key: bulk.arrivals for key, bulk in bulks.items()}
        begun = {
            row.task for row in rows if bisect(arrivals.get(row.trace, []), row.through_ns) < row.row_count
        }
        gone = [row for row in rows if row.task in begun]
        self._runs.bring_back(project, [row.trace for row in rows if row.task not in begun])
        grown = [row.trace for row in rows if max(arrivals.get(row.trace, [0])) > row.through_ns]
        self._parts.verdict_index.explain_again(project, grown)
        self._remover.forget_cached()
        self.leftovers.note(project)
        self._count_what_is_left(project, [row.trace for row in gone], 0)
        self._finish(project, [row.trace for row in gone], sum(row.bytes for row in gone))

    def _wait_for_changes(self) -> None:
        if not self._changes.have_ended(_PATIENCE_SECONDS):
            raise PutOffError("a long request")

    def _note_intent(self, project: Scope, batch: Batch) -> None:
        rows = [
            {"project": project.project, "trace": key, "task": task.runs[0].trace_id, "bytes": bulk.bytes}
            | {"through_ns": bulk.arrivals[-1], "row_count": len(bulk.arrivals)}
            for task in batch.tasks
            for key, bulk in task.bulks.items()
        ]
        SampledOut(self._stores).note_thinned(project, (run for task in batch.tasks for run in task.runs))
        with self._records.writing() as connection:
            batch.require_current(connection, project)
            change_progress(connection, project, None, is_dropping=True)
            if rows:
                connection.execute(sampling_drops.insert(), rows)
            spans = (span for task in batch.tasks for span in task.spans)
            SampledOut(self._stores).note_reads(connection, project, spans)

    def _mark(self, project: Scope, batch: Batch) -> None:
        judged = {key: bulk.arrivals[-1] for task in batch.tasks for key, bulk in task.bulks.items()}
        marked = self._runs.sample_out(project, judged)
        self._remover.forget_cached()
        refused = {key: [Ground("late_arrival")] for key in judged if key not in marked}
        self._bring_back(project, self._save(project, batch, refused))

    def _delete(self, project: Scope, batch: Batch) -> None:
        marked, withdrawals = set(batch.bulks), self._parts.traces.withdrawals
        withdrawals.begin(project, marked)
        try:
            self._wait_for_changes()
            with self._holds.alone_with_the_rows():
                self._remover.thin(
                    project, batch.version, batch.rows, lambda: self._last_look(project, batch)
                )
        finally:
            withdrawals.end(project)
            # What arrived for the saved ones may have been passed over while they were withdrawn.
            self._parts.verdict_index.explain_again(project, marked.difference(batch.bulks))

    def _last_look(self, project: Scope, batch: Batch) -> list[int]:
        """Nothing more is waited for after this. What arrives later finds the runs gone."""
        with self._records.reading() as connection:
            batch.require_current(connection, project)
        self._bring_back(project, self._save(project, batch, self._reasons_to_save(project, batch)))
        return batch.rows

    def _bring_back(self, project: Scope, trace_ids: list[str]) -> None:
        if trace_ids:
            self._runs.bring_back(project, trace_ids)

    def _reasons_to_save(self, project: Scope, batch: Batch) -> dict[str, list[Ground]]:
        """By trace. The likeliest to change are asked last."""
        trace_ids, held = _trace_ids(batch.tasks), self._holds.held(project).traces
        if batch.copies:
            self._spare_copies(project, batch, held)
        if not trace_ids:
            return {}
        if self._stores.preferences.tool_effects(project) != batch.effects.declared:
            raise PutOffError("explanations")
        outcomes = self._facts.outcomes(project, trace_ids)
        found = {key: list(grounds.of_outcome(outcomes.get(key))) for key in trace_ids}
        for key in held.keys() & found.keys():
            found[key].append(Ground("held"))
        self._stores.writer.drain()
        for key in self._touched(project, batch):
            found[key].append(Ground("late_arrival"))
        awaited = self._references.awaited(project, trace_ids)
        for key, given in self._references.grounds(project, trace_ids).items():
            found[key] += given
        runs = [run for task in batch.tasks for run in task.runs]
        for key, given in self._references.in_disliked_sessions(project, runs).items():
            found[key] += given
        if awaited and self._references.awaited(project, [key for key in found if not found[key]]):
            raise PutOffError(awaited)
        return found

    def _spare_copies(self, project: Scope, batch: Batch, held: Collection[str]) -> None:
        """What was sent again stays if it is now held, reviewed or rated, or a log record shows a fault."""
        self._stores.writer.drain()
        grown = self._stores.spans.received_since(project, batch.copies, batch.seen_through_ns)
        batch.copies = {key: bulk for key, bulk in batch.copies.items() if key not in grown}
        reasons = self._references.grounds(project, batch.copies)
        reasons |= {key: [*reasons.get(key, ()), Ground("held")] for key in batch.copies if key in held}
        for key, bulk in batch.copies.items():
            if logged := list(grounds.of_bulk(bulk)):
                reasons[key] = [*reasons.get(key, ()), *logged]
        if reasons:
            batch.copies = {key: bulk for key, bulk in batch.copies.items() if key not in reasons}
            self._runs.bring_back(project, reasons.keys())
            with self._records.writing() as connection:
                batch.require_current(connection, project)
                spared = [kept.Keeping([key], grounds.in_order(found)) for key, found in reasons.items()]
                kept.keep(connection, project, batch.version, spared)

    def _touched(self, project: Scope, batch: Batch) -> list[str]:
        if self._stores.writer.committed_through(project) <= batch.seen_through_ns:
            return []
        prints = list(map(_footprint, batch.tasks))
        everything = Footprint(
            {key for one in prints for key in one.trace_ids}, {key for one in prints for key in one.ids}
        )
        marks = self._stores.spans.last_touched(project, everything, batch.seen_through_ns).keys()
        tasks = zip(batch.tasks, prints, strict=True)
        return _trace_ids(task for task, one in tasks if not marks.isdisjoint(one.trace_ids | one.ids))

    def _save(self, project: Scope, batch: Batch, reasons: dict[str, list[Ground]]) -> list[str]:
        """Takes the tasks that have a reason out of the batch, and gives their traces."""
        for task in batch.tasks:
            task.grounds = grounds.in_order(one for key in task.bulks for one in reasons.get(key, ()))
        if saved := [task for task in batch.tasks if task.grounds]:
            batch.tasks = [task for task in batch.tasks if not task.grounds]
            with self._records.writing() as connection:
                batch.require_current(connection, project)
                kept.keep(connection, project, batch.version, [task.keeping() for task in saved])
        return _trace_ids(saved)

    def _count_what_is_left(self, project: Scope, trace_ids: list[str], since_ns: int) -> None:
        """A span that arrived during the deletion may have been listed with those that are now gone."""
        if left := self._stores.spans.received_since(project, trace_ids, since_ns):
            self._runs.replace(project, left)

    def _finish(self, project: Scope, trace_ids: Collection[str], size: int) -> None:
        self._parts.capture.kept.forget_traces(project, trace_ids)
        with self._records.writing() as connection:
            connection.execute(sampling_drops.delete().filter_by(project=project.project))
            kept.forget(connection, project, trace_ids)
            total = sampling_policies.c.dropped_bytes + size
            change_progress(connection, project, None, is_dropping=False, dropped_bytes=total)
            if trace_ids:
                add_entry(
                    connection, project, "sampling", "drop", "runs", {"runs": len(trace_ids), "bytes": size}
                )
