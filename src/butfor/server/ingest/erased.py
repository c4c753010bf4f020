"""Keeps a late retry from bringing an erased person back. Their new runs are taken."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

from butfor.contract import attributes as names
from butfor.contract.shapes.values import text
from butfor.server import dialects
from butfor.server.capture.service import Capture
from butfor.server.model.raw import RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.task import Observation
from butfor.server.store import tombstones as stones
from butfor.server.store.by_project import ByProject
from butfor.server.store.stores import Stores
from butfor.server.store.subjects import folded
from butfor.server.store.tables.privacy import erasures
from butfor.server.store.tombstones import TieKind, Tombstone, Tombstones

_Spell = Callable[[str], list[str]]


@dataclass(slots=True)
class _Doubtful:
    """A span of a trace that may be an erased person's, with the marks that would show it."""

    span: Span
    person: list[str]
    anywhere: list[str]
    ties: list[str]


def _handed_down(spans: list[Span], stated: dict[str, str]) -> dict[str, str]:
    """By span id, what the span states, or else the nearest above it in the request that states something."""
    children = defaultdict(list)
    for span in spans:
        children[span.parent_id].append(span.span_id)
    found, waiting = dict(stated), list(stated)
    for span_id in waiting:
        for child in children.pop(span_id, ()):
            if child not in found:
                found[child] = found[span_id]
                waiting.append(child)
    return found


class Erased:
    def __init__(self, stores: Stores, capture: Capture) -> None:
        self._subjects = stores.subjects
        self._tombstones = Tombstones(stores.records, stores.subjects)
        self._capture = capture
        self._stored_ns = ByProject(stores.peers, erasures, self._tombstones.latest_erasure_ns)
        self._noted_ns: dict[str, int] = {}  # by project
        self.has_late_traces: set[str] = set()  # projects

    def note(self, scope: Scope, erased_ns: int) -> None:
        """Before the person's tombstone is stored, so that it holds here from that moment."""
        self._noted_ns[scope.project] = max(self._latest(scope), erased_ns)

    def _latest(self, scope: Scope) -> int:
        return max(self._stored_ns.of(scope), self._noted_ns.get(scope.project, 0))

    def _speller(self, scope: Scope) -> _Spell:
        """Records are sifted as they were sent, and erased as they were stored."""
        return cache(partial(self._capture.stored_spellings, scope))

    def _person_marks(
        self, scope: Scope, spell: _Spell, user_id: str, tenant: str
    ) -> tuple[list[str], list[str]]:
        """Within the tenant, and anywhere."""
        mark = partial(self._subjects.mark, scope)
        spellings = {*spell(user_id), folded(user_id)} if user_id else ()
        subjects, tenants = list(map(mark, spellings)), {"", mark(tenant)}
        within = [stones.person_mark(subject, where) for subject in subjects for where in tenants]
        return within, list(map(stones.anywhere_mark, subjects))

    def _tie_marks(self, scope: Scope, spell: _Spell, kind: TieKind, tenant: str, tie_id: str) -> list[str]:
        spellings = spell(tie_id) if tie_id else ()
        return [
            mark for one in spellings for mark in self._tombstones.marks_meeting(scope, kind, tenant, one)
        ]

    def _of_traces(self, scope: Scope, trace_ids: Iterable[str]) -> dict[str, Tombstone]:
        marks = [mark(one) for one in set(trace_ids) for mark in (stones.trace_mark, stones.partial_mark)]
        return self._tombstones.among(scope, marks)

    def sift_spans(self, scope: Scope, spans: Sequence[RawSpan]) -> Sequence[RawSpan]:
        if not (latest_ns := self._latest(scope)):
            return spans
        spell = self._speller(scope)
        found = self._of_traces(scope, (raw.trace_id for raw in spans))
        in_part = [raw for raw in spans if stones.partial_mark(raw.trace_id) in found]
        if in_part:
            marks = [
                mark(raw.trace_id, raw.span_id)
                for raw in in_part
                for mark in (stones.span_mark, stones.copy_mark)
            ]
            found |= self._tombstones.among(scope, marks)
        doubted = {
            raw.trace_id
            for raw in spans
            if raw.start_ns <= latest_ns or stones.trace_mark(raw.trace_id) in found
        }
        traces: dict[str, list[Span]] = defaultdict(list)
        for raw in spans:
            if raw.trace_id in doubted:
                traces[raw.trace_id].append(dialects.map_span(raw))
        doubtful = [self._doubtful(scope, spell, trace) for trace in traces.values()]
        found |= self._tombstones.among(
            scope, {m for one in chain(*doubtful) for m in one.person + one.anywhere + one.ties}
        )
        dropped = {place for trace in doubtful for place in self._erased_of(scope, trace, found)}
        dropped.update(
            (raw.trace_id, raw.span_id)
            for raw in in_part
            if any(mark(raw.trace_id, raw.span_id) in found for mark in (stones.span_mark, stones.copy_mark))
        )
        taken = [raw for raw in spans if (raw.trace_id, raw.span_id) not in dropped]
        self._let_actions_be_observed(scope, spell, taken)
        return taken

    def _doubtful(self, scope: Scope, spell: _Spell, spans: list[Span]) -> list[_Doubtful]:
        of_trace = scope.tenant or next((span.tenant for span in spans if span.tenant), "")
        person_marks = cache(partial(self._person_marks, scope, spell))
        tie_marks = cache(partial(self._tie_marks, scope, spell))
        doubtful = []
        for span in spans:
            tenant = scope.tenant or span.tenant or of_trace
            ties = [
                *tie_marks("task", tenant, span.task_id),
                *tie_marks("session", tenant, span.session_id),
                *tie_marks("action", tenant, span.details.get(names.ACTION_ID, "")),
            ]
            doubtful.append(_Doubtful(span, *person_marks(span.user_id, tenant), ties))
        return doubtful

    def _erased_of(
        self, scope: Scope, trace: list[_Doubtful], found: dict[str, Tombstone]
    ) -> list[tuple[str, str]]:
        """A span is the nearest user's above it. With none, it goes with its trace, task or action."""
        trace_id = trace[0].span.trace_id
        is_erased = stones.trace_mark(trace_id) in found
        stone_of = {
            one.span.span_id: stone
            for one in trace
            for mark in (one.anywhere if is_erased else one.person) or one.ties
            if (stone := found.get(mark)) and (is_erased or one.span.start_ns <= stone.erased_ns)
        }
        if not (is_erased or stone_of):
            return []
        spans = [one.span for one in trace]
        named = {span.span_id: span.user_id for span in spans if span.user_id}
        person = next((stone_of[span_id] for span_id in named if span_id in stone_of), None)
        users, gone = set(named.values()), {named[span_id] for span_id in named.keys() & stone_of}
        if users:
            owners = _handed_down(spans, named)
            dropped = [span for span in spans if users == gone or owners.get(span.span_id) in gone]
        else:
            tied = _handed_down(spans, dict.fromkeys(stone_of, ""))
            dropped = [span for span in spans if is_erased or span.span_id in tied]
        if person and not is_erased:
            is_whole = users == gone and stones.partial_mark(trace_id) not in found
            self._note_late(scope, dropped, person, is_whole)
        return [(trace_id, span.span_id) for span in dropped]

    def _note_late(self, scope: Scope, spans: list[Span], stone: Tombstone, is_whole: bool) -> None:
        trace_id = spans[0].trace_id
        marks = [stones.trace_mark(trace_id)] if is_whole else [stones.partial_mark(trace_id)]
        for span in spans:
            marks += [] if is_whole else [stones.span_mark(trace_id, span.span_id)]
            action_id = span.details.get(names.ACTION_ID)
            if action_id and span.details.get(names.ACTION_STAGE) != "authorize":
                marks += self._tombstones.tie_marks(scope, "action", scope.tenant or span.tenant, action_id)
        self._tombstones.add_late(scope, marks, stone, trace_id if is_whole else None)
        if is_whole:
            self.has_late_traces.add(scope.project)

    def _let_actions_be_observed(self, scope: Scope, spell: _Spell, taken: list[RawSpan]) -> None:
        """A new action may have the id of an erased one."""
        begun = {
            (scope.tenant or text(raw.attributes.get(names.TENANT)), text(raw.attributes[names.ACTION_ID]))
            for raw in taken
            if names.ACTION_ID in raw.attributes
            and raw.attributes.get(names.ACTION_STAGE) in (None, "propose")
            if names.CLAIM not in raw.attributes
        }
        marks = {
            mark
            for tenant, action_id in begun
            for one in spell(action_id)
            for mark in self._tombstones.tie_marks(scope, "action", tenant, one)
        }
        self._tombstones.lift(scope, self._tombstones.among(scope, marks))

    def sift_logs(self, scope: Scope, logs: Sequence[RawLog]) -> Sequence[RawLog]:
        if not self._latest(scope):
            return logs
        found = self._of_traces(scope, (log.trace_id for log in logs))
        person_marks = cache(partial(self._person_marks, scope, self._speller(scope)))

        def marks_of(log: RawLog) -> tuple[list[str], list[str]]:
            stated = log.origin.resource | log.event.attributes
            user_id = dialects.user_of_log(log)
            places = [stones.trace_mark(log.trace_id)]
            if stones.partial_mark(log.trace_id) in found:
                place = log.trace_id, log.span_id
                places += stones.span_mark(*place), stones.copy_mark(*place, log.event.time_ns)
            return places, person_marks(user_id, scope.tenant or text(stated.get(names.TENANT)))[0]

        marked = [(log, *marks_of(log)) for log in logs]
        found |= self._tombstones.among(
            scope, {mark for _, places, person in marked for mark in places + person}
        )
        return [
            log
            for log, places, person in marked
            if found.keys().isdisjoint(places)
            and not any(log.event.time_ns <= found[mark].erased_ns for mark in person if mark in found)
        ]

    def sift_observations(self, scope: Scope, observations: Sequence[Observation]) -> Sequence[Observation]:
        if not self._latest(scope):
            return observations
        spell = self._speller(scope)

        def marks_of(one: Observation) -> list[str]:
            marks = self._tie_marks(scope, spell, "action", scope.tenant or one.tenant, one.action_id)
            for call in one.calls:
                marks += stones.trace_mark(call.trace_id), stones.span_mark(call.trace_id, call.span_id)
            return marks

        marked = [(one, marks_of(one)) for one in observations]
        found = self._tombstones.among(scope, {mark for _, marks in marked for mark in marks})
        return [one for one, marks in marked if found.keys().isdisjoint(marks)]
