"""Routes about the server itself."""

from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

from fastapi import APIRouter, Response

from butfor.server import otlp
from butfor.server.api.guard import MAX_API_BODY_BYTES
from butfor.server.api.paging import MAX_PAGE_ITEMS
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served, Services
from butfor.server.background import JobHealth
from butfor.server.health.processes import Cluster
from butfor.server.ingest.preparation import MAX_REPEATED_ORIGIN_BYTES
from butfor.server.ingest.receiver import MAX_PENDING_BYTES
from butfor.server.ingest.refusals import Refusal
from butfor.server.investigation import filter_language
from butfor.server.investigation.explanations import MAX_NAMED_BASELINES
from butfor.server.investigation.task_members import MAX_TASK_TRACES
from butfor.server.model.time import moment
from butfor.server.store.folder import DiskUse
from butfor.server.store.run_statistics import Sender
from butfor.server.store.search import MAX_SEARCH_CHARACTERS
from butfor.server.store.spans import Counts

router = APIRouter()

_MAX_LISTED = 100


@dataclass(frozen=True, slots=True)
class Limit:
    name: str
    value: int
    unit: str


LIMITS = [
    *(Limit(*limit) for limit in otlp.LIMITS),
    Limit("Resources of a request, counted for each span", MAX_REPEATED_ORIGIN_BYTES, "bytes"),
    Limit("Requests waiting to be stored", MAX_PENDING_BYTES, "bytes"),
    Limit("Body of any other request", MAX_API_BODY_BYTES, "bytes"),
    Limit("Search text", MAX_SEARCH_CHARACTERS, "characters"),
    Limit("Filter", filter_language.MAX_FILTER_CHARACTERS, "characters"),
    Limit("Conditions in a filter", filter_language.MAX_FILTER_CONDITIONS, "conditions"),
    Limit("Nesting of a filter", filter_language.MAX_FILTER_DEPTH, "levels"),
    Limit("Page of a list", MAX_PAGE_ITEMS, "items"),
    Limit("Named baselines", MAX_NAMED_BASELINES, "runs"),
    Limit("Traces that are explained as one task", MAX_TASK_TRACES, "traces"),
]


@dataclass(frozen=True, slots=True)
class ServerStatus:
    version: str
    engine_version: str
    started_at: datetime
    spans: int
    traces: int
    last_received_at: datetime | None
    lag_seconds: float
    disk: DiskUse  # of the data folder; on a cluster, of the span store
    store_error: str | None
    grpc_port: int | None
    limits: list[Limit]
    refusals: list[Refusal]
    senders: list[Sender]
    unpriced_models: list[str]
    failing_backends: int  # of forwarding; 0 for whoever may not see them
    jobs: list[JobHealth]
    last_backup_at: datetime | None
    is_trial: bool  # a restored copy, which sends nothing to destinations
    cluster: Cluster | None  # None for the embedded server


def _store_error(services: Services, cluster: Cluster | None) -> str | None:
    if obstacle := cluster.obstacle_to_ingest() if cluster else services.health.readiness.obstacle():
        return obstacle
    if parts := services.stores.engine.detached_parts():
        return f"The span store has put aside files that it could not read: {', '.join(parts[:5])}."
    return None


@router.get("/stats", response_model=Counts, dependencies=needs("traces"))
def get_stats(scope: Scoped, services: Served) -> Response:
    """What is stored, each counted once."""
    return JsonReply(services.stores.spans.counts(scope))


@router.get("/status", response_model=ServerStatus, dependencies=needs("traces"))
def get_status(scope: Scoped, services: Served) -> Response:
    """The server's health, its limits, who sends to it and what it has refused."""
    stores = services.stores
    lag_seconds = services.run_index.catch_up(scope)
    counts = stores.statistics.counts(scope)
    last_received_ns = stores.writer.committed_through(scope)
    membership = services.health.membership
    disk = stores.engine.disk_use()
    cluster = membership.shown(scope, disk) if membership else None
    status = ServerStatus(
        version=version("butfor"),
        engine_version=stores.engine.version,
        started_at=services.started_at,
        spans=counts.spans,
        traces=counts.traces,
        last_received_at=moment(last_received_ns) if last_received_ns else None,
        lag_seconds=lag_seconds,
        disk=disk,
        store_error=_store_error(services, cluster),
        grpc_port=cluster.grpc_port() if cluster else services.grpc_port,
        limits=LIMITS,
        refusals=services.receiver.refusals.latest_first(scope),
        senders=stores.statistics.senders(scope, _MAX_LISTED),
        failing_backends=services.forwarding.failing(scope),
        unpriced_models=stores.statistics.unpriced_models(scope, _MAX_LISTED),
        jobs=services.health.jobs(scope),
        last_backup_at=services.backups.last.taken_at if services.backups.last else None,
        is_trial=stores.is_trial,
        cluster=cluster,
    )
    return JsonReply(status)
