import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type MouseEvent, useEffect, useMemo, useRef } from "react";
import { useKeys } from "../../lib/keys";
import { useExplanationAtHand } from "../run/useExplanationAtHand";
import { Ruler } from "./Bar";
import { outcomesOf } from "./outcomes";
import { ROW_HEIGHT, SpanTreeRow } from "./SpanTreeRow";
import { hasChildren, type TreeNode } from "./tree";
import type { Tree } from "./useTree";

interface Props {
  tree: Tree;
  matches?: TreeNode[];
  /** The length of the trace, when it is drawn as a waterfall. */
  waterfallMs?: number;
  onSelect: (node?: TreeNode) => void;
}

export function SpanTree({ tree, matches, waterfallMs, onSelect }: Props) {
  const { rows, selected, closed } = tree;
  const explanation = useExplanationAtHand();
  const findings = explanation?.findings ?? [];
  const outcomes = useMemo(() => outcomesOf(explanation), [explanation]);
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
    scrollPaddingStart: ROW_HEIGHT,
    scrollPaddingEnd: ROW_HEIGHT,
  });
  const matching = useMemo(() => matches && new Set(matches), [matches]);

  // Inside a collapsed branch, the selection stands at the branch's row.
  const position = useMemo(
    () => rows.findLastIndex((row) => row.index <= (selected?.index ?? -1)),
    [rows, selected],
  );
  const revealed = useRef<string>(undefined);
  useEffect(() => {
    if (position < 0 || revealed.current === selected?.span.span_id) return;
    virtualizer.scrollToIndex(position, { align: revealed.current ? "auto" : "center" });
    revealed.current = selected?.span.span_id;
  }, [position, selected, virtualizer]);

  const next = () => onSelect(rows[position + 1]);
  const previous = () => onSelect(rows[position - 1]);
  const isOpen = (node: TreeNode) => hasChildren(node) && !closed.has(node.span.span_id);
  const close = () => selected && (isOpen(selected) ? tree.toggle(selected) : onSelect(selected.parent));
  const open = () => selected && hasChildren(selected) && (isOpen(selected) ? next() : tree.toggle(selected));
  useKeys({ j: next, k: previous, h: close, l: open });

  function onClick({ target }: MouseEvent) {
    const clicked = target as Element;
    const node = tree.nodes[Number(clicked.closest<HTMLElement>("[data-index]")?.dataset.index)];
    // The tree keeps the focus, because a row leaves the page when it scrolls out of view.
    scroller.current?.focus();
    if (node && clicked.closest("button")) tree.toggle(node);
    else onSelect(node);
  }

  function onKeyDown(event: KeyboardEvent) {
    const ends = { Home: () => onSelect(rows[0]), End: () => onSelect(rows.at(-1)) };
    const action = { ArrowDown: next, ArrowUp: previous, ArrowLeft: close, ArrowRight: open, ...ends }[
      event.key
    ];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  return (
    <>
      {waterfallMs !== undefined && <Ruler totalMs={waterfallMs} />}
      <div
        ref={scroller}
        className="scroll span-tree"
        role="tree"
        aria-label="Spans"
        tabIndex={0}
        aria-activedescendant={selected && `span-${selected.span.span_id}`}
        onKeyDown={onKeyDown}
        onClick={onClick}
      >
        <div style={{ height: virtualizer.getTotalSize() }}>
          {virtualizer.getVirtualItems().map(({ index, start }) => {
            const node = rows[index] as TreeNode;
            return (
              <SpanTreeRow
                key={node.span.span_id}
                node={node}
                top={start}
                finding={findings.findIndex(({ span_id }) => span_id === node.span.span_id)}
                outcome={outcomes.get(node.span.span_id)}
                open={isOpen(node)}
                selected={index === position}
                matches={matching?.has(node)}
                waterfallMs={waterfallMs}
              />
            );
          })}
        </div>
      </div>
    </>
  );
}
