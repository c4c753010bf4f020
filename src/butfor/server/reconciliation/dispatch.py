"""Hands the checks that are due to reconcilers, one to each, and records what they find."""

import base64
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

from msgspec import MsgspecError, json

from butfor.reconcilers.work import MAX_BATCH, Assignment, Claimed, Declaration, Reading
from butfor.redaction import redact_text
from butfor.server.capture.service import Capture
from butfor.server.ingest.observations import record_observations
from butfor.server.ingest.preparation import Preparer
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.tasks import Tasks
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Observation
from butfor.server.model.time import SECOND
from butfor.server.reconciliation.checks import Check, open_checks, trace_ids_of
from butfor.server.reconciliation.following import Follower
from butfor.server.reconciliation.registry import Registry
from butfor.server.reconciliation.schedule import next_due
from butfor.server.store.checks import QueuedCheck
from butfor.server.store.reconcilers import Place
from butfor.server.store.stores import Stores

_LEASE_MARGIN_SECONDS = 15


@dataclass(frozen=True, slots=True)
class Ticket:
    """All that recording a reading takes, so that the server keeps nothing but the lease meanwhile."""

    check: QueuedCheck
    observation: Observation
    ended_ns: int
    deadline_ns: int
    previous_error: int  # a checksum
    kept: list[SpanRef]  # the spans whose real values go once the check is closed

    def written(self) -> str:
        return base64.b64encode(json.encode(self)).decode()

    def following(self, *, failed: bool) -> QueuedCheck | None:
        check, observed_ns = self.check, self.observation.observed_ns
        due_ns = next_due(check.polls, observed_ns, self.ended_ns, self.deadline_ns, failed=failed)
        return None if due_ns is None else replace(check, due_ns=due_ns, polls=check.polls + 1)

    def of_failure(self, error: str) -> list[Observation]:
        """Nothing where it only repeats the last."""
        is_news = _checksum(redact_text(error)) != self.previous_error
        return [replace(self.observation, error=error)] if is_news else []


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _ticket(queued: QueuedCheck, check: Check, now: int) -> Ticket:
    ended_ns, previous_error = (
        check.action.attempts[-1].span.end_ns,
        check.latest.error if check.latest else "",
    )
    deadline_ns = check.postcondition.deadline_ns
    kept = [step.ref for step in check.action.steps if step.ref in check.kept.facts]
    return Ticket(queued, check.observation(now), ended_ns, deadline_ns, _checksum(previous_error), kept)


def _read_ticket(text: str) -> Ticket:
    try:
        return json.decode(base64.b64decode(text), type=Ticket)
    except (ValueError, MsgspecError):
        raise BadQuestionError("A ticket is not one that this server handed out.") from None


def _require_whole_project(scope: Scope) -> None:
    if scope.tenant:
        raise BadQuestionError("Reconcilers serve a whole project. Use a key that has no tenant.")


class Dispatcher:
    def __init__(
        self,
        stores: Stores,
        tasks: Tasks,
        preparer: Preparer,
        capture: Capture,
        ingest_is_busy: Callable[[], bool],
    ) -> None:
        self._stores, self.peers = stores, stores.peers
        self._preparer = preparer
        self._capture = capture
        self._tasks = tasks
        self._follower = Follower(stores, tasks, capture, ingest_is_busy)
        self.registry = Registry(stores, self._follower, capture)

    def claim(self, scope: Scope, declarations: Sequence[Declaration], place: Place) -> Claimed:
        _require_whole_project(scope)
        self._stores.writer.require_room()
        self.registry.note(scope, declarations, place)
        is_behind = self._follower.advance(scope, self.registry.declared)
        own = {declaration.key: declaration for declaration in declarations}
        lease_seconds = max(declaration.timeout for declaration in declarations) + _LEASE_MARGIN_SECONDS
        due = self._stores.checks.lease(scope, own, MAX_BATCH, int(lease_seconds * SECOND))
        assignments = self._assign(scope, own, due) if due else []
        return Claimed(assignments=assignments, more=is_behind or len(due) == MAX_BATCH)

    def _checks(
        self, scope: Scope, declarations: dict[str, Declaration], due: Sequence[QueuedCheck]
    ) -> dict[tuple[str, str, SpanRef], Check]:
        tasks = self._tasks.of_traces(scope, list({queued.task_trace_id for queued in due}))
        attempts = {queued.attempt for queued in due}
        kept = self._capture.kept_of(scope, trace_ids_of(tasks.values()))
        return {
            (key, trace_id, check.attempt): check
            for key, trace_id in {(queued.reconciler, queued.task_trace_id) for queued in due}
            if trace_id in tasks
            for check in open_checks(tasks[trace_id], declarations[key], kept, attempts)
        }

    def _assign(
        self, scope: Scope, declarations: dict[str, Declaration], due: Sequence[QueuedCheck]
    ) -> list[Assignment]:
        checks, now = self._checks(scope, declarations, due), time.time_ns()
        assignments, observations = [], []
        settled: dict[QueuedCheck, QueuedCheck | None] = {}
        for queued in due:
            check = checks.get((queued.reconciler, queued.task_trace_id, queued.attempt))
            if check is None:  # it is closed, or a later attempt has taken its place
                settled[queued] = None
            elif now < check.postcondition.begun_ns:  # by the agent's clock
                settled[queued] = replace(queued, due_ns=check.postcondition.begun_ns)
            elif obstacle := check.obstacle:
                ticket = _ticket(queued, check, now)
                observations += ticket.of_failure(obstacle)
                settled[queued] = ticket.following(failed=False)
            else:
                declared, ticket = check.declaration, _ticket(queued, check, now)
                assignments.append(
                    Assignment(
                        ticket=ticket.written(),
                        target=declared.target,
                        name=declared.name,
                        values=check.values,
                    )
                )
        record_observations(self._stores.writer, self._preparer, scope, observations)
        self._stores.checks.settle(scope, settled)
        return assignments

    def report(self, scope: Scope, readings: Sequence[Reading]) -> None:
        _require_whole_project(scope)
        observations: list[Observation] = []
        settled: dict[QueuedCheck, QueuedCheck | None] = {}
        outcomes: set[tuple[str, str | None]] = set()
        done_with: list[SpanRef] = []
        for reading in readings:
            ticket = _read_ticket(reading.ticket)
            if reading.error:
                observations += ticket.of_failure(reading.error)
            elif reading.records is not None:
                observations.append(
                    replace(ticket.observation, records=reading.records, truncated=reading.truncated)
                )
            else:
                settled[ticket.check] = ticket.check
                continue
            settled[ticket.check] = ticket.following(failed=bool(reading.error))
            done_with += [] if settled[ticket.check] else ticket.kept
            error = reading.error and self._capture.scrubbed(scope, redact_text(reading.error))
            outcomes.add((ticket.check.reconciler, error))
        record_observations(self._stores.writer, self._preparer, scope, observations)
        self._stores.checks.settle(scope, settled)
        self._stores.reconcilers.note_outcomes(scope, outcomes)
        self._capture.kept.release(scope, done_with)


@dataclass(frozen=True, slots=True)
class LocalDesk:
    """For the reconcilers that run in the server."""

    dispatcher: Dispatcher
    scope: Scope

    def claim(self, declarations: Sequence[Declaration]) -> Claimed:
        self.dispatcher.peers.catch_up()
        return self.dispatcher.claim(self.scope, declarations, "server")

    def report(self, readings: Sequence[Reading]) -> None:
        self.dispatcher.peers.catch_up()
        self.dispatcher.report(self.scope, readings)
