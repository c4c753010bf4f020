"""Which reconcilers there are, and how they fare. Each declares itself whenever it asks for work."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from butfor.reconcilers.work import Declaration, Target
from butfor.server.capture.service import Capture
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.reconciliation.following import Follower
from butfor.server.reconciliation.schedule import MAX_AGE_NS
from butfor.server.store.checks import Backlog
from butfor.server.store.reconcilers import Place, StoredReconciler
from butfor.server.store.stores import Stores
from butfor.server.store.tables import reconcilers

_NOTE_EVERY_NS = 15 * SECOND
_SILENT_AFTER_NS = 60 * SECOND
_MAX_NAMES = 100
_IN_SERVER = "reconcilers"

_Known = dict[str, tuple[Declaration, int]]  # by key, with when each was last noted


@dataclass(slots=True)
class ReconcilerStatus:
    name: str
    target: Target
    kind: str  # of its source, such as sql, http or python
    source: str
    runs_in: Place
    state: Literal["ok", "idle", "failing", "silent"]  # `idle` has made no lookup yet
    backlog: int  # the actions that it is still watching
    due: int  # those of them that wait for a lookup now
    last_seen_at: datetime
    last_success_at: datetime | None
    last_error: str | None  # a source may quote its records, so this takes the right to content
    last_error_at: datetime | None


@dataclass(slots=True)
class Unreconciled:
    name: str
    actions: int  # in the last seven days
    last_at: datetime


@dataclass(slots=True)
class Reconcilers:
    items: list[ReconcilerStatus]
    unreconciled: list[Unreconciled]  # the names of actions that write, and that no reconciler is for


def _status(stored: StoredReconciler, backlog: Backlog, scope: Scope) -> ReconcilerStatus:
    declaration = Declaration.model_validate_json(stored.declaration)
    is_silent = time.time_ns() - stored.seen_ns > _SILENT_AFTER_NS + declaration.timeout * SECOND
    is_failing = stored.failed_ns > stored.succeeded_ns
    return ReconcilerStatus(
        declaration.name,
        declaration.target,
        declaration.kind,
        declaration.source,
        stored.place,
        "silent" if is_silent else "failing" if is_failing else "ok" if stored.succeeded_ns else "idle",
        backlog.waiting,
        backlog.due,
        moment(stored.seen_ns),
        moment(stored.succeeded_ns) if stored.succeeded_ns else None,
        (stored.error or None) if scope.may("content") else None,
        moment(stored.failed_ns) if stored.failed_ns else None,
    )


def _is_time_to_note(known: _Known, keys: Collection[str], now: int) -> bool:
    return any(now - at > (_NOTE_EVERY_NS if key in keys else MAX_AGE_NS) for key, (_, at) in known.items())


class Registry:
    def __init__(self, stores: Stores, follower: Follower, capture: Capture) -> None:
        self._stores = stores
        self._follower = follower
        self._capture = capture
        self._known: dict[str, _Known] = {}  # by project
        self._met: set[tuple[str, str]] = set()
        stores.peers.on_change(reconcilers, self._read_again)

    def _read_again(self) -> None:
        self._known = {}

    def _of(self, scope: Scope) -> _Known:
        by_project = self._known  # which a change during the reading replaces
        if (known := by_project.get(scope.project)) is None:
            known = by_project[scope.project] = {
                stored.key: (Declaration.model_validate_json(stored.declaration), stored.seen_ns)
                for stored in self._stores.reconcilers.all(scope)
            }
        return known

    def declared(self, scope: Scope) -> list[Declaration]:
        return [declaration for declaration, _ in self._of(scope).values()]

    def note(self, scope: Scope, declarations: Sequence[Declaration], place: Place) -> None:
        written = {d.key: d.model_dump_json() for d in declarations}
        known, now = self._of(scope), time.time_ns()
        if self._is_news(scope, known, declarations) or _is_time_to_note(known, written, now):
            with self._follower.turn(scope):
                gone = [key for key, (_, at) in self._of(scope).items() if now - at > MAX_AGE_NS]
                self._forget(scope, gone)
                if self._is_news(scope, known := self._of(scope), declarations):
                    self._follower.look_back(scope, is_first=not known)
                self._stores.reconcilers.declare(scope, written, place, now)
                self._note_change(scope)
        self._met.update((scope.project, text) for text in written.values())

    def _is_news(self, scope: Scope, known: _Known, declarations: Sequence[Declaration]) -> bool:
        """Two reconcilers with different files take turns, and neither is news the second time."""
        return any(
            d.key not in known
            or (known[d.key][0] != d and (scope.project, d.model_dump_json()) not in self._met)
            for d in declarations
        )

    def keep_in_server(self, scope: Scope, keys: Collection[str]) -> None:
        """Forget the reconcilers that ran in the server, and are in no living worker's file."""
        peers = self._stores.peers
        peers.report(_IN_SERVER, lambda: list(keys))
        with self._follower.turn(scope):
            kept = set(keys).union(*peers.reports(_IN_SERVER).values())
            stored = self._stores.reconcilers.all(scope)
            self._forget(scope, [one.key for one in stored if one.place == "server" and one.key not in kept])

    def _forget(self, scope: Scope, keys: Collection[str]) -> None:
        if keys:
            self._stores.reconcilers.forget(scope, keys)
            self._note_change(scope)

    def _note_change(self, scope: Scope) -> None:
        self._read_again()
        self._capture.note_reconcilers(scope)

    def status(self, scope: Scope) -> Reconcilers:
        since_ns = time.time_ns() - MAX_AGE_NS
        stored = [one for one in self._stores.reconcilers.all(scope) if one.seen_ns > since_ns]
        backlogs = self._stores.checks.backlogs(scope)
        statuses = [_status(one, backlogs.get(one.key, Backlog(0, 0)), scope) for one in stored]
        covered = [status.name for status in statuses if status.target == "action"]
        names = self._stores.action_spans.names(scope, covered, since_ns, _MAX_NAMES)
        unreconciled = [Unreconciled(name, actions, moment(last_ns)) for name, actions, last_ns in names]
        return Reconcilers([] if scope.tenant else statuses, unreconciled)
