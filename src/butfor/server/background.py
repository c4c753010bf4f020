"""Jobs that work through each project in a thread of their own, and give way to requests."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.pace import LULL_SECONDS, Demand, Pace
from butfor.server.store.errors import OWN_FAULT, StoreUnavailableError
from butfor.server.store.peers import if_free
from butfor.server.store.records import Records

logger = logging.getLogger(__name__)

STOP_SECONDS = 5.0

_REST_AFTER_FAILURE_SECONDS = 10.0
_MEASURE_LAG_SECONDS = 5.0
_LIST_PROJECTS_SECONDS = 1.0
_REST_PER_QUIET_SECOND = 0.2
_LONGEST_REST_SECONDS = 30.0
_PATIENT_SECONDS = 120
_SHARE_PER_LATE_SECOND = 0.001
_LARGEST_SHARE = 0.2
_EVERY_PROJECT = ""
_STIRS = "stirs"


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    work: Callable[[Scope], Iterator[None]]  # in short pieces, with a yield after each
    share_while_busy: float = 0.05
    rest_seconds: float = 1.0
    urgent: Callable[[], Collection[str]] = tuple  # the projects that must not wait, however quiet they are
    in_every_process: bool = False  # it works on what one process holds in memory; others run in one worker
    in_every_worker: bool = False  # it shares out its work by itself
    share_while_senders_queue: float | None = None  # for one whose work grows with theirs, and can wait
    due_since: Callable[[Scope], int | None] | None = None  # for one whose work may outlast a turn, in ns

    @property
    def is_shared(self) -> bool:
        return self.in_every_process or self.in_every_worker


@dataclass(frozen=True, slots=True)
class JobHealth:
    name: str
    lag_seconds: float  # how long work has waited for the job to get through it
    last_success_at: datetime | None
    failures: int  # since the server started
    last_failure_at: datetime | None
    error: str | None  # until it next succeeds


@dataclass(slots=True)
class Progress:
    """Of one job in one project. Times without a zone are those of the monotonic clock."""

    stirred_since: float = math.inf  # of the first arrival that no turn has taken up
    owed_since: float = math.inf  # of what the present turn has taken up, or one that failed
    succeeded_at: datetime | None = None
    failed_at: datetime | None = None
    failures: int = 0
    error: str | None = None

    def note_arrival(self, now: float) -> None:
        self.stirred_since = min(self.stirred_since, now)

    def begin(self, now: float) -> None:
        self.owed_since, self.stirred_since = min(self.owed_since, self.stirred_since, now), math.inf

    def succeed(self) -> None:
        self.owed_since, self.succeeded_at, self.error = math.inf, datetime.now(UTC), None

    def note_backlog(self, now: float, seconds: float) -> None:
        """The job's own word for how long its oldest work has waited."""
        self.owed_since = now - seconds

    def fail(self, error: str) -> None:
        self.failures, self.failed_at, self.error = self.failures + 1, datetime.now(UTC), error

    def lag_seconds(self, now: float) -> float:
        return max(now - min(self.stirred_since, self.owed_since), 0)


def share_for(job: Job, lag_seconds: float, demand: Demand = "requests") -> float:
    """Giving way suits a burst. Under requests that never let up, it would leave a job behind for good."""
    if demand == "queue" and job.share_while_senders_queue:
        return job.share_while_senders_queue
    earned = (lag_seconds - _PATIENT_SECONDS) * _SHARE_PER_LATE_SECOND
    return max(job.share_while_busy, min(earned, _LARGEST_SHARE))


class Turns:
    """Whose turn it is for one job. The longer a project has been quiet, the less often it is looked at."""

    def __init__(self, stirred_at: Mapping[str, float]) -> None:
        self._stirred_at = stirred_at
        self._last_turn: dict[str, float] = {}

    def take(self, project_id: str, now: float) -> bool:
        last_turn = self._last_turn.get(project_id, -math.inf)
        quiet_seconds = last_turn - self._stirred_at[project_id]
        if now - last_turn < min(quiet_seconds * _REST_PER_QUIET_SECOND, _LONGEST_REST_SECONDS):
            return False
        self._last_turn[project_id] = now
        return True


class Background:
    def __init__(
        self, records: Records, last_arrival: Callable[[Scope], int], pace: Pace | None = None
    ) -> None:
        self._records, self._last_arrival, self._pace = records, last_arrival, pace or Pace()
        self.serving, self.waiting = self._pace.serving, self._pace.waiting
        self._peers = records.peers
        self._jobs: list[Job] = []
        self._listed: Sequence[str] = ()
        self._listed_at = -math.inf
        self._stirs_seen: dict[str, dict[str, float]] = {}  # by process and project
        self._stirred_here: dict[str, float] = {}
        self._arrival_seen: dict[str, int] = {}
        self._stirred_at: dict[str, float] = {}
        self._threads: list[threading.Thread] = []
        self._progress: dict[str, dict[str, Progress]] = {}  # by job and project
        self._closing = threading.Event()
        self._stop_by = math.inf

    def stir(self, project_id: str) -> None:
        """Something has happened there that may give a job work."""
        self._stirred_at[project_id] = self._stirred_here[project_id] = time.monotonic()
        if project_id not in self._arrival_seen:
            self._listed_at = -math.inf

    def add(self, job: Job) -> None:
        """It runs once `begin` is called, which a restore never does."""
        self._jobs.append(job)

    def begin(self, is_worker: bool = True) -> None:
        self._peers.report(_STIRS, self._latest_stirs)
        if is_worker:
            self._peers.begin_working()
        for job in self._jobs:
            if is_worker or job.in_every_process:
                self._progress[job.name] = defaultdict(Progress)
                self._threads.append(
                    threading.Thread(target=self._run, args=(job,), name=job.name, daemon=True)
                )
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Each job ends after the piece that it has in hand."""
        self._stop_by = min(self._stop_by, time.monotonic() + STOP_SECONDS)
        self._closing.set()

    def close(self) -> None:
        """It does not wait for a job beyond STOP_SECONDS."""
        self.stop()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(max(self._stop_by - time.monotonic(), 0))

    def still_running(self) -> list[str]:
        return [thread.name for thread in self._threads if thread.is_alive()]

    def project_ids(self) -> list[str]:
        """Those that its jobs have come across. It reads no store."""
        return list(self._arrival_seen)

    def health(self, project_id: str | None = None) -> list[JobHealth]:
        """In one project, or the worst of all. It reads no store."""
        now, found = time.monotonic(), []
        for name, by_project in dict(self._progress).items():
            known = dict(by_project)
            chosen = [
                known[one] for one in known if project_id is None or one in (project_id, _EVERY_PROJECT)
            ]
            found.append(
                JobHealth(
                    name=name,
                    lag_seconds=max((one.lag_seconds(now) for one in chosen), default=0),
                    last_success_at=max(filter(None, (one.succeeded_at for one in chosen)), default=None),
                    failures=sum(one.failures for one in chosen),
                    last_failure_at=max(filter(None, (one.failed_at for one in chosen)), default=None),
                    error=next((one.error for one in chosen if one.error), None),
                )
            )
        return found

    def _run(self, job: Job) -> None:
        rest, turns, progress = job.rest_seconds, Turns(self._stirred_at), self._progress[job.name]
        while not self._closing.wait(rest):
            rest = job.rest_seconds
            try:
                self._notice_stirs_elsewhere()
                for project_id in job.urgent():
                    self.stir(project_id)
                project_ids = self._projects()
                progress[_EVERY_PROJECT].error = None
            except Exception as error:
                self._note_failure(job, _EVERY_PROJECT, error)
                rest, project_ids = _REST_AFTER_FAILURE_SECONDS, []
            for project_id in project_ids:
                self._notice_arrivals(project := Scope(project_id, "admin"))
                if not (job.is_shared or self._peers.is_mine(f"{job.name} in {project_id}")):
                    progress.pop(project_id, None)  # its worker tells of it
                    continue
                if self._closing.is_set() or not turns.take(project_id, time.monotonic()):
                    continue
                try:
                    self._take_turn(job, project)
                except Exception as error:  # which holds up no other project
                    self._note_failure(job, project_id, error)
                    rest = _REST_AFTER_FAILURE_SECONDS

    def _projects(self) -> Sequence[str]:
        """One reading serves all the jobs that wake at about the same time."""
        if (now := time.monotonic()) > self._listed_at + _LIST_PROJECTS_SECONDS:
            self._listed, self._listed_at = self._records.project_ids(), now
        return self._listed

    def _take_turn(self, job: Job, project: Scope) -> None:
        """A worker that has lost the job to another may still be in the middle of a turn."""
        claim = threading.Lock() if job.is_shared else self._peers.lock(f"{job.name} in {project.project}")
        with if_free(claim) as is_ours:
            if is_ours:
                progress = self._progress[job.name][project.project]
                progress.begin(time.monotonic())
                self._work(job, project, progress)
                progress.succeed()
                self._measure_lag(job, project, progress)

    def _latest_stirs(self) -> dict[str, float]:
        since = time.monotonic() - _LONGEST_REST_SECONDS
        return {project_id: at for project_id, at in dict(self._stirred_here).items() if at > since}

    def _notice_stirs_elsewhere(self) -> None:
        earlier, self._stirs_seen = self._stirs_seen, self._peers.reports(_STIRS)
        for process_id, stirs in self._stirs_seen.items():
            for project_id, _ in stirs.items() - earlier.get(process_id, {}).items():
                self._stirred_at[project_id] = time.monotonic()

    def _note_failure(self, job: Job, project_id: str, error: Exception) -> None:
        fields = {"event": "job_failed", "job": job.name, "project": project_id or None}
        if isinstance(error, StoreUnavailableError):
            told = f"{error}."
            logger.warning("The job “%s” has to wait. %s", job.name, told, extra=fields)
        else:
            told = OWN_FAULT
            logger.error("The job “%s” failed.", job.name, exc_info=error, extra=fields)
        self._progress[job.name][project_id].fail(told)

    def _notice_arrivals(self, project: Scope) -> None:
        if (arrival := self._last_arrival(project)) != self._arrival_seen.get(project.project):
            self._stirred_at[project.project] = time.monotonic()
            self._arrival_seen[project.project] = arrival
            for progress in self._progress.values():
                progress[project.project].note_arrival(time.monotonic())

    def _measure_lag(self, job: Job, project: Scope, progress: Progress) -> None:
        if job.due_since and (due_ns := job.due_since(project)):
            progress.note_backlog(time.monotonic(), (time.time_ns() - due_ns) / SECOND)

    def _work(self, job: Job, project: Scope, progress: Progress) -> None:
        began, measure_at = time.thread_time(), time.monotonic() + _MEASURE_LAG_SECONDS
        for _ in job.work(project):
            self.stir(project.project)  # one job's results are another's work
            if (ended_at := time.monotonic()) > measure_at:
                self._measure_lag(job, project, progress)
                measure_at = ended_at + _MEASURE_LAG_SECONDS
            used, lag_seconds = time.thread_time() - began, progress.lag_seconds(ended_at)
            while (
                (demand := self._pace.demand()) != "none"
                and time.monotonic() < ended_at + used / share_for(job, lag_seconds, demand)
                and not self._closing.wait(LULL_SECONDS)
            ):
                pass
            if self._closing.is_set():
                return
            began = time.thread_time()
