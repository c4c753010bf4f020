"""The nodes from which a call's arguments came, back through any rewrites of memory."""

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.diagram.sketch import Sketch, lapse_between
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument, Flow
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.origins import likeliest_source
from butfor.server.analysis.provenance import Lineage
from butfor.server.model.causal_graph import CausalNode, NodeRole

_MOST_SOURCES = 4
_MOST_ARGUMENTS = 30
_MOST_REVISIONS = 4
_TITLES = {"user": "The user's message", "instructions": "The instructions", "memory": "An earlier reply"}


def passage_node(sketch: Sketch, passage: Passage, detail: str) -> CausalNode:
    if passage.kind == "tool_result":
        key = passage.step.ref if passage.step.span.kind in ("tool", "action") else passage.call
        return sketch.node("source", passage.step, f"Result of {passage.holder}", detail, key)
    title = (
        "The delegated task"
        if passage.is_relayed
        else _TITLES.get(passage.kind, f"Document {passage.holder}")
    )
    role: NodeRole = "request" if passage.kind == "user" else "source"
    return sketch.node(role, passage.step, title, detail, (passage.step.ref, passage.kind, passage.holder))


def _holding(sketch: Sketch, flow: Flow, passage: Passage, argument: Argument) -> CausalNode:
    if passage.field and not passage.is_outside_prose:
        return passage_node(
            sketch, passage, f"{passage.field.replace('[]', '')} {wording.shown(passage.text)}"
        )
    return passage_node(sketch, passage, f"“{wording.excerpt(flow, passage, argument.leaf.value, lead=60)}”")


def _remembered(sketch: Sketch, lineage: Lineage, argument: Argument) -> CausalNode:
    oldest_first = lineage.revisions[::-1]
    shown = oldest_first[:1] + oldest_first[1:][1 - _MOST_REVISIONS :]
    last = _holding(sketch, shown[0].graph.flow, lineage.origin, argument) if lineage.origin else None
    previous = None
    for revision in shown:
        validation = f", validation {revision.validation}" if revision.validation else ""
        detail = f"{wording.revision(revision.step)}{validation}"
        node = sketch.node("memory", revision.step, f"Saved by {revision.graph.trace.workflow}", detail)
        label = lapse_between(previous, revision.step) if previous else ""
        sketch.edge(last, node, "revision" if previous else "value", label)
        last, previous = node, revision.step
    read = sketch.node("memory", lineage.read, "Read from memory", wording.revision(lineage.read))
    sketch.edge(last, read, "revision", lapse_between(previous, lineage.read) if previous else "")
    return read


def draw_sources(sketch: Sketch, case: Case, call: Call, target: CausalNode, faulty: set[str]) -> None:
    """The arguments at fault come first, so that theirs are among the few sources that are drawn."""
    arguments = sorted(case.graph.arguments(call), key=lambda argument: argument.leaf.path not in faulty)
    drawn: set[int] = set()
    for argument in arguments[:_MOST_ARGUMENTS]:
        if len(drawn) >= _MOST_SOURCES:
            break
        if lineage := case.lineage(call, argument):
            node = _remembered(sketch, lineage, argument)
        elif source := likeliest_source(case, call, argument):
            node = _holding(sketch, case.graph.flow, source, argument)
        else:
            continue
        drawn.add(node.id)
        sketch.edge(node, target, "value", argument.leaf.path)
