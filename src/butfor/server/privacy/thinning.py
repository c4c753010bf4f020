"""What each row loses when it has expired.

Evidence keeps the action's story. A span that evidence hangs on stays as an outline without content, since
it says whose run that was, for which task and tenant.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import json

from butfor.contract import attributes as names
from butfor.server import dialects
from butfor.server.dialects.contract import EVIDENCE
from butfor.server.model.removal import Cutoffs, Expiry
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.privacy.belongings import MAX_TRACES_A_TIE
from butfor.server.privacy.holds import Held
from butfor.server.store.alterations import RowChanges
from butfor.server.store.blobs import BlobStore
from butfor.server.store.outlines import Outline, Outlines
from butfor.server.store.rows import LINK_TAG
from butfor.server.store.stored_rows import Rewrite, StoredRow

_MAX_HOPS = 8


@dataclass(slots=True)
class Tally:
    content: int = 0  # spans that lose their content and stay, and log records
    traces: int = 0  # spans that are no evidence, whether they go or stay as an outline
    evidence: int = 0  # spans and observations
    metrics: int = 0  # runs
    held: int = 0  # spans, log records and observations that a hold keeps as they are


@dataclass(slots=True)
class Plan:
    changes: RowChanges = field(default_factory=RowChanges)
    evidence_to_strip: list[int] = field(default_factory=list)
    runs: dict[Expiry, set[str]] = field(default_factory=dict)

    def empty(self, row: Outline, expiry: Expiry) -> None:
        self.changes.emptied.setdefault(expiry, []).append(row.received_ns)

    def let_pass(self, row: Outline, expiry: Expiry) -> None:
        self.changes.passed.setdefault(expiry, []).append(row.received_ns)


def _context(row: Outline) -> set[tuple[str, str]]:
    facts = row.facts
    stated = {
        "subject": row.subject,
        "tenant": row.tenant,
        "task": facts.task_id,
        "session": facts.session_id,
    }
    stated["workflow"] = facts.details.get(names.WORKFLOW, "")
    keys = {(f"key.{name}", value) for name, value in facts.keys.items()}
    return {(name, value) for name, value in stated.items() if value} | keys


def _outline_around(spans: list[Outline], staying: list[Outline]) -> set[str]:
    """The ids of the spans that give those that stay their place and their context."""
    parents = {row.span_id: row.facts.parent_id for row in reversed(spans)}
    needed = [row.span_id for row in staying]
    known: set[tuple[str, str]] = set()
    for row in sorted(spans, key=lambda row: (row.facts.parent_id in parents, row.start_ns)):
        if row.facts.parent_id not in parents or row.facts.links or not _context(row) <= known:
            needed.append(row.span_id)
            known |= _context(row)
    outline: set[str] = set()
    for span_id in needed:
        while span_id in parents and span_id not in outline:
            outline.add(span_id)
            span_id = parents[span_id]
    ordinary = [row.span_id for row in spans if not row.is_evidence]
    return outline if outline.intersection(ordinary) else outline.union(ordinary[:1])  # to bear the mark


class Planner:
    def __init__(self, outlines: Outlines, project: Scope, cutoffs: Cutoffs) -> None:
        self._outlines, self._project, self._cutoffs = outlines, project, cutoffs
        self._seen: set[str] = set()
        self.tally = Tally()
        self.gone: set[str] = set()  # traces of which nothing stays, older than the metrics may be

    def plan(self, due: list[tuple[int, str]], held: Held) -> Plan:
        """For the rows that are due, and all others of their traces."""
        trace_ids = {trace_id for _, trace_id in due if trace_id} - self._seen
        self._seen |= trace_ids
        traces = self._outlines.of_traces(self._project, trace_ids)
        loose = self._outlines.at(
            self._project, [received_ns for received_ns, trace_id in due if not trace_id]
        )
        observed = self._outlines.observations(self._project, (), trace_ids)
        rows = [*loose, *observed, *(row for rows in traces.values() for row in rows)]
        over = self._ended_actions(rows, held)
        calls = {call for row in observed if row.action_id not in over for call in row.facts.calls}

        plan = Plan()
        for row in loose:
            if held.by(row):
                self.tally.held += 1
            elif row.record == "log" or row.action_id in over:
                self._remove(plan, row)
        staying = {
            trace_id: [row for row in rows if row.record == "span" and self._stays(row, over, calls)]
            for trace_id, rows in traces.items()
        }
        tied = self._tied_to_evidence({key: traces[key] for key, rows in staying.items() if not rows})
        for trace_id, rows in traces.items():
            if trace_id in held.traces:
                self.tally.held += sum(row.received_ns < self._cutoffs.content for row in rows)
            else:
                self._thin(plan, rows, staying[trace_id], calls, trace_id in tied)
        return plan

    def _ended_actions(self, rows: Iterable[Outline], held: Held) -> set[str]:
        """An action's evidence expires all at once, or a missing decision would look like a fault."""
        old = {row.action_id for row in rows if row.received_ns < self._cutoffs.evidence} - {
            "",
            *held.actions,
        }
        last = self._outlines.last_arrivals(self._project, old)
        return {action_id for action_id in old if last[action_id] < self._cutoffs.evidence}

    def _stays(self, row: Outline, over: Collection[str], calls: Collection[SpanRef]) -> bool:
        if not row.is_evidence:
            return row.received_ns >= self._cutoffs.traces or SpanRef(row.trace_id, row.span_id) in calls
        return row.action_id not in over if row.action_id else row.received_ns >= self._cutoffs.evidence

    def _tied_to_evidence(self, traces: dict[str, list[Outline]]) -> set[str]:
        """A request in one trace may be all that names the user of an action in another."""
        ties: dict[str, set[str]] = {}  # the traces that lead to each id
        sessions: set[str] = set()
        for trace_id, rows in traces.items():
            names_a_user = any(row.subject for row in rows if row.record == "span")
            of_sessions = {row.facts.session_id for row in rows if names_a_user} - {""}
            sessions |= of_sessions
            for tie in {LINK_TAG + trace_id, *(row.facts.task_id for row in rows), *of_sessions} - {""}:
                ties.setdefault(tie, set()).add(trace_id)
        tied: set[str] = set()
        for _ in range(_MAX_HOPS):
            carriers = self._outlines.traces_carrying(self._project, ties, MAX_TRACES_A_TIE)
            others = {other for tie, found in carriers.items() for other in found if {other} != ties[tie]}
            has_user = self._outlines.with_evidence(self._project, others, self._cutoffs.evidence)
            further: dict[str, set[str]] = {}
            for tie, found in carriers.items():
                if any(one in has_user and not (tie in sessions and has_user[one]) for one in found):
                    tied |= ties[tie]
                elif tie.startswith(LINK_TAG):
                    for other in found:
                        further.setdefault(LINK_TAG + other, set()).update(ties[tie])
            ties = {tie: origins for tie, origins in further.items() if not origins <= tied}
            if not ties:
                break
        return tied

    def _remove(self, plan: Plan, row: Outline) -> None:
        plan.changes.removed.append(row.received_ns)
        self.tally.content += row.record == "log"
        self.tally.evidence += row.is_evidence
        self.tally.traces += row.record == "span" and not row.is_evidence and row.expired < Expiry.TRACE

    def _thin(
        self,
        plan: Plan,
        rows: list[Outline],
        staying: list[Outline],
        calls: Collection[SpanRef],
        is_tied: bool,
    ) -> None:
        cutoffs, spans, stays = self._cutoffs, [row for row in rows if row.record == "span"], set(staying)
        loses_spans = len(staying) < len(spans)
        outline = _outline_around(spans, staying) if loses_spans and (staying or is_tied) else set()
        expiry = Expiry.NOTHING
        for row in rows:
            if row.record == "log":
                if row.received_ns < cutoffs.content:
                    self._remove(plan, row)
            elif row in stays:
                if row.received_ns < cutoffs.content:
                    expiry = max(
                        expiry, self._take_content(plan, row, SpanRef(row.trace_id, row.span_id) in calls)
                    )
            elif row.is_evidence or row.span_id not in outline:
                self._remove(plan, row)
            elif row.expired < Expiry.TRACE:
                plan.empty(row, Expiry.TRACE)
                self.tally.traces += 1
        if loses_spans:
            is_left = staying or any(row.span_id in outline and not row.is_evidence for row in spans)
            expiry = Expiry.TRACE if is_left else Expiry.ALL
        if expiry:
            plan.runs.setdefault(expiry, set()).add(rows[0].trace_id)
        if expiry == Expiry.ALL and rows[-1].received_ns < cutoffs.metrics:
            self.gone.add(rows[0].trace_id)

    def _take_content(self, plan: Plan, row: Outline, is_observed_call: bool) -> Expiry:
        """A stock tool's call that a reconciler looked up stands for an action, and keeps its arguments."""
        if is_observed_call and not row.is_evidence:
            return Expiry.NOTHING
        if row.expired == Expiry.NOTHING:
            self.tally.content += not row.is_evidence
            if row.is_evidence:
                plan.evidence_to_strip.append(row.received_ns)
                plan.let_pass(row, Expiry.CONTENT)
            else:
                plan.empty(row, Expiry.CONTENT)
            return Expiry.CONTENT
        return Expiry.NOTHING


def _without_content(attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in attributes.items() if name in EVIDENCE or not dialects.is_content(name)
    }


def stripped(rows: Iterable[StoredRow], blobs: BlobStore, project: Scope) -> Iterator[Rewrite]:
    """Those of the spans of evidence that hold other content too, without it."""
    for stored in rows:
        row = replace(stored)
        metadata, measures, content = json.decode(row.attribute_names)
        told = (names.OUTPUT,) if names.CLAIM in metadata else ()
        kept = {
            name: value
            for name, value in zip(content, json.decode(row.content), strict=True)
            if name in EVIDENCE or name in told
        }
        message, *events = stored_events = json.decode(row.events)
        events = [message, *([name, time_ns, _without_content(values)] for name, time_ns, values in events)]
        if len(kept) == len(content) and events == stored_events:
            continue
        row.attribute_names = json.encode([metadata, measures, list(kept)]).decode()
        row.content, row.events = json.encode(list(kept.values())).decode(), json.encode(events).decode()
        row.derive_again(lambda blob_id: blobs.get(project, blob_id))
        yield row.rewrite_of(stored)
