import { useMemo, useState } from "react";
import type { SpanRow } from "../../api/types";
import { ancestorIds, buildTree, hasChildren, type TreeNode, visibleRows } from "./tree";

export type Tree = ReturnType<typeof useTree>;

/** The rows of a trace, with its duplicates and collapsed branches left out. Selecting a span reveals it. */
export function useTree(spans: SpanRow[], selectedId: string | undefined, showDuplicates: boolean) {
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());

  // A duplicate whose original lies in another trace has nothing to fold into.
  const originalOf = useMemo(() => {
    const ids = new Set<string | null>(spans.map((span) => span.span_id));
    return new Map(
      spans.filter((span) => ids.has(span.duplicate_of)).map((span) => [span.span_id, span.duplicate_of]),
    );
  }, [spans]);
  const unfolded = selectedId && originalOf.has(selectedId) ? selectedId : undefined;
  const nodes = useMemo(
    () =>
      buildTree(spans, ({ span_id }) => !showDuplicates && originalOf.has(span_id) && span_id !== unfolded),
    [spans, originalOf, showDuplicates, unfolded],
  );

  const selected = selectedId ? nodes.find((node) => node.span.span_id === selectedId) : nodes[0];
  const [revealedId, setRevealedId] = useState(selectedId);
  if (revealedId !== selectedId) {
    setRevealedId(selectedId);
    const above = new Set(ancestorIds(selected));
    if ([...above].some((id) => closed.has(id)))
      setClosed(new Set([...closed].filter((id) => !above.has(id))));
  }

  return {
    nodes,
    selected,
    originalOf,
    closed,
    rows: useMemo(() => visibleRows(nodes, closed), [nodes, closed]),
    toggle({ span }: TreeNode) {
      const next = new Set(closed);
      if (!next.delete(span.span_id)) next.add(span.span_id);
      setClosed(next);
    },
    toggleAll() {
      const branches = nodes.filter((node) => node.parent && hasChildren(node));
      setClosed(new Set(closed.size ? [] : branches.map((node) => node.span.span_id)));
    },
  };
}
