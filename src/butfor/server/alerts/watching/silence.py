"""Workflows that have stopped sending runs."""

from itertools import pairwise

from butfor.server.alerts.conditions import SilenceCondition
from butfor.server.alerts.lifecycle import Sighting
from butfor.server.alerts.links import runs_page
from butfor.server.alerts.rows import Facts
from butfor.server.alerts.watching.look import Episode, Look, Seen
from butfor.server.alerts.wording import at, lasting
from butfor.server.analysis.wording import quoted
from butfor.server.investigation.run_lists import Selection
from butfor.server.model import filter as filters
from butfor.server.model.time import MINUTE, SECOND
from butfor.server.parts import Parts
from butfor.server.store.alert_queries import AlertQueries

Activity = list[tuple[str, int]]


def _facts(condition: SilenceCondition, workflow: str, active_ns: int) -> Facts:
    last = f"The last ended at {at(active_ns)}." if active_ns else "None has ever come."
    return Facts(
        "silence",
        f"Silence from {quoted(workflow, 60)}",
        f"No run has come for over {lasting(condition.after_seconds)}. {last}",
        {"workflow": workflow},
        pages=runs_page(f"workflow = {filters.quoted(workflow)}"),
    )


def silences(look: Look, condition: SilenceCondition, activity: Activity) -> list[Sighting]:
    rule, after_ns, found = look.rule, condition.after_seconds * SECOND, []
    for workflow, active_ns in activity or ([(condition.workflow, 0)] if condition.workflow else []):
        cause = look.cause(workflow)
        since_ns = max(active_ns, rule.started_ns) if condition.workflow else active_ns
        unwatched_ns = 0 if cause in look.firing else look.unwatched_ns(since_ns, look.now_ns)
        if look.now_ns - since_ns - unwatched_ns >= after_ns:
            is_news = bool(condition.workflow) or since_ns + after_ns > rule.changed_ns
            opens = is_news and since_ns > look.dealt_with_ns.get(cause, -1)
            facts = _facts(condition, workflow, active_ns)
            found.append(Sighting(rule.id, cause, facts, opens, through_ns=since_ns))
    return found


class SilenceWatch:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._queries = AlertQueries(parts.stores.engine)
        self._known: dict[str, tuple[object, Activity]] = {}  # by rule, with what it rests on

    def _filter(self, look: Look, condition: SilenceCondition) -> filters.Filter:
        chosen = self._parts.run_lists.filter(look.project, Selection(condition.filter))
        named = [filters.where("workflow", "=", condition.workflow)] if condition.workflow else []
        return filters.AllOf((chosen, *named))

    def now(self, look: Look, condition: SilenceCondition) -> Seen[Sighting]:
        basis = condition, self._parts.run_index.version(look.project)
        known, activity = self._known.get(look.rule.id, (None, []))
        if known != basis:
            activity = self._queries.last_active(look.project, self._filter(look, condition))
            self._known[look.rule.id] = basis, activity
        return Seen(silences(look, condition, activity))

    def past(self, look: Look, condition: SilenceCondition, since_ns: int) -> Seen[Episode]:
        after_ns = condition.after_seconds * SECOND
        minutes = self._queries.active_minutes(
            look.project, self._filter(look, condition), since_ns - after_ns
        )
        found = [
            Episode(last_ns + MINUTE + after_ns, next_ns, _facts(condition, workflow, last_ns))
            for workflow, times in minutes.items()
            for last_ns, next_ns in pairwise([*times, None])
            if last_ns and (next_ns or look.now_ns) - last_ns - MINUTE >= after_ns
        ]
        return Seen(found)
