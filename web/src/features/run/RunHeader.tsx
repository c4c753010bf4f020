import { Link, linkOptions, useNavigate } from "@tanstack/react-router";
import { ChevronRight, ThumbsDown, ThumbsUp } from "lucide-react";
import { useEffect } from "react";
import { put, remove } from "../../api/client";
import { tracePath, useChange } from "../../api/queries";
import type { Review, TraceView } from "../../api/types";
import { cost, count, duration, label, shortId, tokens } from "../../lib/format";
import { useTitle } from "../../lib/hooks";
import { useKeys } from "../../lib/keys";
import { CopyButton } from "../../ui/copy";
import { Fact } from "../../ui/layout";
import { ReviewBadge, StatusBadge } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Time } from "../../ui/Time";
import { ReleaseRadius } from "../blast/links";
import { SetDrillLink } from "../drills/SetDrillPage";
import { useEnteredDrill } from "../drills/session";
import { ReportLink } from "../explanation/ReportLink";
import { equals } from "../filter/completion";
import { IdentityFact } from "../issuers/marks";
import { BundleLink } from "../ledger/BundleLink";
import { useMay } from "../people/me";
import { HoldLink } from "../privacy/links";
import { lastList } from "../runs/lastList";
import { WhyKept } from "../sampling/WhyKept";
import { type List, ListButtons } from "./ListBeside";

function ReviewButtons({ trace }: { trace: TraceView }) {
  const path = `${tracePath(trace.trace_id)}/review`;
  const review = useChange((outcome: Review) =>
    outcome === trace.review ? remove(path) : put(path, { outcome }),
  );
  return (
    <div className="row push">
      {review.error && (
        <span className="bad small" role="alert">
          {review.error.message}
        </span>
      )}
      <span className="faint small nowrap">This run was</span>
      <Segmented<Review>
        label="Review"
        value={trace.review}
        onChoose={review.mutate}
        options={[
          {
            value: "good",
            tone: "good",
            label: (
              <>
                <ThumbsUp /> Good
              </>
            ),
          },
          {
            value: "bad",
            tone: "bad",
            label: (
              <>
                <ThumbsDown /> Bad
              </>
            ),
          },
        ]}
      />
    </div>
  );
}

function BackToList({ traceId }: { traceId: string }) {
  const navigate = useNavigate();
  const list = linkOptions({ to: "/runs", search: lastList.selection, state: { backToList: true } });
  useKeys({ u: () => navigate(list) });
  useEffect(() => {
    lastList.traceId = traceId;
  }, [traceId]);
  return (
    <Link {...list} className="crumb" title="Back to the list (u)">
      Runs
    </Link>
  );
}

function RunsWith({ name, field, value }: { name: string; field: string; value: string | null }) {
  return (
    <Fact name={name}>
      {value && (
        <Link to="/runs" search={{ filter: equals(field, value) }} className="link truncate" title={value}>
          {value}
        </Link>
      )}
    </Fact>
  );
}

function Release({ release }: { release: string | null }) {
  return (
    <Fact name="Release">
      {release && (
        <>
          <Link
            to="/runs"
            search={{ filter: equals("release", release) }}
            className="link truncate"
            title={release}
          >
            {release}
          </Link>
          <ReleaseRadius release={release} />
        </>
      )}
    </Fact>
  );
}

export function RunHeader({ trace, list }: { trace: TraceView; list?: List }) {
  const { usage, session_id } = trace;
  const { hidesCauses } = useEnteredDrill();
  const mayJudge = useMay("judge");
  const mayDrill = useMay("judge", "content", "evidence");
  const mayReport = useMay("evidence", "content", "export");
  useTitle(`${trace.workflow} ${shortId(trace.trace_id)}`);
  return (
    <header className="run-header">
      <div className="row">
        {list && <ListButtons list={list} />}
        <BackToList traceId={trace.trace_id} />
        <ChevronRight className="faint" />
        <h1 className="truncate">{trace.workflow}</h1>
        <StatusBadge status={trace.status} />
        <code className="faint" title={trace.trace_id}>
          {shortId(trace.trace_id)}
        </code>
        <CopyButton text={() => trace.trace_id} label="Copy the trace id" />
        {!hidesCauses && mayJudge && <ReviewButtons trace={trace} />}
        {!mayJudge && (
          <span className="push">
            <ReviewBadge review={trace.review} />
          </span>
        )}
        {mayDrill && <SetDrillLink trace={trace} />}
        {!hidesCauses && mayReport && <ReportLink />}
        {!hidesCauses && <BundleLink />}
        {!hidesCauses && <HoldLink trace={trace.trace_id} />}
      </div>
      <dl className="facts">
        <Fact name="Started">
          <Time at={trace.started_at} />
        </Fact>
        <Fact name="Took">{duration(trace.duration_ms)}</Fact>
        <Fact name="Spans">{count(trace.spans.length)}</Fact>
        <Fact name="Tokens">{usage.input_tokens + usage.output_tokens > 0 && tokens(usage)}</Fact>
        <Fact name="Cost">{usage.cost !== null && cost(usage.cost)}</Fact>
        {Object.entries(trace.keys).map(([name, value]) => (
          <Fact key={name} name={label(name)}>
            <Link to="/runs" search={{ q: value }} className="link truncate">
              {value}
            </Link>
          </Fact>
        ))}
        <RunsWith name="User" field="user" value={trace.user_id} />
        <Fact name="Session">
          {session_id && (
            <Link to="/sessions" search={{ id: session_id }} className="link truncate">
              {session_id}
            </Link>
          )}
        </Fact>
        <Fact name="Task">
          {trace.task_id && (
            <Link
              to="/runs"
              search={{ q: trace.task_id }}
              className="link truncate task-id"
              title={trace.task_id}
            >
              {trace.task_id}
            </Link>
          )}
        </Fact>
        <Release release={trace.release} />
        <Fact name="Environment">{trace.environment}</Fact>
        <IdentityFact name="Tenant" identity={trace.tenant} />
        <IdentityFact name="Principal" identity={trace.principal} />
      </dl>
      <WhyKept traceId={trace.trace_id} />
    </header>
  );
}
