"""Which spans make up a task: traces that share a task id or an action id, or that a link ties together.

Differing task ids or tenants never merge. A trace that serves several tasks, such as a batch worker's,
lends each of them its own spans only.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from butfor.contract.attributes import ACTION_ID
from butfor.server.investigation.traces import MAX_RELATED_SPANS
from butfor.server.model.raw import RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, SpanRef
from butfor.server.store.observations import call_tag
from butfor.server.store.rows import LINK_TAG, id_token
from butfor.server.store.spans import Footprint, SpanStore, StoredTrace

MAX_TASK_TRACES = 500
_MAX_LINKS_TO_A_TASK_ID = 20

Members = dict[str, list[Span]]  # by trace id
_Followed = dict[str, set[str]]  # the traces that each tie has been followed from


@dataclass(slots=True)
class _Identity:
    task_id: str
    tenant: str

    def admits(self, task_id: str, tenant: str) -> bool:
        task_agrees = not (task_id and self.task_id) or task_id == self.task_id
        return task_agrees and (not (tenant and self.tenant) or tenant == self.tenant)


def _ties(span: Span) -> list[str]:
    """The ids under which other traces' spans are tied to this one. Trace and span ids are hex."""
    ids = [f"task:{span.task_id}"] if span.task_id else []
    if action_id := span.details.get(ACTION_ID):
        ids.append(f"action:{action_id}")
    return ids


def _stated(spans: Iterable[Span]) -> tuple[set[str], set[str]]:
    return {span.task_id for span in spans} - {""}, {span.tenant for span in spans} - {""}


class Neighbourhood:
    """Traces and the ties between them, fetched in bulk and only once."""

    def __init__(self, store: SpanStore, scope: Scope) -> None:
        self._store = store
        self._scope = scope
        self.traces: dict[str, StoredTrace] = {}
        self.may_be_observed = False  # if not, nothing in the explored traces has an observation
        self.may_lack_ties = False  # a search found more spans than it could take
        self.cut: set[str] = set()  # traces whose task has more members than were taken
        self._asked: set[str] = set()
        self._explored: set[str] = set()
        self._searched: set[str] = set()
        self._tying: set[str] = set()  # those that have a task id, an action or a link
        self._everything = Footprint(set(), set())
        self._inheritance: dict[str, tuple[set[str], set[str]]] = {}
        self._spans_by_tie: dict[str, dict[tuple[str, str], Span]] = defaultdict(dict)

    def load(self, trace_ids: Collection[str]) -> None:
        if wanted := set(trace_ids) - self._asked:
            self._take(wanted, self._store.traces(self._scope, wanted))

    def begin_with(self, trace_ids: Collection[str]) -> dict[SpanRef, RawSpan]:
        """Load and explore the first traces. Gives their spans as they were sent."""
        traces, raws = self._store.traces_in_full(self._scope, trace_ids)
        self._take(trace_ids, traces)
        self.explore(trace_ids)
        return raws

    def _take(self, asked: Collection[str], found: dict[str, StoredTrace]) -> None:
        self._asked.update(asked)
        for trace_id, trace in found.items():
            self.traces[trace_id] = trace
            for span in trace.spans:
                if span.task_id or span.links or ACTION_ID in span.details:
                    self._tying.add(trace_id)
                    self._index(span)

    def _index(self, span: Span) -> None:
        for tie in (*_ties(span), *(f"link:{link.trace_id}" for link in span.links)):
            self._spans_by_tie[tie][span.trace_id, span.span_id] = span

    def explore(self, trace_ids: Collection[str]) -> None:
        """Learn which spans are tied to those of the traces."""
        self.load(trace_ids)
        if not (fresh := {key for key in trace_ids if key in self.traces} - self._explored):
            return
        self._explored |= fresh
        tying = fresh & self._tying
        ties = {tie for trace_id in tying for span in self.traces[trace_id].spans for tie in _ties(span)}
        ids = {tie.partition(":")[2] for tie in ties} | {LINK_TAG + trace_id for trace_id in fresh}
        ids.update(map(call_tag, fresh))
        tied = self._store.tied(self._scope, ids - self._searched, self.traces, MAX_RELATED_SPANS)
        self.may_be_observed |= tied.may_be_observed
        self.may_lack_ties |= tied.is_cut
        for span in tied.spans:
            self._index(span)
        self._searched |= ids

    def _tied_to(self, spans: Collection[Span], followed: _Followed | None = None) -> dict[str, set[str]]:
        """By trace id, the spans of other traces that are tied to these spans of one trace.

        An id that has been `followed` from two traces leads to nothing new, and is passed over.
        """
        trace_id = next(iter(spans)).trace_id
        if self._is_alone(trace_id):
            return {}
        is_whole = len(spans) == len(self.traces[trace_id].spans)
        span_ids = {span.span_id for span in spans}
        tied: dict[str, set[str]] = defaultdict(set)
        for tie in {tie for span in spans for tie in _ties(span)}:
            if followed is not None:
                if len(followers := followed.setdefault(tie, set())) > 1:
                    continue
                followers.add(trace_id)
            for other_trace_id, span_id in self._spans_by_tie[tie]:
                tied[other_trace_id].add(span_id)
        for other in self._spans_by_tie[f"link:{trace_id}"].values():
            if is_whole or any(
                link.trace_id == trace_id and link.span_id in span_ids for link in other.links
            ):
                tied[other.trace_id].add(other.span_id)
        for span in spans:
            for link in span.links:
                tied[link.trace_id].add(link.span_id)
        tied.pop(trace_id, None)
        return tied

    def _inherited(self, trace_id: str, depth: int) -> tuple[set[str], set[str]]:
        """The task ids and tenants that a trace states. With no task id, it has those of what it links to."""
        if trace_id not in self._inheritance:
            spans = self.traces[trace_id].spans
            task_ids, _ = self._inheritance[trace_id] = _stated(spans)
            if not task_ids and depth < _MAX_LINKS_TO_A_TASK_ID:
                linked = {link.trace_id for span in spans for link in span.links}
                self.load(linked)
                found = [self._inherited(other, depth + 1)[0] for other in linked & self.traces.keys()]
                task_ids.update(*found)
        return self._inheritance[trace_id]

    def _is_alone(self, trace_id: str) -> bool:
        """As far as it has been explored."""
        return trace_id not in self._tying and not self._spans_by_tie.get(f"link:{trace_id}")

    def _serves_several(self, trace_id: str) -> bool:
        spans = self.traces[trace_id].spans
        task_ids, tenants = _stated(spans)
        if len(task_ids) > 1 or len(tenants) > 1:
            return True
        if task_ids:
            return False
        neighbours = self._tied_to(spans)
        self.load(neighbours)
        around = [self._inherited(other, depth=0) for other in neighbours if other in self.traces]
        single_task_ids = {next(iter(ids)) for ids, _ in around if len(ids) == 1}
        single_tenants = {next(iter(names)) for _, names in around if len(names) == 1}
        return len(single_task_ids) > 1 or (not tenants and len(single_tenants) > 1)

    def footprint(self, members: Members) -> Footprint:
        """What a new row would have to carry to change the task."""
        wholes = [self.traces[trace_id].spans for trace_id in members]
        followed: _Followed = {}
        is_closed = all(self._tied_to(spans, followed).keys() <= members.keys() for spans in wholes)
        if not is_closed or sum(map(len, wholes)) > sum(map(len, members.values())):
            self._everything.trace_ids.update(self._asked)
            self._everything.ids.update(map(id_token, self._searched))
            return self._everything
        ties = {tie.partition(":")[2] for spans in wholes for span in spans for tie in _ties(span)}
        return Footprint(set(members), {*map(id_token, ties), *(LINK_TAG + trace_id for trace_id in members)})

    def served_by(self, trace_id: str) -> set[str]:
        """The traces that a stored trace is tied to, if it serves several tasks."""
        return set(self._tied_to(self.traces[trace_id].spans)) if self._serves_several(trace_id) else set()

    def _without_others_actions(self, span: Span) -> Span:
        """Alone, one stage of an action would look as if the others had never been."""
        stages = self._spans_by_tie.get(f"action:{span.details.get(ACTION_ID)}", ())
        is_partial = any(trace_id != span.trace_id for trace_id, _ in stages)
        return replace(span, kind="other", details={}) if is_partial else span

    def members_of_each(self, trace_ids: Iterable[str]) -> dict[str, Members]:
        """Those traces of a task that state the same task id and tenant share one search for it."""
        found: dict[str, Members] = {}
        wanted = dict.fromkeys(trace_id for trace_id in trace_ids if trace_id in self.traces)
        stated = {trace_id: _stated(self.traces[trace_id].spans) for trace_id in wanted}
        for trace_id in wanted:
            if trace_id not in found:
                members = found[trace_id] = self.members(trace_id)
                if stated[trace_id][0]:
                    found |= {
                        key: members
                        for key in members
                        if key not in found and stated.get(key) == stated[trace_id]
                    }
        cut = {id(found[key]) for key in self.cut & found.keys()}
        self.cut.update(key for key, members in found.items() if id(members) in cut)
        return found

    def members(self, trace_id: str) -> Members:
        """The task that a stored trace belongs to. A trace that serves several is a task of its own."""
        self.explore([trace_id])
        members = {trace_id: self.traces[trace_id].spans}
        if self._serves_several(trace_id):
            return {trace_id: [self._without_others_actions(span) for span in members[trace_id]]}
        task_ids, tenants = _stated(members[trace_id])
        identity = _Identity(min(task_ids, default=""), min(tenants, default=""))
        anchors: dict[str, set[str]] = defaultdict(set)
        waiting = deque([trace_id])
        followed: _Followed = {}
        while waiting and len(members) < MAX_TASK_TRACES:
            if not (tied := self._tied_to(members[waiting.popleft()], followed)):
                continue
            self.explore(sorted(tied)[:MAX_TASK_TRACES])
            for other in sorted(tied.keys() & self._explored):
                if other == trace_id or tied[other] <= anchors[other] or len(members) >= MAX_TASK_TRACES:
                    continue
                anchors[other] |= tied[other]
                share = self._share(other, anchors[other], identity)
                if len(share) > len(members.get(other, ())):
                    members[other] = share
                    waiting.append(other)
        if len(members) >= MAX_TASK_TRACES and self._has_more(members, identity):
            self.cut.add(trace_id)
        return {key: _rerooted(spans, self.traces[key]) for key, spans in members.items()}

    def _has_more(self, members: Members, identity: _Identity) -> bool:
        """Whether a trace is tied to the members that, as far as it is known, belongs to no other task."""
        followed: _Followed = {}
        tied = {key for spans in members.values() for key in self._tied_to(spans, followed)} - members.keys()
        foreign = {
            span.trace_id
            for spans in self._spans_by_tie.values()
            for span in spans.values()
            if not identity.admits(span.task_id, span.tenant)
        }
        return bool(tied - foreign - (self._asked - self.traces.keys()))

    def _share(self, trace_id: str, anchors: set[str], identity: _Identity) -> list[Span]:
        spans = self.traces[trace_id].spans
        if self._serves_several(trace_id):
            return _lent(spans, anchors, identity)
        task_id, tenant = (min(stated, default="") for stated in _stated(spans))
        if not identity.admits(task_id, tenant):
            return []
        identity.task_id, identity.tenant = identity.task_id or task_id, identity.tenant or tenant
        return spans


def _lent(spans: list[Span], anchors: set[str], identity: _Identity) -> list[Span]:
    """The anchors that belong to no other task, and what lies below them and is tied to nothing else."""
    known = {span.span_id for span in spans}
    children: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        children[span.parent_id if span.parent_id in known else ""].append(span)
    lent = []
    waiting = [(root, "", "", False) for root in children[""]]
    while waiting:
        span, task_id, tenant, is_below_anchor = waiting.pop()
        task_id, tenant = span.task_id or task_id, span.tenant or tenant
        is_ours = bool(task_id) and task_id == identity.task_id
        is_untied = is_below_anchor and not span.links
        is_lent = identity.admits(task_id, tenant) and (span.span_id in anchors or is_ours or is_untied)
        # A span that links to many traces stands for the whole batch, and so does what lies below it.
        is_batch = not is_ours and len({link.trace_id for link in span.links}) > 1
        if is_lent:
            lent.append(replace(span, links=[]) if is_batch else span)
        waiting += [(child, task_id, tenant, is_lent and not is_batch) for child in children[span.span_id]]
    return lent


def _rerooted(spans: list[Span], whole: StoredTrace) -> list[Span]:
    """A parent that stayed behind with other tasks is not missing."""
    if len(spans) == len(whole.spans):
        return spans
    left_behind = {span.span_id for span in whole.spans} - {span.span_id for span in spans}
    return [replace(span, parent_id="") if span.parent_id in left_behind else span for span in spans]
