"""Why a task went as it did."""

from butfor.server.analysis.account import give_account, is_queued
from butfor.server.analysis.action_details import describe_action
from butfor.server.analysis.baselines import Baselines
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.controls import contributing_factors
from butfor.server.analysis.causes.verdict import Verdict, reach_verdict
from butfor.server.analysis.diagram.causal_graph import causal_graph
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.findings import findings_of
from butfor.server.analysis.gaps import evidence_gaps
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.origins import origin_of
from butfor.server.model.explanation import Explanation, Statement, Write
from butfor.server.model.span import Status
from butfor.server.model.task import Task

_STATUS: dict[str, Status] = {"done": "ok", "failed": "error", "unknown": "error", "held": "paused"}


def _write(case: Case, call: Call) -> Write:
    span, (_, basis) = call.step.span, case.norms.effects.of(call.name, call.annotated)
    origins = [origin_of(case, call, argument) for argument in case.graph.arguments(call)]
    blocker = case.graph.guarding.blocker(call)
    status = _STATUS[("held" if blocker else "done") if is_queued(call) else call.outcome]
    return Write(call.name, span.trace_id, span.span_id, status, basis, origins, blocker)


def _remarks(verdict: Verdict) -> list[Statement]:
    """A wrong record that was traced to an earlier cause is the harm, which the account states."""
    doubts = (doubt for doubt in verdict.doubts if not (verdict.causes and doubt.code == "wrong_effect"))
    return [Statement(doubt.summary, doubt.step.ref) for doubt in doubts] + verdict.remarks


def explain(task: Task, baselines: Baselines, effects: ToolEffects) -> Explanation:
    case = baselines.case(task, effects)
    verdict = reach_verdict(case)
    findings = findings_of(case, verdict.causes)
    controls = (factor for cause in verdict.causes for factor in contributing_factors(case, cause))
    factors = list({factor.text: factor for factor in controls}.values())
    return Explanation(
        account=give_account(case, verdict),
        root_cause=findings[0] if findings else None,
        findings=findings,
        remarks=_remarks(verdict),
        writes=[_write(case, call) for call in case.writes],
        actions=[
            describe_action(action, observed, case.looked_up.get(action, ()))
            for action, observed in case.observations.items()
        ],
        baselines=baselines.trace_ids,
        baseline_kind=baselines.kind,
        baseline_reason=baselines.reason,
        evidence_gaps=evidence_gaps(case, verdict),
        contributing_factors=factors,
        graph=causal_graph(case, verdict.causes, factors),
    )
