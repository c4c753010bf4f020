"""Nodes and edges as they are collected, each once."""

from collections.abc import Hashable

from butfor.server.analysis import wording
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.causal_graph import CausalEdge, CausalNode, NodeRole, Relation

_LONGEST_DETAIL = 140
_LONGEST_TITLE = 60
_NOTABLE_LAPSE_NS = 60 * 10**9


class Sketch:
    def __init__(self) -> None:
        self.nodes: list[CausalNode] = []
        self._by_key: dict[Hashable, CausalNode] = {}
        self._edges: dict[tuple[int, int], tuple[Relation, list[str]]] = {}

    def find(self, key: Hashable) -> CausalNode | None:
        return self._by_key.get(key)

    def node(
        self, role: NodeRole, step: Step, title: str, detail: str = "", key: Hashable = None
    ) -> CausalNode:
        """A step has one node, unless a `key` tells several things apart that it records."""
        key = step.ref if key is None else key
        if key not in self._by_key:
            title, detail = (
                wording.shortened(title, _LONGEST_TITLE),
                wording.shortened(detail, _LONGEST_DETAIL),
            )
            agent = step.agent.span.agent if step.agent else None
            self.nodes.append(CausalNode(len(self.nodes), role, title, detail, step.ref, agent))
            self._by_key[key] = self.nodes[-1]
        return self._by_key[key]

    def edge(
        self, source: CausalNode | None, target: CausalNode, relation: Relation, label: str = ""
    ) -> None:
        if source and source is not target and (target.id, source.id) not in self._edges:
            labels = self._edges.setdefault((source.id, target.id), (relation, []))[1]
            labels += [label] if label and label not in labels else []

    def finished(self) -> tuple[list[CausalNode], list[CausalEdge]]:
        """Numbered again, so that each node stands after those that lead to it."""
        leading: dict[int, list[int]] = {node.id: [] for node in self.nodes}
        for source, target in self._edges:
            leading[target].append(source)
        numbers = {old: new for new, old in enumerate(_depth_first(leading))}
        edges = [
            CausalEdge(
                numbers[source], numbers[target], relation, wording.shortened(wording.listed(labels), 40)
            )
            for (source, target), (relation, labels) in self._edges.items()
            if numbers[source] < numbers[target]
        ]
        for node in self.nodes:
            node.id = numbers[node.id]
        return sorted(self.nodes, key=lambda node: node.id), edges


def _depth_first(leading: dict[int, list[int]]) -> list[int]:
    order: list[int] = []
    seen: set[int] = set()

    def visit(node: int) -> None:
        if node not in seen:
            seen.add(node)
            for earlier in leading[node]:
                visit(earlier)
            order.append(node)

    for node in leading:
        visit(node)
    return order


def lapse_between(earlier: Step, later: Step) -> str:
    passed = later.span.start_ns - earlier.span.end_ns
    return f"{wording.lapse(passed)} later" if passed >= _NOTABLE_LAPSE_NS else ""
