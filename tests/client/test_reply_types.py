"""The client cannot import the server's classes, so this holds its own types to the OpenAPI document."""

from typing import get_args, get_type_hints, is_typeddict

import pytest

from butfor import Client
from butfor.client.access_log import AccessLog
from butfor.client.agents import Agents
from butfor.client.alerts import AlertDestinations, AlertRules, Alerts, Deliveries, Mutes
from butfor.client.backups import Backups
from butfor.client.calibration import Calibration
from butfor.client.capture import Capture
from butfor.client.dashboards import Dashboards, SavedFilters
from butfor.client.datasets import Datasets
from butfor.client.drills import Drills
from butfor.client.erasures import Erasures
from butfor.client.experiments import Experiments
from butfor.client.feedback import Feedback
from butfor.client.forwarding import Forwarding
from butfor.client.guardrails import Guardrails
from butfor.client.incidents import Incidents
from butfor.client.issuers import Issuers
from butfor.client.judges import Judges
from butfor.client.ledger import Ledger
from butfor.client.manifests import Manifests
from butfor.client.metrics import Metrics
from butfor.client.people import People
from butfor.client.playground import Playground
from butfor.client.prices import Prices
from butfor.client.projects import Keys, Projects
from butfor.client.prompt_usage import PromptUsage
from butfor.client.prompts import Prompts
from butfor.client.reconciliation import Reconcilers
from butfor.client.remapping import Remapping
from butfor.client.replays import Replays
from butfor.client.retention import Holds, Retention
from butfor.client.safety_cases import SafetyCases
from butfor.client.sampling import Sampling
from butfor.client.tools import Tools

ROUTES = {
    "/stats": Client.stats,
    "/status": Client.status,
    "/backups": Backups.all,
    "/search": Client.search,
    "/runs": Client.runs,
    "/runs/overview": Client.overview,
    "/incidents": Incidents.all,
    "/incidents/{incident_id}": Incidents.get,
    "/blast-radius": Client.blast_radius,
    "/what-changed": Client.what_changed,
    "/drills": Drills.all,
    "/drills/scoreboard": Drills.scoreboard,
    "/drills/{drill_id}": Drills.get,
    "/traces/{trace_id}/drill-draft": Drills.draft,
    "/traces/{trace_id}/recorded-evidence": Drills.evidence,
    "/sessions": Client.sessions,
    "/users": Client.users,
    "/filter/fields": Client.filter_fields,
    "/filter/values": Client.filter_values,
    "/observations": Client.observations,
    "/reconcilers": Reconcilers.all,
    "/tools": Tools.all,
    "/prices": Prices.all,
    "/traces/{trace_id}": Client.trace,
    "/traces/{trace_id}/spans/{span_id}": Client.span,
    "/traces/{trace_id}/spans/{span_id}/progress": Client.progress,
    "/traces/{trace_id}/spans/{span_id}/memory": Client.memory_past,
    "/traces/{trace_id}/raw-spans": Client.raw_spans,
    "/traces/{trace_id}/task": Client.task,
    "/memory/history": Client.memory_history,
    "/traces/{trace_id}/conversation": Client.conversation,
    "/traces/{trace_id}/matches": Client.matches,
    "/traces/{trace_id}/explanation": Client.explanation,
    "/traces/{trace_id}/comparison": Client.comparison,
    "/datasets": Datasets.all,
    "/datasets/{name}": Datasets.get,
    "/datasets/{name}/versions": Datasets.versions,
    "/datasets/{name}/changes": Datasets.changes,
    "/datasets/{name}/cases": Datasets.cases,
    "/datasets/{name}/chat-report": Datasets.chat_report,
    "/traces/{trace_id}/case-draft": Datasets.draft,
    "/traces/{trace_id}/cases": Datasets.made_from,
    "/experiments": Experiments.all,
    "/experiments/{experiment_id}": Experiments.get,
    "/experiments/{experiment_id}/trials": Experiments.trials,
    "/experiments/{experiment_id}/results": Experiments.results,
    "/experiments/{experiment_id}/comparison": Experiments.compare,
    "/feedback": Feedback.all,
    "/feedback/summary": Feedback.summary,
    "/judges/models": Judges.models,
    "/judges/rubrics": Judges.rubrics,
    "/judges/spend": Judges.spend,
    "/traces/{trace_id}/second-opinions": Judges.second_opinions,
    "/evaluators/{name}/queue": Calibration.queue,
    "/evaluators/{name}/labels": Calibration.labels,
    "/evaluators/{name}/calibration": Calibration.report,
    "/evaluators/{name}/calibration/runs": Calibration.runs,
    "/replays/{replay_id}": Replays.get,
    "/traces/{trace_id}/replays": Replays.all,
    "/prompts": Prompts.all,
    "/prompts/{name}": Prompts.get,
    "/prompts/{name}/versions": Prompts.versions,
    "/prompts/{name}/versions/{version}": Prompts.version,
    "/prompts/{name}/diff": Prompts.diff,
    "/prompts/{name}/label-moves": Prompts.moves,
    "/prompt-usage": PromptUsage.prompts,
    "/prompt-usage/versions": PromptUsage.versions,
    "/prompt-monitor": PromptUsage.monitor,
    "/prompt-monitor/hits": PromptUsage.hits,
    "/traces/{trace_id}/spans/{span_id}/playground": Playground.recorded_call,
    "/playground/batches/{batch_id}": Playground.batch,
    "/agents": Agents.all,
    "/agent": Agents.get,
    "/agent/text": Agents.text,
    "/agent/comparison": Agents.compare,
    "/manifests": Manifests.all,
    "/manifests/history": Manifests.history,
    "/manifests/drift": Manifests.drift,
    "/guardrails": Guardrails.all,
    "/guardrails/activations": Guardrails.activations,
    "/metrics/catalogue": Metrics.catalogue,
    "/metrics/query": Metrics.get,
    "/doctor": Client.doctor,
    "/dashboards": Dashboards.save,
    "/saved-filters": SavedFilters.save,
    "/alerts": Alerts.all,
    "/alerts/{alert_id}": Alerts.get,
    "/alert-mutes": Mutes.all,
    "/alert-destinations": AlertDestinations.all,
    "/alert-deliveries": Deliveries.all,
    "/alert-rules": AlertRules.all,
    "/safety-case": SafetyCases.get,
    "/projects": Projects.all,
    "/projects/{project_id}/keys": Keys.all,
    "/access-log": AccessLog.all,
    "/me": People.me,
    "/members": People.members,
    "/invitations": People.invitations,
    "/people": People.accounts,
    "/issuers": Issuers.all,
    "/capture/report": Capture.report,
    "/retention": Retention.get,
    "/retention/preview": Retention.preview,
    "/holds": Holds.all,
    "/forwarding": Forwarding.all,
    "/remapping": Remapping.state,
    "/sampling": Sampling.get,
    "/sampling/kept": Sampling.kept,
    "/traces/{trace_id}/sampling": Sampling.of_run,
    "/erasures": Erasures.all,
    "/erasures/{erasure_id}": Erasures.get,
    "/ledger": Ledger.health,
    "/ledger/audits/{audit_id}": Ledger.audit,
}


@pytest.fixture(scope="module")
def document(server):
    return server.get("/openapi.json")


def declared_fields(hint):
    if is_typeddict(hint):
        return {name: declared_fields(field) for name, field in get_type_hints(hint).items()}
    return next(filter(None, map(declared_fields, get_args(hint))), {})


def served_fields(schema, components):
    if "$ref" in schema:
        return served_fields(components[schema["$ref"].rpartition("/")[2]], components)
    if (fields := schema.get("properties", {}).keys()) == {"items"} or {"items", "next_cursor"} <= fields:
        return served_fields(schema["properties"]["items"], components)
    if "properties" in schema:
        return {name: served_fields(field, components) for name, field in schema["properties"].items()}
    if isinstance(values := schema.get("additionalProperties"), dict):
        return served_fields(values, components)
    inner = [schema["items"]] if "items" in schema else schema.get("anyOf", [])
    return next(filter(None, (served_fields(one, components) for one in inner)), {})


@pytest.mark.parametrize("route", ROUTES)
def test_a_reply_has_the_fields_that_its_type_declares(document, route):
    reply = document["paths"][f"/api/v1{route}"]["get"]["responses"]["200"]["content"]["application/json"]
    served = served_fields(reply["schema"], document["components"]["schemas"])
    assert declared_fields(get_type_hints(ROUTES[route])["return"]) == served
