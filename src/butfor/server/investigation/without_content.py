"""Explanations, comparisons and blast radii for a reader who lacks the right to content.

They are worked out from the whole record, so that all readers get the same cause. Here they lose every text
that quotes or paraphrases what was said, passed, returned or observed. A test lists the fields that remain.
"""

from dataclasses import replace

from butfor.server.analysis import wording
from butfor.server.analysis.aspects import summarize
from butfor.server.analysis.graph.task_graph import INSTRUCTIONS
from butfor.server.analysis.wording import general_path
from butfor.server.model.blast_radius import AffectedRun, BlastRadius
from butfor.server.model.causal_graph import CausalGraph, CausalNode
from butfor.server.model.explanation import (
    Account,
    Action,
    ArgumentOrigin,
    Comparison,
    Difference,
    EvidenceGap,
    Explanation,
    FieldDifference,
    Finding,
    OriginKind,
    Statement,
)
from butfor.server.model.labels import error_type

_WITHHELD = "You lack the right to content, so the words are not shown."
_GAP = EvidenceGap(
    "You lack the right to content, so messages, arguments, results and records are left out. "
    "The cause was worked out from all of them.",
    "content_withheld",
)
_ORIGINS: dict[OriginKind, str] = {
    "user": "the user's message",
    "instructions": "the instructions",
    "tool_result": "a tool's result",
    "document": "a document",
    "memory": "memory",
    "usual": "the same value as in good runs",
    "nowhere": "nowhere in the run",
    "unknown": "not in what was recorded of the run",
}
_CONTENT_FIELDS = ("arguments", "expected", "condition", "filters", "documents", INSTRUCTIONS)
_PLAIN_NODES = ("memory", "version", "missing")


def _finding(finding: Finding) -> Finding:
    argument = finding.argument and general_path(finding.argument)
    return replace(finding, summary=f"{finding.headline}.", evidence=[], argument=argument)


def _origin(origin: ArgumentOrigin) -> ArgumentOrigin:
    description = _ORIGINS[origin.origin]
    return replace(origin, path=general_path(origin.path), value=None, description=description, excerpt=None)


def _action(action: Action) -> Action:
    return replace(
        action,
        decisions=[
            replace(decision, reason=None, prerequisites=None, digest=None) for decision in action.decisions
        ],
        reason=None,
        proposed=None,
        arguments=None,
        withheld=list(map(general_path, action.withheld)),
        expected=replace(action.expected, fields=None, condition=None),
        attempts=[
            replace(one, error=error_type(one.error or "") or None, digest=None) for one in action.attempts
        ],
        claims=[replace(claim, text=None) for claim in action.claims],
        observations=[
            replace(seen, records=[], error=seen.error and "The source could not be read.")
            for seen in action.observations
        ],
        differences=[
            FieldDifference(one.record, general_path(one.path), None, None) for one in action.differences
        ],
        unchecked_fields=list(map(general_path, action.unchecked_fields)),
    )


def _node(node: CausalNode) -> CausalNode:
    title = "A document" if node.title.startswith("Document ") else node.title
    return replace(node, title=title, detail=node.detail if node.role in _PLAIN_NODES else "")


def _graph(graph: CausalGraph) -> CausalGraph:
    return replace(
        graph,
        nodes=list(map(_node, graph.nodes)),
        edges=[replace(edge, label="") if edge.relation == "value" else edge for edge in graph.edges],
        handoffs=[replace(handoff, scope=None) for handoff in graph.handoffs],
    )


def _true_now(whole: Explanation) -> Statement:
    if not whole.writes:
        return whole.account.true_now
    states = [f"{action.name} is {action.final_state}" for action in whole.actions]
    stated = {action.name for action in whole.actions}
    states += [f"{write.name} is unverified" for write in whole.writes if write.name not in stated]
    text = wording.listed(list(dict.fromkeys(states)))
    return replace(whole.account.true_now, text=f"{text}.")


def _account(whole: Explanation) -> Account:
    def unquoted(statement: Statement) -> Statement:
        return replace(statement, text=_WITHHELD) if statement.evidence else statement

    account = whole.account
    went_wrong = account.went_wrong
    if whole.root_cause:
        went_wrong = replace(went_wrong, text=f"{whole.root_cause.headline}.")
    elif went_wrong.evidence:
        went_wrong = replace(went_wrong, text="Nothing for certain. One step stands out.")
    return Account(
        unquoted(account.asked), _true_now(whole), account.allowed_by, unquoted(account.told), went_wrong
    )


def explanation_without_content(whole: Explanation) -> Explanation:
    return replace(
        whole,
        account=_account(whole),
        root_cause=whole.root_cause and _finding(whole.root_cause),
        findings=list(map(_finding, whole.findings)),
        remarks=[],
        writes=[replace(write, arguments=list(map(_origin, write.arguments))) for write in whole.writes],
        actions=list(map(_action, whole.actions)),
        evidence_gaps=[_GAP, *whole.evidence_gaps],
        contributing_factors=[],
        graph=_graph(whole.graph),
    )


def _difference(difference: Difference) -> Difference:
    if difference.field.partition(".")[0] not in _CONTENT_FIELDS:
        return difference
    return replace(difference, field=general_path(difference.field), value=None, baseline_value=None)


def comparison_without_content(whole: Comparison) -> Comparison:
    shown = replace(
        whole,
        differences=list(map(_difference, whole.differences)),
        steps=[replace(step, differences=list(map(_difference, step.differences))) for step in whole.steps],
    )
    # An aspect that differs names the fields that do.
    again = summarize(shown, []) if whole.aspects else []
    shown.aspects = [new if old.differs else old for old, new in zip(whole.aspects, again, strict=True)]
    return shown


def _affected(run: AffectedRun) -> AffectedRun:
    writes = [
        replace(write, carried=list(map(general_path, write.carried)), arguments=None) for write in run.writes
    ]
    return replace(run, writes=writes)


def blast_radius_without_content(whole: BlastRadius) -> BlastRadius:
    return replace(
        whole,
        rewrites=[replace(rewrite, values=[]) for rewrite in whole.rewrites],
        runs=list(map(_affected, whole.runs)),
    )
