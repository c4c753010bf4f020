import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Download } from "lucide-react";
import { toParameters } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { count, plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { queryString } from "../../lib/url";
import { Snippet } from "../../ui/copy";
import { DownloadLink } from "../../ui/DownloadLink";
import { Fact } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { RangePicker } from "../filter/RangePicker";
import { useMay } from "../people/me";
import { FeedbackRow } from "./FeedbackRow";
import { KINDS, RatingCounts } from "./marks";
import {
  type FeedbackItem,
  type FeedbackSummary,
  feedbackQuery,
  type Question,
  summaryQuery,
} from "./queries";
import "./feedback.css";

const route = getRouteApi("/evaluation/feedback");
const EXAMPLE = 'import butfor\n\nbutfor.feedback(trace_id, rating="bad", comment="Wrong order")';
const OTHER_KINDS = (Object.keys(KINDS) as FeedbackItem["kind"][]).filter((kind) => kind !== "rating");

function Summary({ summary: { runs, ratings, kinds, mean_rating, waiting } }: { summary: FeedbackSummary }) {
  return (
    <>
      <dl className="figures feedback-figures">
        <Fact name="Runs with feedback">{count(runs)}</Fact>
        <Fact name="Rated good">
          {kinds.rating ? `${Math.round((100 * ratings.good) / kinds.rating)}%` : null}
        </Fact>
        <Fact name="Mean rating">{mean_rating?.toFixed(2)}</Fact>
        <Fact name="Ratings">{kinds.rating ? <RatingCounts ratings={ratings} /> : null}</Fact>
        {OTHER_KINDS.map((kind) => (
          <Fact key={kind} name={KINDS[kind].plural}>
            {kinds[kind] ? count(kinds[kind]) : null}
          </Fact>
        ))}
      </dl>
      {waiting > 0 && (
        <Notice tone="neutral">
          Not shown: {plural(waiting, "item")} whose run has not arrived. Feedback waits a day for its run.
        </Notice>
      )}
    </>
  );
}

function Toolbar({ question, ask }: { question: Question; ask: (change: Question) => void }) {
  const { kind, rating } = question;
  const filter = rating ? `feedback.rating = ${rating}` : `feedback.kind ${kind ? `= ${kind}` : "!= none"}`;
  const mayExport = useMay("export");

  function choose(choice: string) {
    const [kind, rating] = choice.split(" ");
    ask({ kind: kind || undefined, rating });
  }

  return (
    <div className="row wrap">
      <select
        className="field"
        aria-label="Kind"
        value={rating ? `rating ${rating}` : (kind ?? "")}
        onChange={({ target }) => choose(target.value)}
      >
        <option value="">All feedback</option>
        <option value="rating">Ratings</option>
        <option value="rating bad">Bad ratings</option>
        <option value="rating neutral">Neutral ratings</option>
        <option value="rating good">Good ratings</option>
        {OTHER_KINDS.map((kind) => (
          <option key={kind} value={kind}>
            {KINDS[kind].plural}
          </option>
        ))}
      </select>
      <RangePicker time={question} onChoose={ask} />
      <Link to="/runs" search={{ filter }} className="link">
        List the runs
      </Link>
      {mayExport && (
        <span className="row push">
          {Object.entries({ csv: "CSV", jsonl: "JSON Lines" }).map(([format, name]) => (
            <DownloadLink
              key={format}
              path={`/feedback/export${queryString({ ...toParameters(question), format })}`}
            >
              <Download /> Export {name}
            </DownloadLink>
          ))}
        </span>
      )}
    </div>
  );
}

function AllFeedback() {
  const question = route.useSearch();
  const navigate = route.useNavigate();
  const { kind, rating, ...time } = question;
  const summary = useQuery(summaryQuery(time)).data;
  const feedback = useInfiniteQuery({ ...feedbackQuery(question), placeholderData: keepPreviousData });
  const isNarrowed = Object.values(question).some(Boolean);
  useRowKeys();
  return (
    <Loaded query={feedback}>
      {(items) => (
        <div className="stack">
          {summary && summary.runs + summary.waiting > 0 && <Summary summary={summary} />}
          {(items.length > 0 || isNarrowed) && (
            <Toolbar question={question} ask={(change) => navigate({ search: { ...question, ...change } })} />
          )}
          {items.length ? (
            <ul className="card" aria-label="Feedback" aria-busy={feedback.isPlaceholderData}>
              {items.map((item) => (
                <FeedbackRow key={item.id} item={item} namesRun />
              ))}
            </ul>
          ) : isNarrowed ? (
            <Empty title="No feedback matches" />
          ) : (
            <Empty title="No feedback yet">
              <p>
                Send users' ratings, corrections and retries from the application, or give their browser a
                token from <code>butfor.feedback_token()</code>.
              </p>
              <Snippet code={EXAMPLE} />
            </Empty>
          )}
          <NextPage query={feedback} />
        </div>
      )}
    </Loaded>
  );
}

export function FeedbackPage() {
  return (
    <AreaPage area="Evaluation" wide>
      <AllFeedback />
    </AreaPage>
  );
}
