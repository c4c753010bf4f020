import { ChevronRight, Link2 } from "lucide-react";
import { memo, type ReactNode } from "react";
import { compact, cost, count, duration } from "../../lib/format";
import { Badge, FindingBadge, StatusIcon } from "../../ui/marks";
import { SpanName } from "../span/SpanName";
import { Bar } from "./Bar";
import { hasChildren, type TreeNode } from "./tree";

export const ROW_HEIGHT = 28;
const INDENT = 14;

interface Props {
  node: TreeNode;
  top: number;
  /** Its place in the causal chain, or -1. */
  finding: number;
  outcome: ReactNode;
  open: boolean;
  selected: boolean;
  /** Undefined while nothing is searched for. */
  matches?: boolean;
  waterfallMs?: number;
}

function Row({ node, top, finding, outcome, open, selected, matches, waterfallMs }: Props) {
  const { span } = node;
  const branches = hasChildren(node);
  return (
    <div
      id={`span-${span.span_id}`}
      className="span-row"
      role="treeitem"
      tabIndex={-1}
      aria-level={node.depth + 1}
      aria-selected={selected}
      aria-expanded={branches ? open : undefined}
      data-status={span.status}
      data-error-below={node.errorBelow}
      data-matches={matches}
      style={{ height: ROW_HEIGHT, translate: `0 ${top}px` }}
      data-index={node.index}
    >
      <div className="span-name">
        <span className="span-indent" style={{ width: node.depth * INDENT }} />
        <button
          type="button"
          className="span-toggle"
          tabIndex={-1}
          disabled={!branches}
          aria-hidden
          aria-label={open ? "Collapse" : "Expand"}
        >
          {branches && <ChevronRight />}
        </button>
        <SpanName span={span} />
        {span.status !== "ok" && <StatusIcon status={span.status} />}
        <FindingBadge place={finding} />
        {outcome}
        {span.links.length + span.linked_from.length > 0 && (
          <Link2 className="link" role="img" aria-label="Has links" />
        )}
        {node.duplicates > 0 && (
          <Badge title="Recorded by several layers and counted once">×{node.duplicates + 1}</Badge>
        )}
        {span.duplicate_of && <Badge>duplicate</Badge>}
        {branches && !open && <span className="faint small number">+{count(node.end - node.index - 1)}</span>}
      </div>
      {waterfallMs === undefined ? (
        <div className="span-figures number">
          <span title="Tokens">{node.tokens > 0 && `${compact(node.tokens)} tok`}</span>
          <span title="Cost">{node.cost !== null && cost(node.cost)}</span>
          <span title="Duration">{duration(span.duration_ms)}</span>
        </div>
      ) : (
        <Bar span={span} totalMs={waterfallMs} />
      )}
    </div>
  );
}

/** Scrolling draws only the rows that come into view. */
export const SpanTreeRow = memo(Row);
