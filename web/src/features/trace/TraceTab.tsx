import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Navigate } from "@tanstack/react-router";
import { ChevronsDownUp, ChevronsUpDown, CircleAlert, Layers } from "lucide-react";
import { useMemo } from "react";
import { queries } from "../../api/queries";
import type { TraceView } from "../../api/types";
import { count, plural } from "../../lib/format";
import { useKeys } from "../../lib/keys";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Sought } from "../../ui/Text";
import { useRun } from "../run/useRun";
import { otherWarnings } from "../runs/SampledOut";
import { SpanDetail } from "../span/SpanDetail";
import { FindBox } from "./FindBox";
import { SpanTree } from "./SpanTree";
import { neighbour, type TreeNode } from "./tree";
import { useTree } from "./useTree";
import "./trace.css";

const route = getRouteApi("/runs/$traceId/");
const VIEWS = [
  { value: "tree", label: "Tree" },
  { value: "waterfall", label: "Waterfall" },
];

function Trace({ trace }: { trace: TraceView }) {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const update = (change: typeof search) =>
    navigate({ search: (old) => ({ ...old, ...change }), replace: true });
  const { find = "", view = "tree", duplicates } = search;
  const tree = useTree(trace.spans, search.span, Boolean(duplicates));
  const select = (node?: TreeNode) => node && update({ span: node.span.span_id });

  const found = useQuery({ ...queries.matches(trace.trace_id, find), enabled: find !== "" });
  const matches = useMemo(() => {
    if (!found.data) return undefined;
    const ids = new Set(found.data.map((id) => (!duplicates && tree.originalOf.get(id)) || id));
    return tree.nodes.filter((node) => ids.has(node.span.span_id));
  }, [found.data, duplicates, tree.nodes, tree.originalOf]);

  const errors = useMemo(() => tree.nodes.filter((node) => node.span.status === "error"), [tree.nodes]);
  const nextError = () => select(neighbour(errors, tree.selected, 1));
  useKeys({ e: nextError });

  const spanId = search.span ?? tree.selected?.span.span_id;
  const foldAll = tree.closed.size ? "Expand all" : "Collapse all";
  return (
    <div className="split trace" data-view={view}>
      <div className="trace-rows">
        <div className="row trace-tools">
          <FindBox
            find={find}
            matches={matches}
            selected={search.span ? tree.selected : undefined}
            onFind={(text) => update({ find: text || undefined })}
            onSelect={select}
          />
          {errors.length > 0 && (
            <button
              type="button"
              className="button bad"
              title="Next error (e)"
              aria-label={`Next error, of ${count(errors.length)}`}
              onClick={nextError}
            >
              <CircleAlert /> {count(errors.length)}
            </button>
          )}
          {tree.originalOf.size > 0 && (
            <button
              type="button"
              className="icon-button"
              title={`Show ${plural(tree.originalOf.size, "duplicate span")}`}
              aria-pressed={Boolean(duplicates)}
              onClick={() => update({ duplicates: duplicates ? undefined : "shown" })}
            >
              <Layers />
            </button>
          )}
          <button type="button" className="icon-button" title={foldAll} onClick={tree.toggleAll}>
            {tree.closed.size ? <ChevronsUpDown /> : <ChevronsDownUp />}
          </button>
          <Segmented
            label="Layout"
            options={VIEWS}
            value={view}
            onChoose={(next) => update({ view: next === "tree" ? undefined : next })}
          />
        </div>
        {(otherWarnings(trace).length > 0 || found.error) && (
          <div className="stack trace-warnings small">
            {found.error && <Notice tone="bad">{found.error.message}</Notice>}
            {otherWarnings(trace).map(({ message }) => (
              <Notice key={message} tone="warn">
                {message}
              </Notice>
            ))}
          </div>
        )}
        <SpanTree
          tree={tree}
          matches={matches}
          waterfallMs={view === "waterfall" ? trace.duration_ms : undefined}
          onSelect={select}
        />
      </div>
      <Sought value={find}>
        <div className="trace-detail">
          {spanId && <SpanDetail span={{ trace_id: trace.trace_id, span_id: spanId }} />}
        </div>
      </Sought>
    </div>
  );
}

export function TraceTab() {
  const trace = useRun().trace.data;
  const { span } = route.useSearch();
  if (!trace) return null;
  if (!span || trace.spans.some(({ span_id }) => span_id === span)) return <Trace trace={trace} />;
  // Other ids can look like a span's.
  return <Navigate to="." search={{ find: span }} replace />;
}
