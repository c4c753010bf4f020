"""One round of an erasure. Each step may be taken again, so after a crash the job goes on where it was."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import orjson

from butfor.server.capture.service import Capture
from butfor.server.dashboards.erasing import mask_saved_views
from butfor.server.forwarding.backends import mask_backends
from butfor.server.ingest.refusals import Refusals
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.model.removal import ERASED
from butfor.server.model.scope import Scope
from butfor.server.privacy.alerts import erase_from_alerts
from butfor.server.privacy.belongings import Belongings
from butfor.server.privacy.dropped import ErasureOfRuns, belongings_of, dropped_traces
from butfor.server.privacy.erasures import Amounts, Erasure, ErasureStore, Kept, Step, Work
from butfor.server.privacy.evaluations import Evaluations
from butfor.server.privacy.holds import Held, Holds
from butfor.server.privacy.masking import Mask
from butfor.server.privacy.mentions import Mentions
from butfor.server.privacy.remover import ROWS_A_STATEMENT, Remover
from butfor.server.prompts.erasing import mask_prompts
from butfor.server.store import tables
from butfor.server.store import tombstones as stones
from butfor.server.store.alterations import RowChanges
from butfor.server.store.batches import in_batches
from butfor.server.store.manifests import ManifestStore
from butfor.server.store.outlines import Outline, Outlines
from butfor.server.store.stored_rows import StoredRows
from butfor.server.store.stores import Stores
from butfor.server.store.tables.privacy import erasures, late_traces


@dataclass(frozen=True, slots=True)
class Means:
    stores: Stores
    capture: Capture
    refusals: Refusals
    run_index: RunIndex
    verdict_index: VerdictIndex
    holds: Holds
    remover: Remover


def present_ns(stores: Stores, project: Scope) -> int:
    """Nothing that has been acknowledged arrived later, whatever the clock of this machine says."""
    return max(stores.peers.now_ns(), stores.writer.committed_through(project))


def rows_of(outlines: Outlines, project: Scope, belongings: Belongings, through_ns: int) -> list[Outline]:
    """What is stored of them now."""
    traces = outlines.of_traces(project, belongings.trace_ids)
    rows = [row for found in traces.values() for row in found if belongings.has(row)]
    rows += outlines.at(project, belongings.logs.difference(row.received_ns for row in rows))
    tenants: dict[str, set[str]] = {}
    for tie in belongings.ties:
        if tie.kind == "action":
            tenants.setdefault(tie.id, set()).add(tie.tenant)

    def is_theirs(observation: Outline) -> bool:
        if calls := observation.facts.calls:
            return any(
                c.trace_id in belongings.traces or (c.trace_id, c.span_id) in belongings.spans for c in calls
            )
        in_tenant = not observation.tenant or not tenants[observation.action_id].isdisjoint(
            ("", observation.tenant)
        )
        return in_tenant and observation.received_ns <= through_ns

    return rows + list(filter(is_theirs, outlines.observations(project, tenants, belongings.trace_ids)))


def kept_by_holds(held: Held, rows: list[Outline]) -> list[Kept]:
    by_hold: dict[str, list[Outline]] = {}
    for row in rows:
        for hold_id in held.by(row):
            by_hold.setdefault(hold_id, []).append(row)
    return [Kept(hold_id, Amounts.of(kept)) for hold_id, kept in sorted(by_hold.items())]


class Round:
    def __init__(self, means: Means, project: Scope, erasure: Erasure) -> None:
        self._means, self._project, self._erasure = means, project, erasure
        self._stores, self._holds, self._remover = means.stores, means.holds, means.remover
        self._outlines = Outlines(self._stores.engine)
        self._tombstones = stones.Tombstones(self._stores.records, self._stores.subjects)
        self._work = erasure.work or Work()

    def until_purging(self) -> Iterator[None]:
        if self._erasure.step == "finding":
            self._find()
            yield
        if self._erasure.step == "removing":
            yield from self._remove()
        if self._erasure.step == "masking":
            yield from self._mask()
        if self._erasure.step == "tidying":
            self._tidy()
            yield

    def _save(self, step: Step, marks: list[str] | None = None) -> None:
        erasure, records = self._erasure, self._stores.records
        erasure.step = step
        with records.writing() as connection:
            ErasureStore(records).save(connection, self._project, erasure)
            stone = stones.Tombstone(erasure.id, erasure.requested_ns)
            self._tombstones.add(connection, self._project, marks or (), stone)

    def _rows(self) -> list[Outline]:
        rows = rows_of(self._outlines, self._project, self._work.belongings, self._work.through_ns)
        return rows + self._outlines.at(self._project, self._work.strays)

    def _find(self) -> None:
        stores, project, work = self._stores, self._project, self._work
        stores.writer.drain()
        its_own = late_traces.c.erasure == self._erasure.id
        late = [row.trace for row in stores.records.rows(project, late_traces, its_own)]
        found = belongings_of(stores, project, self._erasure.person, work.identifiers, late)
        work.belongings.add(found)
        self._erasure.work = work
        self._save("finding", self._marks(found))
        stores.writer.drain()  # of what was let in before the tombstones stood
        work.through_ns = work.through_ns or present_ns(stores, project)
        work.found = Amounts.of(self._rows(), dropped_traces(stores, project, work.belongings))
        self._save("removing")
        for batch in in_batches(late, 1000):
            stores.records.delete(project, late_traces, its_own, late_traces.c.trace.in_(batch))

    def _marks(self, found: Belongings) -> list[str]:
        marks = [stones.trace_mark(trace_id) for trace_id in found.traces]
        for trace_id, span_id in found.spans:
            marks += stones.partial_mark(trace_id), stones.span_mark(trace_id, span_id)
        for tie in found.ties:
            marks += self._tombstones.tie_marks(self._project, *tie)
        return marks

    def _remove(self) -> Iterator[None]:
        yield from self._remove_unless_held(self._rows())
        self._save("masking")

    def _remove_unless_held(self, rows: list[Outline]) -> Iterator[None]:
        for batch in in_batches(rows, ROWS_A_STATEMENT):
            with self._holds.alone_with_the_rows():
                held = self._holds.held(self._project)
                changes = RowChanges(removed=[row.received_ns for row in batch if not held.by(row)])
                self._remover.change(self._project, "erasure", self._erasure.id, changes)
            yield

    def _mask(self) -> Iterator[None]:
        project, work = self._project, self._work
        mentions = Mentions(self._stores, project, self._erasure.person, work.sought)
        yield from mentions.find()
        theirs = {row.received_ns for row in self._rows()}
        strays = [row for row in mentions.strays() if row.received_ns not in theirs]
        not_masked = theirs.union(row.received_ns for row in strays)
        traces = self._outlines.of_traces(project, {trace_id for trace_id, _ in work.belongings.decisions})
        decisions = [
            row
            for rows in traces.values()
            for row in rows
            if row.record == "span" and (row.trace_id, row.span_id) in work.belongings.decisions
        ]
        with self._holds.alone_with_the_rows():
            held = self._holds.held(project)
            others = [row for row in mentions.rows if row.received_ns not in not_masked]
            work.held_mentions = {row.received_ns for row in others + decisions if held.by(row)}
            others, decisions = ([row for row in rows if not held.by(row)] for rows in (others, decisions))
            self._note_masking(others + decisions, strays)
            for rows, mask in (decisions, Mask(work.identifiers)), (others, mentions.mask):
                masked = mentions.masked([row.received_ns for row in rows], mask)
                self._remover.rewrite(project, "erasure", self._erasure.id, masked)
        yield from self._remove_unless_held(self._outlines.at(project, work.strays))
        self._save("tidying")

    def _note_masking(self, rows: list[Outline], strays: list[Outline]) -> None:
        work = self._work
        marks: list[str] = []
        work.masked.update(row.received_ns for row in rows)
        work.touched.update(row.trace_id for row in rows if row.trace_id)
        observed = {row.action_id for row in rows if row.record == "observation"}
        work.touched.update(*self._outlines.traces_carrying(self._project, observed, 1000).values())
        work.found.add(Amounts.of(strays))
        work.strays.update(row.received_ns for row in strays)
        for row in rows + strays:
            if row.record != "observation":
                time_ns = row.start_ns if row.record == "log" else None
                marks += (
                    stones.partial_mark(row.trace_id),
                    stones.copy_mark(row.trace_id, row.span_id, time_ns),
                )
        self._save("masking", marks)

    def _tidy(self) -> None:
        means, project, work, outcome = self._means, self._project, self._work, self._erasure.outcome
        mask = Mask(work.sought)
        named = work.belongings.trace_ids
        for table in ("runs", "verdicts", "makeups") if work.sought else ():
            found = StoredRows(self._stores.engine).derived_matching(project, table, mask.pattern)
            named.update(trace_id for trace_id, text in found.items() if mask.is_in(text))
        affected = named | work.touched
        stored = self._outlines.of_traces(project, affected)
        remaining = stored.keys()
        # The cause of a thinned run could not be found again.
        thinned = {trace_id for trace_id in remaining - named if any(row.expired for row in stored[trace_id])}
        self._remover.forget_cached()
        held = self._holds.held(project)
        of_runs = ErasureOfRuns(work.belongings.trace_ids, remaining, held.traces, work.identifiers, mask)
        means.run_index.replace(project, affected, of_runs.revised)
        means.verdict_index.replace(project, affected - thinned, remaining)
        self._remover.forget_traces(project, affected - remaining)
        means.capture.forget_traces(project, work.belongings.traces - held.traces.keys())
        means.capture.forget_values(project, work.sought)
        means.refusals.forget(project)
        self._mask_records(mask)
        erase_from_alerts(self._stores.records, project, work.identifiers, affected - remaining, mask)
        self._erase_evaluations(mask, held)
        if mask:
            masked = partial(mask.value, numbers=False)
            mask_prompts(self._stores.records, project, masked)
            mask_saved_views(self._stores.records, project, mask.text)
            mask_backends(self._stores.records, project, mask.text)
            ManifestStore(self._stores.records).mask(project, masked)
        self._remover.delete_unused_blobs(project)

        left = self._rows()
        outcome.kept = kept_by_holds(held, left + self._outlines.at(project, work.held_mentions))
        outcome.removed.add(work.found)
        outcome.removed.add(Amounts.of(left), sign=-1)
        outcome.masked += len(work.masked)
        outcome.unreadable_parts = len(self._stores.engine.detached_parts())
        work.found, work.masked, work.touched = Amounts(), set(), set()
        if not (left or work.held_mentions):
            self._erasure.work = None
        # A hold that was released meanwhile leaves something that no hold keeps.
        self._save("finding" if self._erasure.work and not outcome.kept else "purging")

    def _erase_evaluations(self, mask: Mask, held: Held) -> None:
        erasure, belongings = self._erasure, self._work.belongings
        sessions = [tie.id for tie in belongings.ties if tie.kind == "session"]
        touched = belongings.traces.union(trace_id for trace_id, _ in belongings.spans)
        theirs = touched - held.traces.keys()
        self._stores.feedback.erase(
            self._project, erasure.subjects, erasure.tenant, sessions, erasure.requested_ns, touched - theirs
        )
        erasure.outcome.cases += Evaluations(self._stores, self._project).erase(
            erasure.person, theirs, mask, held.traces
        )

    def _mask_records(self, mask: Mask) -> None:
        """The texts in the record store that people or sources of truth wrote."""
        records, project = self._stores.records, self._project
        for drill in records.rows(project, tables.drills):
            texts = drill.symptom, drill.answer_key, drill.evidence_gaps, drill.answer
            if mask.is_in(orjson.dumps(texts)):
                records.delete(project, tables.drills, tables.drills.c.id == drill.id)
        self._erasure.reference = mask.text(self._erasure.reference)
        for table, column in (tables.reconcilers, "error"), (erasures, "reference"):
            for row in records.rows(project, table):
                if mask.is_in(text := getattr(row, column)):
                    this = (key == getattr(row, key.name) for key in table.primary_key)
                    with records.writing() as connection:
                        connection.execute(table.update().where(*this), {column: mask.text(text)})
        task_ids = [tie.id for tie in self._work.belongings.ties if tie.kind == "task"]
        for hold in self._holds.newest_first(project):
            before = hold.reason, hold.target
            hold.reason = mask.text(hold.reason)
            if hold.released_ns:
                hold.target = ERASED if hold.target in task_ids else mask.text(hold.target)
            if (hold.reason, hold.target) != before:
                self._holds.reword(project, hold)
