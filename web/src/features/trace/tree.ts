import type { SpanRow } from "../../api/types";

/** A span in the depth-first list. Its descendants are the nodes from `index + 1` up to `end`. */
export interface TreeNode {
  span: SpanRow;
  index: number;
  end: number;
  depth: number;
  parent?: TreeNode;
  /** How many spans that record the same call are folded into this one. */
  duplicates: number;
  errorBelow: boolean;
  /** Of the span and everything below it. */
  tokens: number;
  cost: number | null;
}

/** Spans for which `folds` holds are left out, and their children move up to take their place. */
export function buildTree(spans: SpanRow[], folds: (span: SpanRow) => boolean): TreeNode[] {
  const nodes: TreeNode[] = [];
  const folded = new Map<string | null, number>();
  const nearestAtDepth: (TreeNode | undefined)[] = [];
  for (const span of spans) {
    const parent = nearestAtDepth[span.depth - 1];
    nearestAtDepth[span.depth] = parent;
    if (folds(span)) {
      folded.set(span.duplicate_of, (folded.get(span.duplicate_of) ?? 0) + 1);
      continue;
    }
    const { usage } = span;
    const node = {
      span,
      parent,
      index: nodes.length,
      end: nodes.length + 1,
      depth: parent ? parent.depth + 1 : 0,
      duplicates: 0,
      errorBelow: false,
      tokens: usage ? usage.input_tokens + usage.output_tokens : 0,
      cost: usage?.cost ?? null,
    };
    nearestAtDepth[span.depth] = node;
    nodes.push(node);
  }
  for (const node of nodes.toReversed()) {
    node.duplicates = folded.get(node.span.span_id) ?? 0;
    const { parent } = node;
    if (!parent) continue;
    parent.end = Math.max(parent.end, node.end);
    parent.errorBelow ||= node.errorBelow || node.span.status === "error";
    parent.tokens += node.tokens;
    if (node.cost !== null) parent.cost = (parent.cost ?? 0) + node.cost;
  }
  return nodes;
}

export function hasChildren(node: TreeNode): boolean {
  return node.end > node.index + 1;
}

export function ancestorIds(node: TreeNode | undefined): string[] {
  const ids = [];
  for (let above = node?.parent; above; above = above.parent) ids.push(above.span.span_id);
  return ids;
}

export function visibleRows(nodes: TreeNode[], collapsed: ReadonlySet<string>): TreeNode[] {
  const rows = [];
  for (
    let node = nodes[0];
    node;
    node = nodes[collapsed.has(node.span.span_id) ? node.end : node.index + 1]
  ) {
    rows.push(node);
  }
  return rows;
}

/** The candidate after or before `from`, going round at the ends. */
export function neighbour(
  candidates: TreeNode[],
  from: TreeNode | undefined,
  step: 1 | -1,
): TreeNode | undefined {
  const index = from?.index ?? -1;
  return step === 1
    ? (candidates.find((node) => node.index > index) ?? candidates[0])
    : (candidates.findLast((node) => node.index < index) ?? candidates.at(-1));
}
