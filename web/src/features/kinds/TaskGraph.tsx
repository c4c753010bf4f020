import { Graph, layout } from "@dagrejs/dagre";
import { useId, useMemo } from "react";
import { JumpLink } from "../span/JumpLink";
import { STATES, type Step } from "./Steps";

const NODE = { width: 148, height: 44 };
const MARGIN = 14;
// Beyond these the picture says less than the list, and laying it out holds up the page.
const MOST_TASKS = 60;
const MOST_DEPENDENCIES = 120;

interface Point {
  x: number;
  y: number;
}

export function isDrawable(steps: Step[]): boolean {
  const dependencies = steps.reduce((sum, step) => sum + step.depends_on.length, 0);
  return steps.length <= MOST_TASKS && dependencies > 0 && dependencies <= MOST_DEPENDENCIES;
}

/** Leaves the foot of one task and enters the head of the next, passing the layout's points between. */
function curve(from: Point, between: Point[], to: Point): string {
  const side = (Math.sign(to.y - from.y) * NODE.height) / 2;
  let at = { x: from.x, y: from.y + side };
  let path = `M${at.x},${at.y}`;
  for (const next of [
    ...(between.length > 1 ? between.slice(1, -1) : []),
    { x: to.x, y: to.y - side * 1.05 },
  ]) {
    const middle = (at.y + next.y) / 2;
    path += `C${at.x},${middle} ${next.x},${middle} ${next.x},${next.y}`;
    at = next;
  }
  return path;
}

function arrange(steps: Step[]) {
  const graph = new Graph().setGraph({ nodesep: 14, ranksep: 34, marginx: MARGIN, marginy: MARGIN });
  const ties = steps.flatMap((step, to) =>
    step.depends_on.map((from) => ({
      from: `${from}`,
      to: `${to}`,
      broken: step.began_before.includes(from),
    })),
  );
  for (const place of steps.keys()) graph.setNode(`${place}`, { ...NODE });
  for (const { from, to } of ties) graph.setEdge(from, to, {});
  layout(graph);
  const { width, height } = graph.graph();
  return {
    size: { width, height },
    centres: steps.map((_, place): Point => graph.node(`${place}`)),
    arrows: ties.map(({ from, to, broken }) => ({
      path: curve(graph.node(from), graph.edge(from, to).points.slice(1, -1), graph.node(to)),
      broken,
    })),
  };
}

function TaskNode({ step, centre }: { step: Step; centre: Point }) {
  const { Icon, tone, words } = STATES[step.state];
  const last = step.calls.at(-1);
  const look = {
    className: "task-node",
    title: step.name,
    style: { ...NODE, left: centre.x - NODE.width / 2, top: centre.y - NODE.height / 2 },
    "data-tone": tone,
    "data-state": step.state,
  };
  const face = (
    <>
      <code className="truncate">{step.name}</code>
      <span className="row small">
        <Icon />
        <span className="truncate">{(step.state === "ran" && step.stated_status) || words}</span>
      </span>
    </>
  );
  return last ? (
    <JumpLink span={last.span} {...look}>
      {face}
    </JumpLink>
  ) : (
    <div {...look}>{face}</div>
  );
}

export function TaskGraph({ steps }: { steps: Step[] }) {
  const head = useId();
  const { size, centres, arrows } = useMemo(() => arrange(steps), [steps]);
  return (
    <figure className="task-graph" aria-label="Task graph">
      <div style={size}>
        <svg {...size} aria-hidden="true">
          <marker
            id={head}
            viewBox="0 0 6 6"
            refX="6"
            refY="3"
            markerWidth="5"
            markerHeight="5"
            orient="auto"
          >
            <polygon points="0,0 6,3 0,6" fill="context-stroke" />
          </marker>
          {arrows.map(({ path, broken }) => (
            <path key={path} d={path} data-broken={broken} markerEnd={`url(#${head})`} />
          ))}
        </svg>
        {centres.map(
          (centre, place) => steps[place] && <TaskNode key={place} step={steps[place]} centre={centre} />,
        )}
      </div>
    </figure>
  );
}
