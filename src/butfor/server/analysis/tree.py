"""Spans in the order of their tree."""

from collections.abc import Sequence
from dataclasses import dataclass

from butfor.server.model.span import Span
from butfor.server.model.trace import Node

NO_PARENT = -1


@dataclass(slots=True)
class Tree:
    nodes: list[Node]  # depth first, so a parent always stands before its children
    parents: list[int]  # by place in `nodes`


def build_tree(spans: Sequence[Span]) -> Tree:
    """True roots come first, then orphans. A loop of parents is cut at one of its spans."""
    by_id = {span.span_id: span for span in reversed(spans)}
    ordered = sorted(by_id.values(), key=lambda span: (span.start_ns, span.end_ns, span.span_id))
    children: dict[str, list[Span]] = {}
    for span in ordered:
        children.setdefault(span.parent_id, []).append(span)

    tree = Tree([], [])
    placed: set[str] = set()

    def place(root: Span) -> None:
        pending = [(root, 0, NO_PARENT)]
        while pending:
            span, depth, parent = pending.pop()
            if span.span_id in placed:
                continue
            placed.add(span.span_id)
            if below := children.get(span.span_id):
                here = len(tree.nodes)
                pending.extend([(child, depth + 1, here) for child in reversed(below)])
            tree.nodes.append(Node(span, depth))
            tree.parents.append(parent)

    for root in children.get("", ()):
        place(root)
    if len(placed) < len(ordered):
        for span in ordered:
            if span.parent_id not in by_id:
                place(span)
        for span in ordered:
            if span.span_id not in placed:
                place(_first_in_loop(span, by_id))
    return tree


def _first_in_loop(span: Span, by_id: dict[str, Span]) -> Span:
    climbed: set[str] = set()
    while span.span_id not in climbed:
        climbed.add(span.span_id)
        span = by_id[span.parent_id]
    return span
