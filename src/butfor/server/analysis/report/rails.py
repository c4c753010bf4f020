"""The causal graph laid out for paper: a row for each node, and its edges as lines beside the rows."""

from dataclasses import dataclass

from butfor.server.model.causal_graph import CausalEdge, CausalGraph

ROW_HEIGHT = 52
_LANE_WIDTH = 12
_DOT_HEIGHT = 14


@dataclass(frozen=True, slots=True)
class Rails:
    width: int
    dot: tuple[int, int]  # within a row
    rows: list[list[tuple[str, CausalEdge]]]  # the SVG paths that cross each, so that a page may end anywhere


def _lanes(edges: list[CausalEdge]) -> list[int]:
    """An edge to the next row runs straight down, and the others each in the innermost free lane."""
    taken: set[tuple[int, int]] = set()
    lanes = []
    for edge in edges:
        rows = range(edge.source, edge.target)
        free = (lane for lane in range(1, len(edges) + 1) if taken.isdisjoint((lane, row) for row in rows))
        lanes.append(next(free) if len(rows) > 1 else 0)
        taken.update((lanes[-1], row) for row in rows)
    return lanes


def rails(graph: CausalGraph) -> Rails:
    edges = sorted(graph.edges, key=lambda edge: edge.target - edge.source)
    lanes = _lanes(edges)
    x, y = _LANE_WIDTH * max(lanes, default=0) + 8, _DOT_HEIGHT
    rows: list[list[tuple[str, CausalEdge]]] = [[] for _ in graph.nodes]
    for edge, lane in zip(edges, lanes, strict=True):
        side = x - _LANE_WIDTH * lane
        rows[edge.source].append((f"M{x} {y}Q{side} {y} {side} {2 * y}V{ROW_HEIGHT}", edge))
        for row in rows[edge.source + 1 : edge.target]:
            row.append((f"M{side} 0V{ROW_HEIGHT}", edge))
        rows[edge.target].append((f"M{side} 0Q{side} {y} {x} {y}", edge))
    return Rails(x + 14, (x, y), rows)
