"""Makes the parts of the server, gives each what it needs, and names their jobs."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial

from butfor.server.access.gate import Gate
from butfor.server.access.service import Access
from butfor.server.alerts.service import Alerts
from butfor.server.api.services import Services
from butfor.server.attestation.service import Attestations
from butfor.server.background import Background, Job
from butfor.server.backups.service import Backups
from butfor.server.capture.service import Capture
from butfor.server.dashboards.service import Dashboards, SavedFilters
from butfor.server.doctor.service import Doctor
from butfor.server.drills.evidence import DrillEvidence
from butfor.server.drills.setting import DrillSetter
from butfor.server.drills.taking import Drills
from butfor.server.evaluation.service import Evaluation
from butfor.server.exports.service import Exports
from butfor.server.forwarding.backends import forwarded_through
from butfor.server.forwarding.service import Forwarding
from butfor.server.guardrails.activations import Activations
from butfor.server.guardrails.trials import GuardrailTrials
from butfor.server.health.service import SEALING_JOB, Health
from butfor.server.ingest.erased import Erased
from butfor.server.ingest.preparation import Preparer
from butfor.server.ingest.rates import Rates
from butfor.server.ingest.receiver import Receiver
from butfor.server.ingest.refusals import Refusals
from butfor.server.investigation.backlogs import Backlog
from butfor.server.investigation.blast_radii import BlastRadii
from butfor.server.investigation.changes import Changes
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.forgetting import Forgetting
from butfor.server.investigation.incidents import Incidents
from butfor.server.investigation.memory_history import MemoryHistory
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.run_lists import RunLists
from butfor.server.investigation.task_progress import TaskProgress
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.traces import Traces
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.ledger.service import Ledger
from butfor.server.pace import Pace
from butfor.server.parts import Closing, Parts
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
from butfor.server.sampling.sweeps import HowFar, Readers
from butfor.server.settings import Settings
from butfor.server.store.sampled_out import SampledOut
from butfor.server.store.stores import Stores
from butfor.server.traffic.metrics import Metrics

_BUSY_BYTES = 2 * 2**20


def wire(settings: Settings, stores: Stores, admin_key: str, stack: ExitStack) -> Services:
    access = Access(stores)
    sign_in = SignIn(stores, settings, access, admin_key)
    attestations, capture = Attestations(stores), Capture(stores)
    erased = Erased(stores, capture)
    ledger = stack.enter_context(closing(Ledger(stores, settings)))
    preparer = Preparer(stores, capture, attestations, erased)
    rates = Rates(settings.ingest_requests_per_second, settings.ingest_mib_per_second)
    receiver = stack.enter_context(closing(Receiver(preparer, stores.writer, rates, Refusals(stores.peers))))
    traces = Traces(stores)
    tasks = Tasks(stores, traces)
    run_index = RunIndex(stores, traces)
    run_lists = RunLists(stores, run_index, capture)
    explanations = Explanations(stores, tasks, run_index)
    verdict_index = VerdictIndex(stores, tasks, explanations, run_index, settings.settle_seconds)
    blast_radii = BlastRadii(stores, tasks, run_index, run_lists)
    forget_cached = Forgetting(stores.peers, explanations.forget, blast_radii.forget).everywhere
    privacy = Privacy(stores, ledger, capture, erased, receiver, run_index, verdict_index, forget_cached)

    def ingest_is_busy() -> bool:
        return receiver.pending_bytes > _BUSY_BYTES

    pace = Pace(ingest_is_busy, lambda: receiver.accepted_bytes)
    background = stack.enter_context(
        closing(Background(stores.records, stores.writer.committed_through, pace))
    )
    stopping = stack.enter_context(closing(Closing()))
    parts = Parts(
        settings=settings,
        stores=stores,
        capture=capture,
        preparer=preparer,
        traces=traces,
        tasks=tasks,
        explanations=explanations,
        run_index=run_index,
        run_lists=run_lists,
        verdict_index=verdict_index,
        actor_names=access.log_search.names,
        is_closing=stopping.has_begun,
        on_interrupt=stopping.interruptions.callback,
        on_close=stopping.endings.callback,
    )
    evaluation, prompts, registry = Evaluation(parts), Prompts(parts), Registry(parts)
    metrics = Metrics(parts)
    prompt_monitor, manifests = PromptMonitor(parts, prompts), Manifests(parts, registry, prompts)
    incidents, activations = Incidents(stores, verdict_index), Activations(parts)
    following = partial(Job, share_while_senders_queue=0.01)
    unlisted = Backlog(stores, run_index.indexed_through)
    unexplained = Backlog(stores, verdict_index.explained_through, settings.settle_seconds)
    background.add(following("list runs", run_index.work, due_since=unlisted.due_since))
    background.add(
        following("explain tasks", verdict_index.work, in_every_worker=True, due_since=unexplained.due_since)
    )
    background.add(Job("review what is captured", capture.work, in_every_process=True))
    background.add(Job("note when keys are used", access.keys.save_uses, in_every_process=True))
    background.add(Job(SEALING_JOB, ledger.work, share_while_busy=0.12, urgent=ledger.with_unsealed_entries))
    if settings.timestamp_url:
        background.add(Job("timestamp checkpoints", ledger.timestamp))
    background.add(Job("erase and expire", privacy.work))
    background.add(Job("run evaluators", evaluation.scores.work))
    # Their readers catch up by themselves, and a larger batch costs hardly more than a small one.
    trailing = partial(Job, share_while_busy=0.01, share_while_senders_queue=0.003, rest_seconds=5)
    unmonitored = Backlog(stores, prompt_monitor.read_through)
    background.add(trailing("register agents", registry.work, due_since=run_index.makeups.due_since))
    background.add(trailing("monitor prompts", prompt_monitor.work, due_since=unmonitored.due_since))
    of_arrivals: dict[str, HowFar] = {
        "the prompt monitor": prompt_monitor.read_through,
        "forwarding": partial(forwarded_through, stores.records),
    }
    sampling = Sampling(parts, privacy, Readers(of_arrivals, evaluation.scores.evaluated_through))
    alerts = Alerts(parts, metrics, evaluation, incidents)
    background.add(Job("watch for alerts", alerts.work))
    background.add(Job("sample tasks", sampling.work))

    forwarding = Forwarding(parts, ingest_is_busy)
    background.add(Job("forward spans", forwarding.work, in_every_worker=True))
    remapping = Remapping(parts, privacy)
    background.add(Job("map spans again", remapping.work))
    backups = Backups(parts, privacy.holds, access.log)
    return Services(
        stores=stores,
        gate=Gate(admin_key, access, sign_in.scope_of_session),
        access=access,
        sign_in=sign_in,
        attestations=attestations,
        capture=capture,
        ledger=ledger,
        privacy=privacy,
        preparer=preparer,
        tasks=tasks,
        receiver=receiver,
        traces=traces,
        task_progress=TaskProgress(stores, traces, tasks),
        memory_history=MemoryHistory(stores, traces),
        run_index=run_index,
        run_lists=run_lists,
        blast_radii=blast_radii,
        changes=Changes(stores.traits, run_index, verdict_index, run_lists, SampledOut(stores)),
        explanations=explanations,
        verdict_index=verdict_index,
        incidents=incidents,
        drills=Drills(stores.drills),
        drill_setter=DrillSetter(stores, preparer, tasks, explanations, run_index),
        drill_evidence=DrillEvidence(tasks, explanations),
        evaluation=evaluation,
        metrics=metrics,
        dashboards=Dashboards(stores.records, metrics),
        saved_filters=SavedFilters(stores.records),
        exports=Exports(parts, metrics),
        prompts=prompts,
        prompt_usage=PromptUsage(parts),
        prompt_monitor=prompt_monitor,
        playground=Playground(parts, prompts, evaluation),
        registry=registry,
        manifests=manifests,
        activations=activations,
        doctor=Doctor(parts),
        guardrail_trials=GuardrailTrials(parts, evaluation),
        safety=Safety(parts, activations, evaluation, incidents, registry, manifests, ledger),
        alerts=alerts,
        sampling=sampling,
        forwarding=forwarding,
        remapping=remapping,
        background=background,
        backups=backups,
        health=Health(parts, receiver, background, backups),
        begin_stopping=stopping.close,
        dispatcher=Dispatcher(stores, tasks, preparer, capture, ingest_is_busy),
        started_at=datetime.now(UTC),
        roles=settings.roles,
        grpc_port=settings.grpc_port or None if "ingest" in settings.roles else None,
        public_url=settings.public_url,
    )
