"""Which spans are one person's.

Those that name them, what lies below those, and what hangs on these by a task, a session, an action or a
link without being anybody else's.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from butfor.server.model.scope import Scope
from butfor.server.store.outlines import Outline, Outlines
from butfor.server.store.rows import LINK_TAG
from butfor.server.store.subjects import Subjects
from butfor.server.store.tombstones import TieKind

MAX_TRACES_A_TIE = 10_000  # an id that more share, such as the session "default", is nobody's

_TIE_KINDS: tuple[TieKind, ...] = ("task", "session", "action")


@dataclass(frozen=True, slots=True)
class Person:
    subjects: Collection[str]
    tenant_mark: str  # empty for all tenants
    until_ns: int  # a run that starts and arrives after this is a new one

    def is_past(self, row: Outline) -> bool:
        return min(row.received_ns, row.start_ns) <= self.until_ns


class Tie(NamedTuple):
    kind: TieKind
    tenant: str
    id: str


@dataclass(slots=True)
class Belongings:
    traces: set[str] = field(default_factory=set)  # with all that they have, but for `decisions`
    spans: set[tuple[str, str]] = field(default_factory=set)  # in traces that serve others too
    decisions: set[tuple[str, str]] = field(default_factory=set)  # theirs, on the actions of others
    ties: set[Tie] = field(default_factory=set)
    logs: set[int] = field(default_factory=set)  # that name them as their user, by time of arrival

    def add(self, other: "Belongings") -> None:
        self.traces |= other.traces
        self.spans |= other.spans
        self.decisions |= other.decisions
        self.ties |= other.ties
        self.logs |= other.logs

    @property
    def trace_ids(self) -> set[str]:
        return self.traces | {trace_id for trace_id, _ in self.spans | self.decisions}

    def has(self, row: Outline) -> bool:
        place = row.trace_id, row.span_id
        is_decision = row.record == "span" and place in self.decisions
        return (row.trace_id in self.traces or place in self.spans) and not is_decision


@dataclass(eq=False, slots=True)
class _Span:
    """With the user, tenant and task that it states or inherits."""

    row: Outline
    subject: str = ""
    tenant: str = ""
    task_id: str = ""
    children: list["_Span"] = field(default_factory=list)

    def stated(self, kind: TieKind) -> str:
        facts = self.row.facts
        return {"task": facts.task_id, "session": facts.session_id, "action": self.row.action_id}[kind]

    @property
    def linked(self) -> set[str]:
        return {link.trace_id for link in self.row.facts.links} - {self.row.trace_id}


def _only(values: Iterable[str]) -> str:
    distinct = set(values) - {""}
    return distinct.pop() if len(distinct) == 1 else ""


def _agree(one: str, other: str) -> bool:
    return not (one and other) or one == other


def _tree(rows: list[Outline]) -> list[_Span]:
    """Every copy of a span is one here, since a later one may name what the first does not."""
    spans = [_Span(row) for row in rows if row.record == "span"]
    copies = defaultdict(list)
    for span in spans:
        copies[span.row.span_id].append(span)
    waiting = []
    for span in spans:
        if parents := copies.get(span.row.facts.parent_id):
            parents[0].children.append(span)
        else:
            waiting.append(span)
    whole = (
        _only(span.row.subject for span in spans),
        _only(r.tenant for r in rows),
        _only(r.facts.task_id for r in rows),
    )
    for span in spans:
        span.subject = next(filter(None, (one.row.subject for one in copies[span.row.span_id][:2])), "")
        span.subject = span.row.subject or span.subject or whole[0]
        span.tenant, span.task_id = span.row.tenant or whole[1], span.row.facts.task_id or whole[2]
    while waiting:
        parent = waiting.pop()
        for child in parent.children:
            child.subject, child.tenant = child.subject or parent.subject, child.tenant or parent.tenant
            child.task_id = child.task_id or parent.task_id
        waiting += parent.children
    return spans


class Search:
    def __init__(self, outlines: Outlines, subjects: Subjects, scope: Scope, person: Person) -> None:
        self._outlines, self._subjects, self._scope, self._person = outlines, subjects, scope, person
        self._traces: dict[str, list[_Span]] = {}
        self._theirs: set[_Span] = set()
        self._fresh: list[_Span] = []  # whose ties have not been followed
        self._their_traces: set[str] = set()
        self._decisions: set[_Span] = set()
        self._followed: set[tuple[Tie, str]] = set()
        self._ties: set[Tie] = set()

    def run(self, known_traces: Collection[str] = ()) -> Belongings:
        """`known_traces` are theirs although no stored span says so."""
        person = self._person
        rows = list(filter(person.is_past, self._outlines.naming(self._scope, person.subjects)))
        named = {row.trace_id for row in rows if row.record == "span"}
        self._load(named | set(known_traces))
        self._take(span for trace_id in named for span in self._traces[trace_id] if self._is_named(span))
        for trace_id in known_traces:
            self._take(span for span in self._traces[trace_id] if not span.subject)
        while self._fresh:
            fresh, self._fresh = self._fresh, []
            self._follow_ids(fresh)
            self._follow_links(fresh)
        return self._found([row for row in rows if row.record == "log"])

    def _found(self, logs: list[Outline]) -> Belongings:
        self._load({row.trace_id for row in logs} - {""})
        found = Belongings(ties=self._ties)
        for log in logs:
            if self._is_tenant(log.tenant or _only(s.tenant for s in self._traces.get(log.trace_id, ()))):
                found.logs.add(log.received_ns)
        found.decisions = {(span.row.trace_id, span.row.span_id) for span in self._decisions}
        for trace_id in self._their_traces:
            spans = self._traces[trace_id]
            if self._theirs.issuperset(spans):
                found.traces.add(trace_id)
            else:
                found.spans.update((trace_id, span.row.span_id) for span in spans if span in self._theirs)
        return found

    def _load(self, trace_ids: Iterable[str]) -> None:
        wanted = set(trace_ids) - self._traces.keys()
        stored = self._outlines.of_traces(self._scope, wanted)
        self._traces |= {trace_id: _tree(stored.get(trace_id, [])) for trace_id in wanted}

    def _carrying(self, ids: Collection[str]) -> dict[str, list[str]]:
        found = self._outlines.traces_carrying(self._scope, ids, MAX_TRACES_A_TIE + 1)
        found = {key: trace_ids for key, trace_ids in found.items() if len(trace_ids) <= MAX_TRACES_A_TIE}
        self._load(trace_id for trace_ids in found.values() for trace_id in trace_ids)
        return found

    def _is_tenant(self, tenant: str) -> bool:
        wanted = self._person.tenant_mark
        return not wanted or self._subjects.mark(self._scope, tenant) == wanted

    def _is_named(self, span: _Span) -> bool:
        return span.subject in self._person.subjects and self._is_tenant(span.tenant)

    def _is_anothers(self, span: _Span) -> bool:
        return bool(span.subject) and span not in self._theirs and not self._is_named(span)

    def _is_free(self, span: _Span) -> bool:
        return not span.subject and span not in self._theirs and self._person.is_past(span.row)

    def _take(self, spans: Iterable[_Span]) -> None:
        for span in list(spans):
            if span not in self._theirs:
                self._theirs.add(span)
                self._fresh.append(span)
                self._their_traces.add(span.row.trace_id)

    def _follow_ids(self, fresh: list[_Span]) -> None:
        ties = {
            (Tie(kind, span.tenant, tie_id), span.task_id if kind == "action" else "")
            for span in fresh
            for kind in _TIE_KINDS
            if (tie_id := span.stated(kind))
        }
        self._follow(ties)

    def claim(self, ties: Collection[Tie]) -> set[Tie]:
        """Of the tasks and sessions of their dropped runs, those in which no span is another's."""
        self._follow({(tie, "") for tie in ties}, needs_members=False)
        return self._ties.intersection(ties)

    def _follow(self, ties: set[tuple[Tie, str]], needs_members: bool = True) -> None:
        """Each comes with the task within which it holds, if it is an action's."""
        ties -= self._followed
        self._followed |= ties
        carriers = self._carrying({tie.id for tie, _ in ties})
        for tie, task_id in sorted(ties, key=lambda one: _TIE_KINDS.index(one[0].kind)):
            spans = (span for trace_id in carriers.get(tie.id, ()) for span in self._traces[trace_id])
            members = [
                span
                for span in spans
                if span.stated(tie.kind) == tie.id
                and _agree(span.tenant, tie.tenant)
                and _agree(span.task_id, task_id)
            ]
            claim = self._claim_action if tie.kind == "action" else self._claim
            if (members or not needs_members) and claim(members):
                self._ties.add(tie)
                self._take_around([span for span in members if self._is_free(span)], tie)

    def _claim(self, members: list[_Span]) -> bool:
        return not any(map(self._is_anothers, members))

    def _claim_action(self, members: list[_Span]) -> bool:
        """An action is theirs who began it. Whoever decided on it does not take the decision with them."""
        others = [span for span in members if self._is_anothers(span)]
        own = [span for span in members if span in self._theirs]
        if others and all(span.row.stage == "authorize" for span in own):
            self._decisions.update(own)
            return False
        if all(span.row.stage not in ("", "propose") for span in others):  # or two actions share the id
            self._take(others)
        return True

    def _follow_links(self, fresh: list[_Span]) -> None:
        upstream = {trace_id for span in fresh for trace_id in span.linked} - self._their_traces
        ours = {span.row.trace_id for span in fresh}
        linking = self._carrying([LINK_TAG + trace_id for trace_id in ours | upstream])
        self._load(upstream)
        places = {(span.row.trace_id, span.row.span_id) for span in self._theirs}
        downstream = {other for trace_id in ours for other in linking.get(LINK_TAG + trace_id, ())}
        self._take_around(
            span
            for trace_id in downstream
            for span in self._traces[trace_id]
            if self._is_free(span) and span.linked and self._links_only_to(span, places)
        )
        for trace_id in upstream:
            sources = linking.get(LINK_TAG + trace_id)
            spans = self._traces[trace_id]
            if sources and self._their_traces.issuperset(sources) and self._serves_one(spans, None):
                self._take(filter(self._is_free, spans))

    def _links_only_to(self, span: _Span, places: set[tuple[str, str]]) -> bool:
        def is_theirs(trace_id: str, span_id: str) -> bool:
            is_whole = trace_id in self._their_traces and self._theirs.issuperset(self._traces[trace_id])
            return (trace_id, span_id) in places or is_whole

        links = (link for link in span.row.facts.links if link.trace_id != span.row.trace_id)
        return all(is_theirs(link.trace_id, link.span_id) for link in links)

    def _take_around(self, anchors: Iterable[_Span], tie: Tie | None = None) -> None:
        """The whole trace of each, unless that serves others too, as a batch worker's does."""
        by_trace = defaultdict(list)
        for anchor in anchors:
            by_trace[anchor.row.trace_id].append(anchor)
        for trace_id, found in by_trace.items():
            spans = self._traces[trace_id]
            if self._serves_one(spans, tie, by_trace.keys()):
                self._take(spans)
            else:
                self._take(span for anchor in found for span in self._below(anchor))

    def _serves_one(self, spans: list[_Span], tie: Tie | None, alongside: Collection[str] = ()) -> bool:
        if any(span.subject for span in spans) or len({span.tenant for span in spans} - {""}) > 1:
            return False
        if any(
            linked not in self._their_traces and linked not in alongside for s in spans for linked in s.linked
        ):
            return False
        kinds: list[TieKind] = ["task", tie.kind] if tie else ["task"]
        stated = {(kind, tie_id) for span in spans for kind in kinds if (tie_id := span.stated(kind))}
        return len(stated) == len({kind for kind, _ in stated}) or stated <= {
            (t.kind, t.id) for t in self._ties
        }

    def _below(self, anchor: _Span) -> Iterator[_Span]:
        waiting, seen = [anchor], {anchor}
        while waiting:
            yield (span := waiting.pop())
            for child in span.children:
                is_apart = child.task_id != anchor.task_id or not child.linked <= self._their_traces
                if not (child in seen or is_apart or child.subject):
                    seen.add(child)
                    waiting.append(child)
