"""What lists, incidents and safety cases keep of a task's explanation."""

import hashlib
from collections.abc import Mapping
from typing import Any

import orjson

from butfor.server.analysis.guarding.tally import Tally
from butfor.server.analysis.outcome import Outcome
from butfor.server.model.sampling import Reason
from butfor.server.model.task import Task
from butfor.server.store.verdicts import VerdictRow


def _cause(task: Task, outcome: Outcome) -> dict[str, Any]:
    if not (root := outcome.root_cause):
        return {}
    identity = orjson.dumps([task.traces[0].workflow, root.category, root.code, root.subject or ""])
    return {
        "incident_id": hashlib.sha256(identity).hexdigest()[:16],
        "category": root.category,
        "code": root.code,
        "subject": root.subject or "",
        "headline": root.headline,
        "severity": root.severity,
        "party": root.party,
    }


def _guarding(tally: Tally) -> dict[str, Any]:
    """In order, so that runs which did the same have equal values."""
    writes, activations = sorted(tally.writes), sorted(tally.activations)
    return {
        "writes": writes,
        "write_counts": [tally.writes[facts] for facts in writes],
        "activations": activations,
        "activation_counts": [tally.activations[facts] for facts in activations],
        "gaps": sorted(tally.gaps),
    }


def verdict_rows(
    task: Task,
    outcome: Outcome,
    tallies: Mapping[str, Tally] | None,
    signs: Mapping[Reason, str],
) -> list[VerdictRow]:
    first, cause = task.traces[0], _cause(task, outcome)
    shared = {"baselines": outcome.baselines, "final_states": outcome.final_states, **cause}
    return [
        VerdictRow(
            trace_id=trace.trace_id,
            explained_ns=0,  # it is given one as it is stored
            leads_task=trace is first,
            start_ns=first.start_ns,
            workflow=first.workflow,
            release=first.release,
            tenant=first.tenant,
            tool_signs=dict(signs),
            **shared,
            **_guarding(tallies[trace.trace_id]) if tallies else {"has_guarding": False},
        )
        for trace in task.traces
        if trace.trace_id not in task.borrowed_from
    ]
