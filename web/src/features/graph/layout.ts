import { Graph, layout } from "@dagrejs/dagre";

export interface Point {
  x: number;
  y: number;
}

export interface Arrow {
  source: string;
  target: string;
  label: string;
}

export interface Shape {
  direction: "TB" | "LR";
  width: number;
  height: number;
}

const LETTER_WIDTH = 6.4;
const LABEL_HEIGHT = 16;
const MARGIN = 20;

/** The top left corner of each box, and the course of each arrow with the place of its label. */
export function arrange(ids: string[], arrows: Arrow[], { direction, width, height }: Shape) {
  const graph = new Graph();
  const ranksep = direction === "TB" ? 24 : 60;
  graph.setGraph({ rankdir: direction, ranksep, nodesep: 20, marginx: MARGIN, marginy: MARGIN });
  for (const id of ids) graph.setNode(id, { width, height });
  for (const { source, target, label } of arrows) {
    const size = label ? { width: label.length * LETTER_WIDTH + 8, height: LABEL_HEIGHT } : {};
    graph.setEdge(source, target, { ...size, labelpos: "c" });
  }
  layout(graph);
  return {
    width: graph.graph().width as number,
    height: graph.graph().height as number,
    corner: (id: string): Point => ({ x: graph.node(id).x - width / 2, y: graph.node(id).y - height / 2 }),
    course: ({ source, target }: Arrow) => graph.edge(source, target) as Point & { points: Point[] },
  };
}

/** An SVG path from the first point to the last, rounded at those between. */
export function curve(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const next = points[index + 1];
      if (index === 0 || !next) return `${index ? "L" : "M"}${x} ${y}`;
      const end = index === points.length - 2 ? next : { x: (x + next.x) / 2, y: (y + next.y) / 2 };
      return `Q${x} ${y} ${end.x} ${end.y}`;
    })
    .slice(0, points.length > 2 ? -1 : undefined)
    .join("");
}
