"""What a scraper is told. Parts count their own events; this adds what is read at the moment of a scrape."""

import hmac
import shutil
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from prometheus_client import REGISTRY, Metric, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from butfor.server.background import Background, JobHealth
from butfor.server.backups.service import Backups
from butfor.server.health.membership import Membership
from butfor.server.health.readiness import Readiness
from butfor.server.health.requests import Requests
from butfor.server.health.shared_stores import SharedStores
from butfor.server.ingest.receiver import MAX_PENDING_BYTES, Receiver
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.store.cluster.settings import EVERY_ROLE

SEALING_JOB = "seal evidence"

_Gauges = dict[str, tuple[str, float]]  # by name, the meaning and the value


class Health(Collector):
    def __init__(self, parts: Parts, receiver: Receiver, background: Background, backups: Backups) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        shared = None if parts.stores.peers.is_alone else SharedStores(parts.stores, parts.is_closing)
        self.readiness = Readiness(parts, shared)
        self.membership = Membership(parts, shared, self.readiness, background) if shared else None
        self.requests = Requests(parts.settings.slow_request_seconds)
        self._settings, self._stores = parts.settings, parts.stores
        self._receiver, self._background, self._backups = receiver, background, backups
        self._version = version("butfor")

    def is_metrics_key(self, key: str | None) -> bool:
        ours = self._settings.metrics_key.get_secret_value().strip() if self._settings.metrics_key else ""
        return bool(key and ours and hmac.compare_digest(key.encode(errors="replace"), ours.encode()))

    def jobs(self, scope: Scope) -> list[JobHealth]:
        return self.membership.jobs(scope) if self.membership else self._background.health(scope.project)

    def metrics(self) -> bytes:
        """Of this process, in Prometheus's text format. It reads no store, so it answers when they do not."""
        return generate_latest(REGISTRY) + generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        build = GaugeMetricFamily("butfor_build_info", "The versions.", labels=["version", "engine"])
        build.add_metric([self._version, self._stores.engine.version], 1)
        yield build
        gauges: _Gauges = {
            "ready": ("1 while /healthz answers 200.", not self.readiness.obstacle()),
            "requests_in_flight": ("Requests that are being answered.", self.requests.in_flight),
            "ingest_pending_bytes": ("Of exports that wait to be stored.", self._receiver.pending_bytes),
            "ingest_pending_limit_bytes": ("Above this, senders are asked to retry.", MAX_PENDING_BYTES),
            "disk_free_bytes": ("On the fullest disk that takes spans.", self._stores.engine.free_bytes()),
            "disk_reserve_bytes": ("With less free, spans are refused.", self._settings.min_free_mib << 20),
        }
        if folder := self._stores.folder:
            gauges |= self._of_folder(folder.path)
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"butfor_{name}", meaning, value)
        if self.membership:
            yield from self._of_cluster(self.membership)
        yield from self._of_jobs()

    def _of_folder(self, path: Path) -> _Gauges:
        last = self._backups.last
        return {
            "disk_size_bytes": ("Of the data folder's file system.", shutil.disk_usage(path).total),
            "backup_last_success_timestamp_seconds": (
                "The moment that the last whole backup holds, or 0.",
                last.taken_at.timestamp() if last else 0,
            ),
            "backup_last_size_bytes": ("Of the last whole backup.", last.bytes if last else 0),
        }

    def _of_cluster(self, membership: Membership) -> Iterator[Metric]:
        own = GaugeMetricFamily("butfor_role", "1 for each role of this process.", labels=["role"])
        living = GaugeMetricFamily(
            "butfor_cluster_processes", "Living processes that this one knows of.", labels=["role"]
        )
        processes = membership.processes()
        for role in sorted(EVERY_ROLE):
            own.add_metric([role], role in self._settings.roles)
            living.add_metric([role], sum(role in one.roles for one in processes))
        up = GaugeMetricFamily("butfor_store_up", "1 while this process reaches the store.", labels=["store"])
        for name, fault in membership.stores.faults().items():
            up.add_metric([name.lower()], not fault)
        yield from (own, living, up)

    def _of_jobs(self) -> Iterator[Metric]:
        labels = ["name"]  # Prometheus keeps "job" for the target
        lag = GaugeMetricFamily(
            "butfor_job_lag_seconds", "How long work has waited for a job.", labels=labels
        )
        success = GaugeMetricFamily(
            "butfor_job_last_success_timestamp_seconds", "When a job last ended a turn, or 0.", labels=labels
        )
        failures = CounterMetricFamily("butfor_job_failures", "Turns of a job that failed.", labels=labels)
        for job in self._background.health():
            lag.add_metric([job.name], job.lag_seconds)
            success.add_metric([job.name], job.last_success_at.timestamp() if job.last_success_at else 0)
            failures.add_metric([job.name], job.failures)
            if job.name == SEALING_JOB:
                meaning = "How long evidence has waited to be sealed."
                yield GaugeMetricFamily("butfor_ledger_lag_seconds", meaning, job.lag_seconds)
        yield from (lag, success, failures)
