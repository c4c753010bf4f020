"""A person's runs that were sampled out. No span names them any more, so they are found by their rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from butfor.server.model.scope import Scope
from butfor.server.privacy.belongings import MAX_TRACES_A_TIE, Belongings, Person, Search, Tie
from butfor.server.privacy.masking import Mask
from butfor.server.store.dropped_runs import Owned
from butfor.server.store.outlines import Outlines
from butfor.server.store.runs import HAS_LOST_SPANS, RunRow
from butfor.server.store.stores import Stores

_WORDED = (
    *("name", "workflow", "service", "release", "environment", "task_id", "session_id", "user_id", "tenant"),
    *("models", "unpriced_models", "tools", "tool_effects", "keys", "artifacts", "releases", "senders"),
)


def _ties(run: Owned) -> Iterator[Tie]:
    if run.task_id:
        yield Tie("task", run.tenant, run.task_id)
    if run.session_id:
        yield Tie("session", run.tenant, run.session_id)


def belongings_of(
    stores: Stores,
    project: Scope,
    person: Person,
    user_ids: Collection[str],
    known_traces: Collection[str] = (),
) -> Belongings:
    """A session or a task may lead from stored spans to dropped runs, and from those to stored spans."""
    search = Search(Outlines(stores.engine), stores.subjects, project, person)
    if not stores.cursors.get(project, HAS_LOST_SPANS):
        return search.run(known_traces)
    fresh = {
        run
        for run in stores.dropped_runs.of_users(project, user_ids)
        if run.since_ns <= person.until_ns
        and person.tenant_mark in ("", stores.subjects.mark(project, run.tenant))
    }
    theirs, asked = set(fresh), set[Tie]()
    found = search.run([*known_traces, *(run.trace_id for run in fresh)])
    while ties := {t for t in found.ties if t.kind != "action"}.union(*map(_ties, fresh)) - asked:
        asked |= ties
        members = _members(stores, project, ties)
        ours = {
            tie
            for tie in ties
            if all(run in theirs or not run.user_id or run.user_id in user_ids for run in members[tie])
        }
        ours = search.claim({tie for tie in ours if len(members[tie]) <= MAX_TRACES_A_TIE})
        fresh = {
            run for tie in ours for run in members[tie] if not run.user_id and run.since_ns <= person.until_ns
        }
        fresh -= theirs
        theirs |= fresh
        found = search.run([run.trace_id for run in fresh])
    found.traces |= {run.trace_id for run in theirs} - found.trace_ids
    return found


def dropped_traces(stores: Stores, project: Scope, belongings: Belongings) -> list[str]:
    if not stores.cursors.get(project, HAS_LOST_SPANS):
        return []
    return [run.trace_id for run in stores.dropped_runs.among(project, belongings.traces, ())]


def _members(stores: Stores, project: Scope, ties: Collection[Tie]) -> dict[Tie, list[Owned]]:
    task_ids, session_ids = ([tie.id for tie in ties if tie.kind == kind] for kind in ("task", "session"))
    sharing = defaultdict(list)
    for run in stores.dropped_runs.sharing(project, task_ids, session_ids):
        for tie in _ties(run):
            sharing[tie.kind, tie.id].append(run)
    return {
        tie: [run for run in sharing[tie.kind, tie.id] if not tie.tenant or run.tenant in ("", tie.tenant)]
        for tie in ties
    }


@dataclass(frozen=True, slots=True)
class ErasureOfRuns:
    """What becomes of a run that has lost spans, and so cannot be derived again without the person."""

    theirs: Collection[str]  # traces
    remaining: Collection[str]  # traces that still have a span
    held: Collection[str]
    user_ids: Collection[str]
    mask: Mask

    def revised(self, run: RunRow) -> RunRow | None:
        if run.trace_id in self.held:
            return run
        if run.trace_id in self.theirs:
            if run.trace_id not in self.remaining:
                return None
            if run.user_id in self.user_ids:
                run = replace(run, name="", user_id="", session_id="", task_id="", keys={})
        if not self.mask:
            return run
        text = self.mask.text
        return replace(
            run,
            **{name: self.mask.value(getattr(run, name), numbers=False) for name in _WORDED},
            calls=[call._replace(name=text(call.name), prompt=text(call.prompt)) for call in run.calls],
            prompt_calls=[(text(call[0]), text(call[1]), *call[2:]) for call in run.prompt_calls],
        )
