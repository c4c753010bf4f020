import { useInfiniteQuery } from "@tanstack/react-query";
import { Eye, Pencil } from "lucide-react";
import { useState } from "react";
import type { MemoryPast, MemoryUse } from "../../api/types";
import { shortId } from "../../lib/format";
import { Badge, StatusBadge } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { JumpLink } from "../span/JumpLink";
import { type OfSpan, Panel } from "./Fields";
import { memoryHistoryQuery } from "./queries";

function Use({ use, isThis }: { use: MemoryUse; isThis: boolean }) {
  const isWrite = use.operation === "write";
  return (
    <li>
      <JumpLink span={use.span} className="line row" data-this={isThis}>
        {isWrite ? <Pencil /> : <Eye className="faint" />}
        <span className={isWrite ? "truncate" : "truncate muted"}>
          {isWrite ? "Wrote" : "Read"} {use.revision && `revision ${use.revision}`}
        </span>
        {(use.validation === "failed" || use.validation === "skipped") && (
          <Badge tone={use.validation === "failed" ? "bad" : "warn"}>validation {use.validation}</Badge>
        )}
        <StatusBadge status={use.status} />
        <span className="truncate grow faint small">
          {isThis ? "this span" : `${use.run_name} ${shortId(use.span.trace_id)}`}
        </span>
        <span className="faint small">
          <Time at={use.at} />
        </span>
      </JumpLink>
    </li>
  );
}

export function MemoryHistory({ span, past }: OfSpan & { past: MemoryPast }) {
  const [shown, setShown] = useState<"all" | "write">("all");
  const history = useInfiniteQuery(memoryHistoryQuery(past, shown === "write" ? shown : undefined));
  const aside = (
    <>
      <span className="faint small truncate grow">Latest first{past.tenant && `, for ${past.tenant}`}</span>
      <Segmented<"all" | "write">
        label="Uses to show"
        value={shown}
        onChoose={setShown}
        options={[
          { value: "all", label: "All" },
          { value: "write", label: "Writes" },
        ]}
      />
    </>
  );
  return (
    <Panel title="History" aside={aside}>
      <Loaded query={history}>
        {(uses) =>
          uses.length ? (
            <ol className="card lines">
              {uses.map((use) => (
                <Use
                  key={use.span.trace_id + use.span.span_id}
                  use={use}
                  isThis={use.span.trace_id === span.trace_id && use.span.span_id === span.span_id}
                />
              ))}
            </ol>
          ) : (
            !history.hasNextPage && <p className="muted">None is recorded.</p>
          )
        }
      </Loaded>
      {history.hasNextPage && (
        <div>
          <button
            type="button"
            className="button"
            disabled={history.isFetchingNextPage}
            onClick={() => history.fetchNextPage()}
          >
            Show earlier
          </button>
        </div>
      )}
    </Panel>
  );
}
