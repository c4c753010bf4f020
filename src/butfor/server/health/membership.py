"""Tells the other processes of a cluster how this one fares, and reads what they tell."""

import socket
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

from msgspec import convert

from butfor.server.background import Background, JobHealth
from butfor.server.health.processes import Cluster, JobsReport, Process, warnings_about, worst_of_each
from butfor.server.health.readiness import Readiness
from butfor.server.health.shared_stores import SharedStores
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.store.folder import DiskUse


class Membership:
    def __init__(
        self, parts: Parts, stores: SharedStores, readiness: Readiness, background: Background
    ) -> None:
        self.stores = stores
        self._peers, self._readiness, self._background = parts.stores.peers, readiness, background
        settings = parts.settings
        self._at_start = Process(
            id=self._peers.id,
            host=f"{socket.gethostname()}:{settings.port}",
            roles=sorted(settings.roles),
            version=version("butfor"),
            started_at=datetime.now(UTC),
            grpc_port=(settings.grpc_port or None) if "ingest" in settings.roles else None,
            obstacle=None,
        )
        self._peers.report("process", self._itself)
        self._peers.report("jobs", self._own_jobs)

    def _itself(self) -> Process:
        return replace(self._at_start, obstacle=self._readiness.obstacle())

    def _own_jobs(self) -> JobsReport:
        """The few jobs of a process that is no worker are told of only when they are in trouble."""
        health = self._background.health
        overall = health() if "worker" in self._at_start.roles else []
        return JobsReport.of(overall, {one: health(one) for one in self._background.project_ids()})

    def processes(self) -> list[Process]:
        """Oldest first. It reads no store."""
        others = convert(list(self._peers.reports("process").values()), list[Process])
        return sorted([replace(self._itself(), is_answering=True), *others], key=lambda one: one.started_at)

    def jobs(self, scope: Scope) -> list[JobHealth]:
        """From whichever workers have them. None while there is no worker."""
        reports = convert(list(self._peers.reports("jobs").values()), list[JobsReport])
        return worst_of_each(
            job for one in (self._own_jobs(), *reports) for job in one.in_project(scope.project)
        )

    def shown(self, scope: Scope, of_spans: DiskUse) -> Cluster:
        processes = [one if scope.manages_server else replace(one, host=None) for one in self.processes()]
        return Cluster(processes, self.stores.shown(of_spans), warnings_about(processes))
