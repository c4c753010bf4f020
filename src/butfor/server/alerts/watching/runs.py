"""Incidents, duplicated writes and unverified writes. Runs count by their arrival, however old they are."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from cachetools import LRUCache
from sqlalchemy import select

from butfor.server.alerts.conditions import (
    DAY_SECONDS,
    DuplicatedWriteCondition,
    IncidentCondition,
    UnverifiedWriteCondition,
)
from butfor.server.alerts.lifecycle import Sighting
from butfor.server.alerts.links import runs_page
from butfor.server.alerts.rows import Facts, Labels
from butfor.server.alerts.watching.look import Episode, Look, Seen
from butfor.server.alerts.wording import at, lasting
from butfor.server.analysis.wording import counted, listed, quoted, shortened
from butfor.server.investigation.run_lists import Selection
from butfor.server.model import filter as filters
from butfor.server.model.incident import SEVERITIES
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.parts import Parts
from butfor.server.store import tables
from butfor.server.store.alert_queries import (
    MAX_DUPLICATES,
    AlertQueries,
    DuplicatedTask,
    IncidentRuns,
    UnverifiedWrites,
)
from butfor.server.store.batches import in_batches
from butfor.server.store.tables.alerts import alert_runs, alerts

UNVERIFIED_FOR_SECONDS = 7 * DAY_SECONDS  # after that a reconciler no longer looks

_TASKS_AT_ONCE = 200


def _labels(incident_id: str, workflow: str, tools: Collection[str] = ()) -> Labels:
    labels = {"workflow": workflow, "incident": incident_id, "tool": min(tools) if len(tools) == 1 else ""}
    return {name: value for name, value in labels.items() if value}


def _pages(incident_id: str, workflow: str, of_writes: str) -> dict[str, str]:
    whose = f"cause.incident = {incident_id}" if incident_id else f"workflow = {filters.quoted(workflow)}"
    return runs_page(f"{whose} and {of_writes}")


def _by(tools: Collection[str]) -> str:
    return f" by {listed([quoted(tool, 60) for tool in sorted(tools)])}" if tools else ""


def _because(headline: str) -> str:
    return f" Cause: {headline.rstrip('.')}." if headline else ""


def _incident_facts(found: IncidentRuns, has_regressed: bool) -> Facts:
    title = f"{'Regressed' if has_regressed else 'New'} incident: {shortened(found.headline.rstrip('.'))}"
    summary = (
        f"It broke {counted(found.count, 'task')} of {quoted(found.workflow, 60)}"
        f"{' after it was resolved' * has_regressed}, {'the latest ' * (found.count > 1)}"
        f"at {at(found.latest[0][0])}. Its severity is {found.severity}."
    )
    return Facts("incident", title, summary, _labels(found.incident_id, found.workflow), found.count)


def _duplicate_facts(tasks: Sequence[DuplicatedTask]) -> Facts:
    last, tools = max(tasks, key=lambda task: task.start_ns), {tool for one in tasks for tool in one.tools}
    summary = (
        f"A write{_by(tools)} took effect more than once in {counted(len(tasks), 'task')}, "
        f"{'the latest ' * (len(tasks) > 1)}at {at(last.start_ns)}.{_because(last.headline)}"
    )
    return Facts(
        "duplicated_write",
        f"Duplicated write in {quoted(last.workflow, 60)}",
        summary,
        _labels(last.incident_id, last.workflow, tools),
        len(tasks),
        pages=_pages(last.incident_id, last.workflow, "final_state = duplicated"),
    )


def _unverified_facts(found: UnverifiedWrites, after_seconds: int) -> Facts:
    summary = (
        f"After {lasting(after_seconds)}, nothing has confirmed {counted(found.count, 'write')}"
        f"{_by(found.tools)}.{_because(found.headline)}"
    )
    return Facts(
        "unverified_write",
        f"Unverified write in {quoted(found.workflow, 60)}",
        summary,
        _labels(found.incident_id, found.workflow, found.tools),
        found.count,
        pages=_pages(found.incident_id, found.workflow, "write.state in (unverified, pending)"),
    )


def _by_cause(tasks: Sequence[DuplicatedTask]) -> dict[str, list[DuplicatedTask]]:
    grouped: dict[str, list[DuplicatedTask]] = defaultdict(list)
    for task in tasks:
        grouped[task.incident_id or f"{task.workflow}\n{min(task.tools, default='')}"].append(task)
    return grouped


def _cause(look: Look, incident_id: str, group: str) -> str:
    """The same under every rule."""
    return incident_id or look.mark(group)


def _started(latest: Sequence[tuple[int, str]]) -> dict[str, int]:
    return {trace_id: start_ns for start_ns, trace_id in latest}


def resolved_incidents(parts: Parts, project: Scope) -> dict[str, int]:
    rows = parts.stores.records.rows(project, tables.incidents, tables.incidents.c.resolved_ns.is_not(None))
    return {row.id: row.resolved_ns for row in rows}


class RunWatch:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._queries = AlertQueries(parts.stores.engine)
        self._last_evidence: LRUCache[tuple[str, str, int], int] = LRUCache(2 * MAX_DUPLICATES)

    def _filter(self, look: Look, text: str) -> filters.Filter:
        return self._parts.run_lists.filter(look.project, Selection(text))

    def _incidents(
        self, look: Look, condition: IncidentCondition, resolved_ns: Mapping[str, int], after_ns: int
    ) -> list[IncidentRuns]:
        severities = SEVERITIES[: SEVERITIES.index(condition.min_severity) + 1]
        chosen = self._filter(look, condition.filter)
        return self._queries.incidents(look.project, chosen, severities, resolved_ns, after_ns)

    def incidents(self, look: Look, condition: IncidentCondition) -> Seen[Sighting]:
        rule, resolved_ns = look.rule, resolved_incidents(self._parts, look.project)
        sightings = [
            Sighting(
                rule.id,
                found.incident_id,
                _incident_facts(found, found.incident_id in resolved_ns),
                opens=found.first_arrival_ns > rule.changed_ns,
                runs=_started(found.latest),
            )
            for found in self._incidents(look, condition, resolved_ns, rule.started_ns)
        ]
        return Seen(sightings)

    def past_incidents(self, look: Look, condition: IncidentCondition, since_ns: int) -> Seen[Episode]:
        resolved_ns = resolved_incidents(self._parts, look.project)
        new = [(found, False) for found in self._incidents(look, condition, {}, 0)]
        again = self._incidents(look, condition, resolved_ns, 0) if resolved_ns else []
        regressed = [(found, True) for found in again if found.incident_id in resolved_ns]
        every = (Episode(one.first_start_ns, None, _incident_facts(one, has)) for one, has in new + regressed)
        return Seen([episode for episode in every if episode.fired_ns >= since_ns])

    def duplicates(self, look: Look, condition: DuplicatedWriteCondition) -> Seen[Sighting]:
        rule = look.rule
        tasks = self._queries.duplicated(look.project, self._filter(look, condition.filter), rule.started_ns)
        dealt_with = self._dealt_with(look.project) if tasks else set()
        tasks = [task for task in tasks if task.trace_id not in dealt_with]
        known_ns = self._known_since(look.project, tasks, rule.changed_ns)
        sightings = [
            Sighting(
                rule.id,
                _cause(look, alike[0].incident_id, group),
                _duplicate_facts(alike),
                opens=any(known_ns[task.trace_id] > rule.changed_ns for task in alike),
                runs={task.trace_id: task.start_ns for task in alike},
            )
            for group, alike in _by_cause(
                [t for t in tasks if known_ns[t.trace_id] > rule.started_ns]
            ).items()
        ]
        return Seen(sightings)

    def _dealt_with(self, project: Scope) -> set[str]:
        unresolved = select(alerts.c.id).where(
            alerts.c.project == project.project, alerts.c.state == "firing"
        )
        counted_before = alert_runs.c.is_duplicated, alert_runs.c.alert_id.not_in(unresolved)
        return {row.trace_id for row in self._parts.stores.records.rows(project, alert_runs, *counted_before)}

    def _known_since(self, project: Scope, tasks: Sequence[DuplicatedTask], rule_ns: int) -> dict[str, int]:
        """A run from before the rule is news if a later span or observation shows the duplicate."""
        keys = {
            t.trace_id: (project.project, t.trace_id, t.explained_ns)
            for t in tasks
            if t.received_ns <= rule_ns
        }
        unread = [trace_id for trace_id, key in keys.items() if key not in self._last_evidence]
        for batch in in_batches(unread, _TASKS_AT_ONCE):
            whole = self._parts.tasks.of_traces(project, list(batch))
            traces = [trace.trace_id for task in whole.values() for trace in task.traces]
            runs = self._parts.stores.runs.get(project, traces)
            for trace_id, task in whole.items():
                if trace_id in keys:
                    times = [runs[own].received_ns for own in task.own_trace_ids if own in runs]
                    times += [observation.observed_ns for observation in task.observations]
                    self._last_evidence[keys[trace_id]] = max(times, default=0)
        later = {trace_id: self._last_evidence.get(key, 0) for trace_id, key in keys.items()}
        return {task.trace_id: max(task.received_ns, later.get(task.trace_id, 0)) for task in tasks}

    def past_duplicates(
        self, look: Look, condition: DuplicatedWriteCondition, since_ns: int
    ) -> Seen[Episode]:
        tasks = self._queries.duplicated(look.project, self._filter(look, condition.filter), since_ns)
        groups = _by_cause([task for task in tasks if task.start_ns >= since_ns]).values()
        return Seen(
            [Episode(min(t.start_ns for t in alike), None, _duplicate_facts(alike)) for alike in groups]
        )

    def _unverified(
        self,
        look: Look,
        condition: UnverifiedWriteCondition,
        due_since_ns: int,
        dealt_with_ns: Mapping[str, int],
    ) -> list[UnverifiedWrites]:
        return self._queries.unverified(
            look.project,
            self._filter(look, condition.filter),
            tool=condition.tool,
            wait_ns=condition.after_seconds * SECOND,
            arrived_after_ns=look.rule.started_ns,
            due_between_ns=(due_since_ns, look.now_ns),
            dealt_with_ns=dealt_with_ns,
        )

    def unverified(self, look: Look, condition: UnverifiedWriteCondition) -> Seen[Sighting]:
        since_ns = look.now_ns - UNVERIFIED_FOR_SECONDS * SECOND
        found = self._unverified(look, condition, since_ns, {})
        # The store holds a cause only as a hash, so the groups must be known before they can be narrowed.
        dealt_with_ns = {
            one.group: through_ns
            for one in found
            if (through_ns := look.dealt_with_ns.get(_cause(look, one.incident_id, one.group)))
        }
        sightings = [
            Sighting(
                look.rule.id,
                _cause(look, one.incident_id, one.group),
                _unverified_facts(one, condition.after_seconds),
                opens=one.last_due_ns > look.rule.changed_ns,
                through_ns=one.last_due_ns,
                runs=_started(one.latest),
            )
            for one in (
                self._unverified(look, condition, since_ns, dealt_with_ns) if dealt_with_ns else found
            )
        ]
        return Seen(sightings)

    def past_unverified(
        self, look: Look, condition: UnverifiedWriteCondition, since_ns: int
    ) -> Seen[Episode]:
        found = self._unverified(look, condition, since_ns, {})
        return Seen(
            [
                Episode(one.first_due_ns, None, _unverified_facts(one, condition.after_seconds))
                for one in found
            ],
            "A write that was verified late is not counted, since only its present state is known.",
        )
