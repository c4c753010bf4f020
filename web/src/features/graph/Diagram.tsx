import {
  BaseEdge,
  type Edge,
  type EdgeProps,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useViewportStore,
} from "@xyflow/react";
import { type ReactNode, useEffect, useMemo } from "react";
import { type Arrow, arrange, curve, type Point, type Shape } from "./layout";
import "@xyflow/react/dist/base.css";
import "./graph.css";

type BoxNode = Node<{ content: ReactNode }>;
type ArrowEdge = Edge<{ course: Point & { points: Point[] } }>;

export interface Drawing {
  boxes: { id: string; content: ReactNode }[];
  arrows: (Arrow & { kind: "plain" | "value" | "link" })[];
}

const SMALLEST_ZOOM = 0.6;

function Box({ data }: NodeProps<BoxNode>) {
  return (
    <>
      <Handle type="target" position={Position.Top} isConnectable={false} />
      {data.content}
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </>
  );
}

function Line({ data, label, markerEnd }: EdgeProps<ArrowEdge>) {
  if (!data) return null;
  const { x, y, points } = data.course;
  return <BaseEdge path={curve(points)} label={label} labelX={x} labelY={y} markerEnd={markerEnd} />;
}

const NODE_TYPES = { default: Box };
const EDGE_TYPES = { default: Line };

/** Keeps the drawing centred and within the width, which changes when the evidence opens. */
function Fit({ width }: { width: number }) {
  const { setViewport } = useReactFlow();
  const room = useViewportStore((state) => state.width);
  useEffect(() => {
    const zoom = Math.max(SMALLEST_ZOOM, Math.min(1, room / width));
    setViewport({ x: Math.round((room - width * zoom) / 2), y: 0, zoom });
  }, [room, width, setViewport]);
  return null;
}

export function Diagram({ drawing, shape }: { drawing: Drawing; shape: Shape }) {
  const { nodes, edges, width, height } = useMemo(() => {
    const { boxes, arrows } = drawing;
    const { corner, course, ...size } = arrange(
      boxes.map(({ id }) => id),
      arrows,
      shape,
    );
    const nodes = boxes.map(
      ({ id, content }): BoxNode => ({
        id,
        position: corner(id),
        width: shape.width,
        height: shape.height,
        data: { content },
      }),
    );
    const edges = arrows.map(
      (arrow): ArrowEdge => ({
        id: `${arrow.source}-${arrow.target}`,
        source: arrow.source,
        target: arrow.target,
        label: arrow.label,
        className: `arrow-${arrow.kind}`,
        markerEnd: {
          type: MarkerType.ArrowClosed,
          color: `var(--${arrow.kind === "value" ? "accent" : "faint"})`,
        },
        data: { course: course(arrow) },
      }),
    );
    return { nodes, edges, ...size };
  }, [drawing, shape]);

  return (
    <div
      className="diagram"
      style={{ aspectRatio: width / height, maxHeight: height, minHeight: height * SMALLEST_ZOOM }}
    >
      <div className="diagram-canvas">
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          nodesDraggable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          zoomOnScroll={false}
          zoomOnDoubleClick={false}
          preventScrolling={false}
          panActivationKeyCode={null}
          deleteKeyCode={null}
        >
          <Fit width={width} />
        </ReactFlow>
      </div>
    </div>
  );
}
