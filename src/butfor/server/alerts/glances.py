"""A look by the rules about runs reads all of a project's history, and a glance only what is new.

So the longer the history, the further apart the looks, unless a glance finds a cause that the last did not.
"""

from collections.abc import Mapping, Sequence

from butfor.server.alerts.conditions import UnverifiedWriteCondition
from butfor.server.alerts.rows import RuleRow
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store.alert_queries import AlertQueries

RUNS_READ_A_SECOND = 10_000

_BETWEEN_GLANCES_SECONDS = 2
_BETWEEN_COUNTS_SECONDS = 60
_LONGEST_WAIT_SECONDS = 1800


class Glances:
    """Of one project. A restart forgets them, which costs one early look."""

    def __init__(self, queries: AlertQueries, project: Scope) -> None:
        self._queries, self._project = queries, project
        self._history = self._counted_ns = self._glanced_ns = self._explained_ns = self._failed_ns = 0
        self._stamp: object = None
        self._resolved_ns: Mapping[str, int] = {}
        self._known: set[tuple[str, str, int]] = set()
        self._has_news = False

    def wait_ns(self, rules: Sequence[RuleRow], now_ns: int) -> float:
        """Between two looks without news. No glance sees a write fall due."""
        if now_ns - self._counted_ns >= _BETWEEN_COUNTS_SECONDS * SECOND:
            self._history, self._counted_ns = self._queries.explained_runs(self._project), now_ns
        conditions = (rule.condition for rule in rules)
        bounds = [one.after_seconds / 10 for one in conditions if isinstance(one, UnverifiedWriteCondition)]
        return min(self._history / RUNS_READ_A_SECOND, _LONGEST_WAIT_SECONDS, *bounds) * SECOND

    def find_news(self, stamp: object, resolved_ns: Mapping[str, int], now_ns: int) -> bool:
        """A duplicate, or an incident that is new, graver, resolved or back. It holds until a look ends."""
        self._has_news |= resolved_ns != self._resolved_ns
        self._resolved_ns = resolved_ns
        if stamp != self._stamp and now_ns - self._glanced_ns >= _BETWEEN_GLANCES_SECONDS * SECOND:
            self._glance()
            self._stamp, self._glanced_ns = stamp, now_ns
        return self._has_news

    def note_look(self) -> None:
        self._has_news = False

    def _glance(self) -> None:
        explained = self._queries.explained_after(self._project, self._explained_ns)
        failed = self._queries.failed_after(self._project, self._failed_ns)
        self._explained_ns = max((one.last_written_ns for one in explained), default=self._explained_ns)
        self._failed_ns = max((one.last_written_ns for one in failed), default=self._failed_ns)
        for one in (*explained, *failed):
            resolved_ns = self._resolved_ns.get(one.incident_id, 0)
            cause = one.incident_id, one.severity, resolved_ns if one.last_start_ns > resolved_ns else 0
            self._has_news |= bool(one.has_duplicates or (one.incident_id and cause not in self._known))
            self._known.add(cause)
