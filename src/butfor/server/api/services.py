"""What the routes work with, and how they ask for it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from butfor.server.access.gate import Gate
from butfor.server.access.service import Access
from butfor.server.alerts.service import Alerts
from butfor.server.api.within_drill import scope_for
from butfor.server.attestation.service import Attestations
from butfor.server.background import Background
from butfor.server.backups.service import Backups
from butfor.server.capture.service import Capture
from butfor.server.dashboards.service import Dashboards, SavedFilters
from butfor.server.doctor.service import Doctor
from butfor.server.drills.evidence import DrillEvidence
from butfor.server.drills.setting import DrillSetter
from butfor.server.drills.taking import Drills
from butfor.server.evaluation.service import Evaluation
from butfor.server.exports.service import Exports
from butfor.server.forwarding.service import Forwarding
from butfor.server.guardrails.activations import Activations
from butfor.server.guardrails.trials import GuardrailTrials
from butfor.server.health.service import Health
from butfor.server.ingest.preparation import Preparer
from butfor.server.ingest.receiver import Receiver
from butfor.server.investigation.blast_radii import BlastRadii
from butfor.server.investigation.changes import Changes
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.incidents import Incidents
from butfor.server.investigation.memory_history import MemoryHistory
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.run_lists import RunLists
from butfor.server.investigation.task_progress import TaskProgress
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.traces import Traces
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.ledger.service import Ledger
from butfor.server.model.scope import Scope
from butfor.server.people.service import SignIn
from butfor.server.playground.service import Playground
from butfor.server.privacy.service import Privacy
from butfor.server.prompts.monitor import PromptMonitor
from butfor.server.prompts.service import Prompts
from butfor.server.prompts.usage import PromptUsage
from butfor.server.reconciliation.dispatch import Dispatcher
from butfor.server.registry.manifests import Manifests
from butfor.server.registry.service import Registry
from butfor.server.remapping.service import Remapping
from butfor.server.safety.service import Safety
from butfor.server.sampling.service import Sampling
from butfor.server.store.cluster.settings import ProcessRole
from butfor.server.store.stores import Stores
from butfor.server.traffic.metrics import Metrics


@dataclass(frozen=True, slots=True)
class Services:
    stores: Stores
    gate: Gate
    access: Access
    sign_in: SignIn
    attestations: Attestations
    capture: Capture
    ledger: Ledger
    privacy: Privacy
    preparer: Preparer
    receiver: Receiver
    tasks: Tasks
    traces: Traces
    task_progress: TaskProgress
    memory_history: MemoryHistory
    run_index: RunIndex
    run_lists: RunLists
    blast_radii: BlastRadii
    changes: Changes
    explanations: Explanations
    verdict_index: VerdictIndex
    incidents: Incidents
    drills: Drills
    drill_setter: DrillSetter
    drill_evidence: DrillEvidence
    evaluation: Evaluation
    metrics: Metrics
    dashboards: Dashboards
    saved_filters: SavedFilters
    exports: Exports
    prompts: Prompts
    prompt_usage: PromptUsage
    prompt_monitor: PromptMonitor
    playground: Playground
    registry: Registry
    manifests: Manifests
    activations: Activations
    doctor: Doctor
    guardrail_trials: GuardrailTrials
    safety: Safety
    alerts: Alerts
    forwarding: Forwarding
    remapping: Remapping
    sampling: Sampling
    background: Background
    backups: Backups
    health: Health
    begin_stopping: Callable[[], None]
    dispatcher: Dispatcher
    started_at: datetime
    roles: frozenset[ProcessRole]
    grpc_port: int | None
    public_url: str | None


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Served = Annotated[Services, Depends(_services)]


async def _own_scope(request: Request, services: Served) -> Scope:
    scope = services.gate.scope(request.headers)
    services.background.stir(scope.project)
    return scope


OwnScope = Annotated[Scope, Depends(_own_scope)]


async def _scope(request: Request, own: OwnScope, services: Served) -> Scope:
    """Whichever route is asked about a run that was sampled out gives the same answer."""
    scope, sampled_out = await scope_for(request, own, services.drills), services.run_lists.sampled_out
    if (trace_id := request.path_params.get("trace_id")) and sampled_out.may_exist(scope):
        await run_in_threadpool(sampled_out.refuse, scope, trace_id.lower())
    return scope


Scoped = Annotated[Scope, Depends(_scope)]
