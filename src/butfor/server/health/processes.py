"""The living processes of a cluster, as each describes itself to the others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from butfor.server.analysis.wording import listed
from butfor.server.background import JobHealth
from butfor.server.health.shared_stores import SharedStore

_WORTH_TELLING_SECONDS = 1
_NO_WORKER = (
    "No process has the role worker. Until one does, no background job runs: nothing is erased, expired, "
    "sealed, reconciled, alerted on or forwarded, and no incident is opened."
)


@dataclass(frozen=True, slots=True)
class Process:
    id: str  # new at each start
    host: str | None  # for whoever manages the server
    roles: list[str]
    version: str
    started_at: datetime
    grpc_port: int | None
    obstacle: str | None  # why it is not ready
    is_answering: bool = False  # this request


@dataclass(frozen=True, slots=True)
class Cluster:
    processes: list[Process]
    stores: list[SharedStore]
    warnings: list[str]

    def obstacle_to_ingest(self) -> str | None:
        """None while any process can store spans."""
        obstacles = [one.obstacle for one in self.processes if "ingest" in one.roles]
        return None if None in obstacles else next(iter(obstacles), "No process has the role ingest.")

    def grpc_port(self) -> int | None:
        return next((one.grpc_port for one in self.processes if one.grpc_port), None)


@dataclass(frozen=True, slots=True)
class JobsReport:
    """It is sent every second, so it leaves out the projects in which all is well."""

    untroubled: list[JobHealth]
    troubled: dict[str, list[JobHealth]]  # by project

    @staticmethod
    def of(overall: Iterable[JobHealth], by_project: dict[str, list[JobHealth]]) -> "JobsReport":
        untroubled = [JobHealth(job.name, 0, job.last_success_at, 0, None, None) for job in overall]
        troubled = {
            project_id: [job for job in jobs if job.failures or job.lag_seconds >= _WORTH_TELLING_SECONDS]
            for project_id, jobs in by_project.items()
        }
        return JobsReport(untroubled, {project_id: jobs for project_id, jobs in troubled.items() if jobs})

    def in_project(self, project_id: str) -> list[JobHealth]:
        jobs = (*self.untroubled, *self.troubled.get(project_id, ()))
        return list({job.name: job for job in jobs}.values())


def worst_of_each(jobs: Iterable[JobHealth]) -> list[JobHealth]:
    worst: dict[str, JobHealth] = {}
    for job in jobs:
        both = (worst[job.name], job) if job.name in worst else (job,)
        worst[job.name] = replace(
            job,
            lag_seconds=max(one.lag_seconds for one in both),
            last_success_at=max(filter(None, (one.last_success_at for one in both)), default=None),
            failures=sum(one.failures for one in both),
            last_failure_at=max(filter(None, (one.last_failure_at for one in both)), default=None),
            error=next((one.error for one in both if one.error), None),
        )
    return list(worst.values())


def warnings_about(processes: Sequence[Process]) -> list[str]:
    found = [] if any("worker" in one.roles for one in processes) else [_NO_WORKER]
    if len(versions := sorted({one.version for one in processes})) > 1:
        found.append(f"The processes run the versions {listed(versions)}. Finish the upgrade.")
    return found
