import { Link, Outlet, useNavigate } from "@tanstack/react-router";
import { ApiError } from "../../api/client";
import { useKeys } from "../../lib/keys";
import { Loaded } from "../../ui/states";
import { useEnteredDrill } from "../drills/session";
import { hindrance, useMe } from "../people/me";
import { PartialRun, SampledOutPage } from "../runs/SampledOut";
import { type List, ListBeside, useListBeside } from "./ListBeside";
import { RunHeader } from "./RunHeader";
import { TaskRuns } from "./TaskRuns";
import { useArrivingSpans } from "./useArrivingSpans";
import { useExplanationAtHand } from "./useExplanationAtHand";
import { useRun } from "./useRun";
import "./run.css";

const TABS = [
  { to: "/runs/$traceId/explanation", name: "Explanation", right: "evidence" },
  { to: "/runs/$traceId", name: "Trace", right: "traces" },
  { to: "/runs/$traceId/conversation", name: "Conversation", right: "content" },
  { to: "/runs/$traceId/comparison", name: "Comparison", right: "evidence" },
  { to: "/runs/$traceId/scores", name: "Scores", right: "evidence" },
] as const;

function Run({ list }: { list?: List }) {
  const { traceId, baseline, trace } = useRun();
  const hasCause = Boolean(useExplanationAtHand()?.findings.length);
  const { hidesCauses } = useEnteredDrill();
  const navigate = useNavigate();
  useArrivingSpans(trace.data);
  const place = { params: { traceId }, search: { baseline } };
  const me = useMe();
  const tabs = TABS.filter(({ right }) => !hindrance(me, right));
  useKeys(Object.fromEntries(tabs.map(({ to }, index) => [index + 1, () => navigate({ to, ...place })])));

  if (trace.error instanceof ApiError && trace.error.sampledOut) {
    return <SampledOutPage run={trace.error.sampledOut} />;
  }
  return (
    <Loaded query={trace} title="Run">
      {(view) => (
        <>
          <RunHeader trace={view} list={list} />
          <PartialRun trace={view} />
          <TaskRuns trace={view} />
          <nav className="tabs" aria-label="Views of the run">
            {tabs.map(({ to, name }) => (
              <Link key={to} to={to} {...place} activeOptions={{ exact: true, includeSearch: false }}>
                {name === "Explanation" && hidesCauses ? "Evidence" : name}
                {name === "Explanation" && hasCause && (
                  <span className="dot" data-tone="bad" title="A cause was found" />
                )}
              </Link>
            ))}
          </nav>
          <Outlet />
        </>
      )}
    </Loaded>
  );
}

export function RunPage() {
  const list = useListBeside(useRun().traceId);
  return (
    <div className="split">
      {list?.isShown && <ListBeside list={list} />}
      <div className="run">
        <Run list={list} />
      </div>
    </div>
  );
}
