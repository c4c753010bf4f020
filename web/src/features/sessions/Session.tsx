import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { queries } from "../../api/queries";
import type { Run } from "../../api/types";
import { cost, count, duration, tokens } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { Fact, PageHeader } from "../../ui/layout";
import { ReviewBadge } from "../../ui/marks";
import { Gradually, NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { MessageView } from "../conversation/MessageView";
import { useEnteredDrill } from "../drills/session";
import { AddFeedback } from "../feedback/AddFeedback";
import { FeedbackRow } from "../feedback/FeedbackRow";
import { type FeedbackItem, feedbackQuery } from "../feedback/queries";
import { equals } from "../filter/completion";
import { useMay } from "../people/me";
import { RunIcon } from "../runs/RunTable";
import { Unlisted, unlistedRuns } from "../runs/SampledOut";
import { runLink } from "../search/useSubmitSearch";

const FEEDBACK_A_PAGE = 500;

function said(role: string, content: string | null) {
  return content && <MessageView message={{ role, parts: [{ type: "text", content }] }} />;
}

function AllMessages({ traceId }: { traceId: string }) {
  return (
    <Loaded query={useQuery(queries.conversation(traceId))}>
      {(turns) =>
        turns.length ? (
          <Gradually items={turns}>{(turn, index) => <MessageView key={index} message={turn} />}</Gradually>
        ) : (
          <p className="faint">This run recorded no messages.</p>
        )
      }
    </Loaded>
  );
}

function Exchange({ run, feedback }: { run: Run; feedback: FeedbackItem[] }) {
  const [whole, setWhole] = useState(false);
  return (
    <article className="card">
      <header className="card-row card-head row">
        <RunIcon run={run} />
        <Link {...runLink(run.trace_id)} className="link truncate" data-stop>
          {run.workflow}
        </Link>
        {run.cause && (
          <span className="bad small truncate" title={run.cause.headline}>
            {run.cause.headline}
          </span>
        )}
        <ReviewBadge review={run.review} />
        <span className="faint small number push nowrap">
          <Time at={run.started_at} /> · {duration(run.duration_ms)}
          {run.usage.cost !== null && ` · ${cost(run.usage.cost)}`}
        </span>
      </header>
      <div className="card-row stack">
        {whole ? (
          <AllMessages traceId={run.trace_id} />
        ) : (
          <>
            {said("user", run.input_preview)}
            {said("assistant", run.output_preview)}
          </>
        )}
        <div className="row small">
          <code className="faint truncate">{run.tools.join(", ")}</code>
          <button
            type="button"
            className="link push nowrap"
            aria-expanded={whole}
            onClick={() => setWhole(!whole)}
          >
            {whole ? "Show less" : "Show every message"}
          </button>
        </div>
      </div>
      {feedback.length > 0 && (
        <ul aria-label="Feedback on the run" className="exchange-feedback">
          {feedback.map((item) => (
            <FeedbackRow key={item.id} item={item} />
          ))}
        </ul>
      )}
    </article>
  );
}

export function Session({ id }: { id: string }) {
  const filter = equals("session", id);
  const runs = useInfiniteQuery(queries.runs({ filter, order: "oldest" }));
  const totals = useQuery(queries.overview({ filter })).data;
  const user = runs.data?.find((run) => run.user_id)?.user_id;
  const { hidesCauses } = useEnteredDrill();
  const seesFeedback = useMay("evidence") && !hidesCauses;
  const feedback = useInfiniteQuery({
    ...feedbackQuery({ session_id: id }, FEEDBACK_A_PAGE),
    enabled: seesFeedback,
  });
  const ofSession = feedback.data?.filter(({ target }) => target === "session") ?? [];
  const ofRun = (run: Run) =>
    feedback.data?.filter(({ target, trace_id }) => target !== "session" && trace_id === run.trace_id) ?? [];
  useRowKeys();
  return (
    <>
      <PageHeader title={`Session ${id}`}>
        <dl className="facts push">
          <Fact name="User">
            {user && (
              <Link to="/sessions" search={{ filter: equals("user", user) }} className="link truncate">
                {user}
              </Link>
            )}
          </Fact>
          <Fact name="Runs">{totals && count(totals.runs)}</Fact>
          <Fact name="Tokens">{totals && tokens(totals.usage)}</Fact>
          <Fact name="Cost">{totals && cost(totals.usage.cost)}</Fact>
        </dl>
      </PageHeader>
      <div className="scroll">
        {totals && <Unlisted overview={totals} />}
        <Loaded query={runs}>
          {(rows) =>
            rows.length ? (
              <div className="sheet narrow">
                <div className="stack">
                  {rows.map((run) => (
                    <Exchange key={run.trace_id} run={run} feedback={ofRun(run)} />
                  ))}
                  {ofSession.length > 0 && (
                    <ul className="card" aria-label="Feedback on the session">
                      {ofSession.map((item) => (
                        <FeedbackRow key={item.id} item={item} />
                      ))}
                    </ul>
                  )}
                  <NextPage query={feedback} />
                  {seesFeedback && <AddFeedback about={{ session_id: id }} />}
                </div>
              </div>
            ) : (
              !unlistedRuns(totals) && <Empty title="No run belongs to this session" />
            )
          }
        </Loaded>
        <NextPage query={runs} />
      </div>
    </>
  );
}
