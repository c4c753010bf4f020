import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Download, X } from "lucide-react";
import { AreaPage } from "../../app/AreaPage";
import { shortId } from "../../lib/format";
import { queryString } from "../../lib/url";
import { DownloadLink } from "../../ui/DownloadLink";
import { Section } from "../../ui/layout";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { RangePicker } from "../filter/RangePicker";
import { useMay } from "../people/me";
import { Withheld } from "../span/Withheld";
import { EvaluatorName, isOpinion, OpinionBadge, OUTCOMES, Retry, ScoreOutcome } from "./parts";
import { type Question, type Score, scoreParameters, scoreQueries } from "./queries";
import { Summary } from "./Summary";

const route = getRouteApi("/evaluation");

const GROUPINGS = [
  { value: "", label: "By evaluator" },
  { value: "version", label: "By version" },
  { value: "release", label: "By release" },
];

const CHOICES = [
  { value: "", label: "All" },
  ...Object.entries(OUTCOMES).map(([value, { name }]) => ({ value, label: name })),
];

const NARROWINGS = [
  ["evaluator", "Evaluator"],
  ["evaluator_version", "Version"],
  ["source", "Source"],
  ["release", "Release"],
  ["rule_id", "Rule"],
] as const;

const COLUMNS: Column<Score>[] = [
  { name: "Run", width: 96, cell: ({ trace_id }) => <code>{shortId(trace_id)}</code> },
  { name: "Evaluator", width: "18%", cell: (score) => <EvaluatorName score={score} /> },
  { name: "Outcome", width: 140, cell: (score) => <ScoreOutcome score={score} /> },
  {
    name: "Reason",
    cell: (score) => (
      <span className="row" title={score.reason ?? undefined}>
        {isOpinion(score, score.judge_model) && <OpinionBadge />}
        <span className="truncate">{score.reason ?? <Withheld />}</span>
      </span>
    ),
  },
  { name: "Release", width: 100, cell: ({ release }) => <span className="muted">{release}</span> },
  { name: "Scored", width: 140, cell: ({ created_at }) => <Time at={created_at} /> },
];

function List({ question }: { question: Question }) {
  const scores = useInfiniteQuery(scoreQueries.list(question));
  return (
    <Loaded query={scores}>
      {(rows) =>
        rows.length > 0 ? (
          <div className="card scores-table" aria-busy={scores.isPlaceholderData}>
            <Table
              label="Scores"
              columns={COLUMNS}
              rows={rows}
              rowKey={({ id }) => id}
              link={({ outcome, trace_id }) => ({
                to: outcome === "fail" ? "/runs/$traceId/explanation" : "/runs/$traceId/scores",
                params: { traceId: trace_id },
              })}
            />
            <NextPage query={scores} />
          </div>
        ) : (
          <p className="faint">No score has this outcome.</p>
        )
      }
    </Loaded>
  );
}

function NoScores() {
  const hasEvaluators = useQuery(scoreQueries.evaluators()).data?.length;
  return (
    <Empty title="No scores yet">
      <p>An evaluator checks or judges a run, and a rule runs it on live traffic or on history.</p>
      <Link to={hasEvaluators ? "/evaluation/rules" : "/evaluation/evaluators"} className="button primary">
        {hasEvaluators ? "Go to the rules" : "Make an evaluator"}
      </Link>
    </Empty>
  );
}

function Scores() {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const mayExport = useMay("export");
  const { by, ...question } = search;
  const { outcome, ...everyOutcome } = question;
  const summary = useQuery(scoreQueries.summary(everyOutcome, by));
  const rules = useQuery({ ...scoreQueries.rules(), enabled: Boolean(search.rule_id) }).data;
  const ruleName = rules?.find(({ id }) => id === search.rule_id)?.name;
  const ask = (change: typeof search) => navigate({ search: { ...search, ...change } });
  const isNarrowed = Object.values(everyOutcome).some(Boolean);
  if (summary.data?.length === 0 && !isNarrowed && !summary.isPlaceholderData) return <NoScores />;

  return (
    <>
      <div className="stack">
        <div className="row wrap">
          <Segmented
            label="Rows"
            options={GROUPINGS}
            value={by ?? ""}
            onChoose={(chosen) => ask({ by: chosen || undefined })}
          />
          <RangePicker time={question} onChoose={ask} />
          {NARROWINGS.filter(([name]) => search[name]).map(([name, title]) => (
            <button
              key={name}
              type="button"
              className="button narrowing"
              title="Remove this condition"
              onClick={() => ask({ [name]: undefined })}
            >
              <span className="faint">{title}</span>{" "}
              <span className="truncate">{(name === "rule_id" && ruleName) || search[name]}</span> <X />
            </button>
          ))}
        </div>
        <Loaded query={summary}>
          {(rows) =>
            rows.length > 0 ? (
              <>
                <Summary rows={rows} question={search} />
                <p className="faint small">
                  The latest score of each run counts. What could not be scored is in neither the pass rate
                  nor the mean.
                </p>
                <Retry
                  key={JSON.stringify(everyOutcome)}
                  question={everyOutcome}
                  runs={rows.reduce((sum, row) => sum + row.retryable, 0)}
                />
              </>
            ) : (
              <Empty title="No score matches" />
            )
          }
        </Loaded>
      </div>
      {Boolean(summary.data?.length) && (
        <Section title="Scores" hint="A failed one leads to its run's explanation">
          <div className="row wrap">
            <Segmented
              label="Outcome"
              options={CHOICES}
              value={outcome ?? ""}
              onChoose={(chosen) => ask({ outcome: chosen || undefined })}
            />
            {question.evaluator && (
              <Link to="/runs" search={{ filter: `"score.${question.evaluator}" = fail` }} className="link">
                Search the runs that fail it
              </Link>
            )}
            {mayExport && (
              <DownloadLink
                className="button push"
                path={`/scores/export${queryString(scoreParameters(question))}`}
              >
                <Download /> Export CSV
              </DownloadLink>
            )}
          </div>
          <List question={question} />
        </Section>
      )}
    </>
  );
}

export function ScoresPage() {
  return (
    <AreaPage area="Evaluation" wide>
      <Scores />
    </AreaPage>
  );
}
