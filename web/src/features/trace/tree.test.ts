import { expect, test } from "vitest";
import type { SpanRow } from "../../api/types";
import { buildTree, neighbour, visibleRows } from "./tree";

function span(span_id: string, depth: number, fields: Partial<SpanRow> = {}): SpanRow {
  return { span_id, depth, status: "ok", duplicate_of: null, usage: null, ...fields } as SpanRow;
}

const usage = { input_tokens: 10, output_tokens: 5, cached_input_tokens: 0, cost: 0.25 };
const SPANS = [
  span("root", 0),
  span("wrapper", 1, { duplicate_of: "call" }),
  span("call", 2, { usage }),
  span("step", 1),
  span("failed", 2, { status: "error", usage: { ...usage, cost: null } }),
  span("orphan", 0),
];
const nodes = buildTree(SPANS, (row) => row.duplicate_of !== null);

test("a folded span hands its children to its parent", () => {
  expect(nodes.map((node) => [node.span.span_id, node.depth, node.duplicates])).toEqual([
    ["root", 0, 0],
    ["call", 1, 1],
    ["step", 1, 0],
    ["failed", 2, 0],
    ["orphan", 0, 0],
  ]);
});

test("errors, tokens and cost add up along the path to the root", () => {
  expect(nodes.map((node) => node.errorBelow)).toEqual([true, false, true, false, false]);
  expect(nodes.map((node) => node.tokens)).toEqual([30, 15, 15, 15, 0]);
  expect(nodes.map((node) => node.cost)).toEqual([0.25, 0.25, null, null, null]);
});

test("a collapsed branch hides its descendants only", () => {
  const shown = (closed: string) => visibleRows(nodes, new Set([closed])).map((node) => node.span.span_id);
  expect(shown("step")).toEqual(["root", "call", "step", "orphan"]);
  expect(shown("root")).toEqual(["root", "orphan"]);
});

test("stepping through matches goes round at both ends", () => {
  const matches = nodes.slice(1, 4);
  expect(neighbour(matches, nodes[1], 1)).toBe(nodes[2]);
  expect(neighbour(matches, nodes[3], 1)).toBe(nodes[1]);
  expect(neighbour(matches, nodes[1], -1)).toBe(nodes[3]);
});

test("a chain of 50,000 spans needs no recursion", () => {
  const chain = Array.from({ length: 50_000 }, (_, depth) => span(String(depth), depth));
  expect(buildTree(chain, () => false)[0]?.end).toBe(50_000);
});
