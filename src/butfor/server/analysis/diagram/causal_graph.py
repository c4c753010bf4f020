"""The chain of each write at fault, or of the first writes where none is."""

from collections.abc import Hashable

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Suspicion
from butfor.server.analysis.diagram.agents import agents_and_handoffs
from butfor.server.analysis.diagram.sketch import Sketch
from butfor.server.analysis.diagram.sources import draw_sources, passage_node
from butfor.server.analysis.diagram.stages import draw_action, draw_calls, reply_node
from butfor.server.analysis.findings import concerned_call
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.task_graph import INSTRUCTIONS
from butfor.server.model.causal_graph import CausalGraph, CausalNode
from butfor.server.model.explanation import Statement

_MOST_CHAINS = 3
_MOST_CAUSES = 12
_OF_VERSIONS = ("superseded_version", "changed_version")


def _identity(call: Call) -> Hashable:
    return call.action or call.request


def _request(sketch: Sketch, case: Case) -> CausalNode | None:
    first = next(iter(case.graph.requests), None)
    return passage_node(sketch, first, wording.quoted(first.text)) if first else None


def _missing(sketch: Sketch, case: Case, cause: Suspicion, name: str) -> CausalNode:
    node = sketch.node(
        "missing", cause.step, f"Left out {name}", "Good runs take this step", ("missing", name)
    )
    sketch.edge(_request(sketch, case), node, "stage")
    return node


def _cause_node(
    sketch: Sketch, case: Case, cause: Suspicion, heads: dict[Hashable, CausalNode]
) -> CausalNode | None:
    """None where the cause lies in a chain that is not drawn."""
    call = concerned_call(case, cause)
    head = heads.get(_identity(call)) if call else None
    if call and not head:
        return None
    if cause.missing_step:
        node = _missing(sketch, case, cause, cause.missing_step)
        if following := head or reply_node(sketch, case):
            sketch.edge(node, following, "stage")
        return node
    if cause.code == "false_success":
        return reply_node(sketch, case)
    if (
        head
        and call
        and cause.step is call.step
        and cause.category in ("model_error", "bad_input")
        and cause.argument
    ):
        return head
    told = sketch.find((cause.step.ref, "claim")) if cause.code == "false_claim" else None
    if found := told or sketch.find(cause.step.ref) or sketch.find(call):
        return found
    node = sketch.node("step", cause.step, cause.step.name, cause.step.span.error)
    sketch.edge(head or _request(sketch, case), node, "stage")
    return node


def _draw_versions(sketch: Sketch, case: Case, cause: Suspicion, target: CausalNode) -> None:
    versions = [(name, case.graph.versions[name].step) for name in cause.changed[:2]]
    if cause.code in _OF_VERSIONS or (cause.is_drift and cause.source):
        step = next(step for step in case.graph.steps if step.ref == cause.source)
        part = cause.subject if cause.is_drift else cause.detail
        versions = [(name, step) for name in step.span.artifacts if wording.artifact(name) == part]
    for name, step in versions:
        value = step.span.artifacts.get(name) or case.graph.versions[name].value
        detail = "differ from those of good runs" if name == INSTRUCTIONS else f"version {value}"
        node = sketch.node(
            "version", step, wording.capitalized(wording.artifact(name)), detail, ("version", name)
        )
        node.is_source = cause.source == step.ref
        sketch.edge(node, target, "version")


def _draw_chains(sketch: Sketch, case: Case, causes: list[Suspicion]) -> dict[Hashable, CausalNode]:
    """The node at which each chain's arguments arrive."""
    alike: dict[Hashable, list[Call]] = {}
    for call in case.graph.calls:
        alike.setdefault(_identity(call), []).append(call)
    at_fault = list(filter(None, (concerned_call(case, cause) for cause in causes)))
    failed = [call for call in case.writes if any(cause.subject == call.name for cause in causes)]
    chosen = list(dict.fromkeys(map(_identity, at_fault or failed or ([] if causes else case.writes))))
    blamed, faulty = {cause.step for cause in causes}, {cause.argument or "" for cause in causes}
    heads = {}
    for identity in chosen[:_MOST_CHAINS]:
        call = alike[identity][0]
        if call.action:
            head = draw_action(sketch, case, call, call.action, blamed)
        else:
            head = draw_calls(sketch, case, alike[identity], blamed)
        draw_sources(sketch, case, call, head, faulty)
        sketch.edge(_request(sketch, case), head, "stage")
        heads[identity] = head
    return heads


def causal_graph(case: Case, causes: list[Suspicion], factors: list[Statement]) -> CausalGraph:
    sketch = Sketch()
    heads = _draw_chains(sketch, case, causes[:_MOST_CAUSES])
    for place, cause in enumerate(causes[:_MOST_CAUSES]):
        if node := _cause_node(sketch, case, cause, heads):
            node.findings.append(place)
            _draw_versions(sketch, case, cause, node)
    sources = {cause.source for cause in causes if cause.category == "bad_input" and not cause.changed}
    controls = {factor.evidence for factor in factors}
    for node in sketch.nodes:
        node.is_source |= node.role in ("source", "memory") and node.span in sources
        node.is_factor = node.role in ("decision", "memory") and node.span in controls
    omitted = len(set(map(_identity, case.writes)) - heads.keys())
    return CausalGraph(*sketch.finished(), omitted, *agents_and_handoffs(case.graph, causes))
