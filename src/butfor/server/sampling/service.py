"""What the rest of the server asks of sampling."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.errors import BadQuestionError, FilterError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.model.run import Page
from butfor.server.model.sampling import Policy, Reason
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.parts import Parts
from butfor.server.privacy.service import Privacy
from butfor.server.sampling.dropping import Dropper
from butfor.server.sampling.kept import KeptRuns
from butfor.server.sampling.policies import InForce, Policies
from butfor.server.sampling.preview import preview
from butfor.server.sampling.sweeps import Readers, Sweeps
from butfor.server.sampling.views import (
    DecidedRun,
    RunSampling,
    SamplingBacklog,
    SamplingPreview,
    SamplingState,
    decided_run,
    kept_for,
    reason_counts,
)
from butfor.server.store.sampling_facts import SamplingFacts


def _check(policy: Policy) -> None:
    names = Counter(rule.name for rule in policy.rules)
    if twice := [name for name, count in names.items() if count > 1]:
        raise BadQuestionError(f"Two rules are named “{twice[0]}”. Give each a name of its own.")
    for rule in policy.rules:
        try:
            parse_filter(rule.filter)
        except FilterError as error:
            raise BadQuestionError(f"In the filter of the rule “{rule.name}”: {error}") from None


def _whole(scope: Scope) -> Scope:
    return Scope(scope.project, "admin")


class Sampling:
    def __init__(self, parts: Parts, privacy: Privacy, readers: Readers) -> None:
        self._parts, self._stores, self._holds = parts, parts.stores, privacy.holds
        self._policies = Policies(parts.stores.records)
        self._kept = KeptRuns(parts.stores.records)
        self._facts = SamplingFacts(parts.stores.engine)
        # Requests that may attach something to a run, such as a review.
        self.changes = parts.stores.peers.underway("changes")
        dropper = Dropper(parts, privacy.holds, privacy.remover, self.changes)
        self._sweeps = Sweeps(parts, privacy.holds, dropper, readers)

    def work(self, project: Scope) -> Iterator[None]:
        return self._sweeps.work(project)

    def set(self, scope: Scope, policy: Policy, include_stored: bool) -> None:
        """With the lock, nothing is deleted under the earlier policy once this has returned."""
        _check(policy)
        if include_stored and not policy.enabled:
            raise BadQuestionError("Stored runs can be included only while sampling is on.")
        with self._holds.alone_with_the_rows():
            self._policies.set(scope, policy, include_stored, self._stores.writer.committed_through(scope))

    def preview(self, scope: Scope, policy: Policy) -> SamplingPreview:
        _check(policy)
        project = _whole(scope)
        return preview(self._parts, project, policy, self._holds.held(project).traces)

    def state(self, scope: Scope) -> SamplingState:
        project, in_force = _whole(scope), self._policies.of(scope)
        policy, progress = in_force.policy, in_force.progress
        backlog = self._backlog(project, in_force)  # first, so that no run is in neither
        runs: Counter[Reason] = Counter()
        foremost: Counter[Reason] = Counter()
        for reason, is_foremost, count in self._kept.counts(project):
            runs[reason] += count
            foremost[reason] += count * is_foremost
        return SamplingState(
            enabled=policy.enabled,
            rate=policy.rate,
            grace_seconds=policy.grace_seconds,
            good_runs=policy.good_runs,
            rules=[rule if scope.may("content") else replace(rule, filter="") for rule in policy.rules],
            version=progress.version,
            applies_from=moment(progress.since_ns) if policy.enabled and progress.since_ns else None,
            backlog=backlog,
            kept_runs=foremost.total(),
            dropped_runs=self._facts.dropped(project) if progress.version else 0,
            dropped_bytes=progress.dropped_bytes,
            reasons=reason_counts(runs, foremost),
        )

    def _backlog(self, project: Scope, in_force: InForce) -> SamplingBacklog:
        progress, now = in_force.progress, time.time_ns()
        last_sweep_at = moment(progress.swept_ns) if progress.swept_ns else None
        if not in_force.policy.enabled:
            return SamplingBacklog(0, 0, 0, None, None, last_sweep_at, None)
        self._parts.run_index.catch_up(project)
        due_ns = now - int(in_force.policy.grace_seconds * SECOND)
        waiting = self._facts.undecided(project, progress.decided_ns, due_ns)
        first_due_ns = now + waiting.oldest_ns - due_ns
        return SamplingBacklog(
            in_grace=waiting.runs - waiting.due,
            due=waiting.due,
            lag_seconds=max((due_ns - waiting.oldest_ns) / SECOND, 0.001) if waiting.due else 0,
            waiting_for=progress.waiting_for or None,
            obstacle=progress.obstacle or None,
            last_sweep_at=last_sweep_at,
            next_sweep_at=moment(max(progress.due_ns, first_due_ns, now)) if waiting.runs else None,
        )

    def kept(self, scope: Scope, reason: Reason | None, cursor: str | None, limit: int) -> Page[DecidedRun]:
        """The latest decisions first."""
        places = self._kept.latest(scope, reason, cursor_position(cursor), limit + 1)
        trace_ids = [trace_id for _, trace_id in places[:limit]]
        runs, kept = self._stores.runs.get(scope, trace_ids), self._kept.of(scope, trace_ids)
        found = [
            decided_run(runs[key], kept[key].grounds) for key in trace_ids if key in runs and key in kept
        ]
        return Page(found, next_cursor(places, limit))

    def of_run(self, scope: Scope, trace_id: str) -> RunSampling:
        received_ns = self._parts.traces.stored(scope, trace_id).last_received_ns
        if scope.hides_causes:
            return RunSampling("not_sampled", "A drill does not say why a run was kept.", [])
        if kept := self._kept.of(scope, [trace_id]).get(trace_id):
            summary = f"Kept by sampling. {kept.grounds[0].text}"
            return RunSampling("kept", summary, kept_for(kept.grounds), moment(kept.decided_ns))
        in_force = self._policies.of(scope)
        if not in_force.policy.enabled:
            return RunSampling("not_sampled", "Sampling is off.", [])
        if received_ns <= in_force.progress.since_ns:
            return RunSampling("not_sampled", "It arrived before sampling was turned on.", [])
        if received_ns <= in_force.progress.decided_ns:
            summary = "Its task is still going on, or began before sampling was turned on."
            return RunSampling("not_sampled", summary, [])
        due_at = moment(received_ns + int(in_force.policy.grace_seconds * SECOND))
        return RunSampling("undecided", "Sampling has yet to decide whether to keep it.", [], due_at=due_at)
