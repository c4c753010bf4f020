"""The background job: decides the tasks whose grace period has passed, and drops them in large batches."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Counter

from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.parts import Parts
from butfor.server.privacy.holds import Holds
from butfor.server.privacy.remover import ROWS_A_STATEMENT
from butfor.server.sampling import kept
from butfor.server.sampling.deciding import Decider, Step
from butfor.server.sampling.dropping import Batch, Dropper, PutOffError
from butfor.server.sampling.policies import InForce, Policies
from butfor.server.sampling.references import References
from butfor.server.store.errors import obstacle

# Each drop writes the parts that it touches anew, so sweeps are as far apart as the grace period allows.
_SWEEPS_A_GRACE_PERIOD = 10
_LONGEST_PAUSE_SECONDS = 3600
_LONGEST_RETRY_SECONDS = 60

_DECIDED = Counter("butfor_sampled_runs", "Runs that sampling has decided.", ["decision"])

HowFar = Callable[[Scope], int | None]  # None where it needs no run


@dataclass(frozen=True, slots=True)
class Readers:
    """The jobs that must be done with a run before it can go, beside those that explain and register it."""

    of_arrivals: Mapping[str, HowFar]  # by name; each gives a time of arrival
    evaluated: HowFar  # a time of explaining


class Sweeps:
    def __init__(self, parts: Parts, holds: Holds, dropper: Dropper, readers: Readers) -> None:
        self._parts, self._holds, self._dropper, self._readers = parts, holds, dropper, readers
        self._records = parts.stores.records
        self._policies = Policies(self._records)

    def work(self, project: Scope) -> Iterator[None]:
        if (in_force := self._policies.of(project)).progress.is_dropping:
            self._dropper.recover(project)
            yield
        if in_force.progress.version:
            self._dropper.leftovers.delete_if_due(project)
        if not in_force.policy.enabled or time.time_ns() < in_force.progress.due_ns:
            return
        began_ns, in_force = self._parts.stores.peers.now_ns(), self._policies.of(project)
        policy, progress = in_force.policy, in_force.progress
        committed_ns = self._parts.stores.writer.committed_through(project)
        due_ns = min(began_ns - int(policy.grace_seconds * SECOND), committed_ns)
        if not policy.enabled or due_ns <= progress.decided_ns:
            return
        try:
            yield from self._sweep(project, in_force, began_ns, due_ns)
        except PutOffError as error:
            self._note_end(project, in_force, waiting_for=str(error))
        except BadQuestionError:
            self._note_end(
                project, in_force, failure="A rule's filter can no longer be read. Mend or remove it."
            )
        except Exception as error:
            self._note_end(project, in_force, failure=obstacle(error))
            raise
        else:
            self._note_end(project, in_force)

    def _note_end(self, project: Scope, in_force: InForce, waiting_for: str = "", failure: str = "") -> None:
        longest = _LONGEST_RETRY_SECONDS if waiting_for or failure else _LONGEST_PAUSE_SECONDS
        pause, now = min(in_force.policy.grace_seconds / _SWEEPS_A_GRACE_PERIOD, longest), time.time_ns()
        ending = {"waiting_for": waiting_for, "obstacle": failure, "swept_ns": now}
        self._policies.note(project, in_force.progress.version, due_ns=now + int(pause * SECOND), **ending)

    def _sweep(self, project: Scope, in_force: InForce, began_ns: int, due_ns: int) -> Iterator[None]:
        """Raises PutOffError if it ends before all that is due has been decided."""
        position, (waiting_for, through_ns) = in_force.progress.decided_ns, self._horizon(project, due_ns)
        while position < through_ns:
            held, earlier = self._holds.held(project).traces, kept.KeptRuns(self._records)
            decider = Decider(self._parts, project, in_force.policy, held, earlier)
            seen_ns = self._parts.stores.writer.committed_through(project)
            batch, rows = Batch(in_force.progress.version, began_ns, decider.effects, seen_ns), 0
            while position < through_ns and rows < ROWS_A_STATEMENT:
                step = decider.step(position, through_ns, in_force.progress.since_ns)
                if awaited := self._awaited(project, step):
                    waiting_for, through_ns = awaited, position
                    break
                self._take(project, step, batch)
                position, rows = step.through_ns, len(batch.rows)
                yield
            self._dropper.drop(project, batch)
            _DECIDED.labels("dropped").inc(sum(len(task.runs) for task in batch.tasks))
            self._dropper.leftovers.delete_if_due(project)
            if not self._policies.note(project, batch.version, decided_ns=position):
                return
            yield
        if waiting_for:
            raise PutOffError(waiting_for)

    def _horizon(self, project: Scope, due_ns: int) -> tuple[str, int]:
        """The reader that trails the most, if any has yet to come that far."""
        positions = {"": due_ns, "explanations": self._parts.verdict_index.explained_through(project)}
        for name, how_far in self._readers.of_arrivals.items():
            if (position := how_far(project)) is not None:
                positions[name] = position
        return min(positions.items(), key=lambda item: item[1])

    def _awaited(self, project: Scope, step: Step) -> str:
        """Only what is to be dropped has to wait. A rule queues a judge before it moves on."""
        if not step.is_listed:
            return "the run list"
        if self._parts.verdict_index.explained_through(project) < step.through_ns:  # they have begun anew
            return "explanations"
        if not (going := [decision for decision in step.decisions if not decision.grounds]):
            return ""
        latest: dict[str, tuple[HowFar, int]] = {
            "evaluation rules": (self._readers.evaluated, max(one.explained_ns or 0 for one in going)),
            "the registry": (
                self._parts.run_index.makeups.registered_through,
                max(run.derived_ns for one in going for run in one.runs),
            ),
        }
        for name, (how_far, needed_ns) in latest.items():
            if (position := how_far(project)) is not None and position < needed_ns:
                return name
        return References(self._parts.stores).awaited(
            project, [key for one in going for key in one.trace_ids]
        )

    def _take(self, project: Scope, step: Step, batch: Batch) -> None:
        decided = {key for decision in step.decisions for key in decision.bulks}
        batch.tasks = [task for task in batch.tasks if decided.isdisjoint(task.bulks)]  # the later one stands
        batch.copies |= step.copies
        batch.tasks += (decision for decision in step.decisions if not decision.grounds)
        if staying := [decision for decision in step.decisions if decision.grounds]:
            with self._records.writing() as connection:
                batch.require_current(connection, project)
                kept.keep(connection, project, batch.version, [task.keeping() for task in staying])
            _DECIDED.labels("kept").inc(sum(len(task.runs) for task in staying))
