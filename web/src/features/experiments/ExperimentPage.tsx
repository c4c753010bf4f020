import { useMutation, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Trash2 } from "lucide-react";
import { cost, count, duration, percent } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { Fact, PageHeader, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import {
  CaseFilter,
  CaseRow,
  criterionSummary,
  datasetOf,
  mentions,
  OUTCOMES,
  OutcomeBadge,
  Picker,
  repeatsOf,
} from "./parts";
import {
  type CaseResult,
  type CriterionTotals,
  deleteExperiment,
  type Experiment,
  experimentQuery,
  isEntry,
  plannedRuns,
  resultsQuery,
} from "./queries";
import { CaseTrials } from "./Trials";

const route = getRouteApi("/experiments/$id");

const WORST_FIRST = ["fail", "unscored", "pass"] as const;
const CRITERIA: Column<CriterionTotals>[] = [
  { name: "Criterion", wraps: true, cell: ({ name }) => name },
  { name: "Runs", wraps: true, cell: criterionSummary },
];

function Cases({ id, cases }: { id: string; cases: CaseResult[] }) {
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const change = (to: typeof search) =>
    navigate({ search: { ...search, ...to }, replace: true, resetScroll: false });
  const groups = WORST_FIRST.map((value) => {
    const members = cases.filter(({ outcome }) => outcome === value);
    return { value, ...OUTCOMES[value], members, cases: members.length };
  });
  const shown = groups
    .flatMap(({ value, members }) => (!search.show || search.show === value ? members : []))
    .filter((result) => mentions(search.q, result));
  return (
    <Section title="Cases">
      <CaseFilter groups={groups} group={search.show} sought={search.q} onChange={change} />
      <ul className="card" aria-label="Cases">
        <Gradually items={shown} reach={shown.findIndex(({ case_id }) => case_id === search.case)}>
          {(result) => (
            <CaseRow
              key={result.position}
              id={result.case_id}
              badge={<OutcomeBadge outcome={result.outcome} />}
              reason={result.reason}
              figures={[
                repeatsOf(result),
                result.cost !== null && cost(result.cost),
                duration(result.duration_ms),
              ]
                .filter(Boolean)
                .join(" · ")}
              isOpen={result.case_id === search.case}
              onToggle={() => change({ case: result.case_id === search.case ? undefined : result.case_id })}
            >
              <CaseTrials id={id} result={result} />
            </CaseRow>
          )}
        </Gradually>
        {!shown.length && <li className="card-row faint">No case to show.</li>}
      </ul>
    </Section>
  );
}

/** A stored version's page is where it is promoted. A file has none. */
function TriedPrompt({ title }: { title: string }) {
  const [name = "", version] = title.split("@");
  if (!version) return <span>{title}</span>;
  return (
    <Link to="/prompts/$name" params={{ name }} search={{ version }} className="link">
      {title}
    </Link>
  );
}

function Overview({ experiment }: { experiment: Experiment }) {
  const { id, setup, totals, runs } = experiment;
  const navigate = route.useNavigate();
  const results = useQuery(resultsQuery(experiment));
  const removal = useMutation({
    mutationFn: () => deleteExperiment(id),
    onSuccess: () => navigate({ to: "/experiments" }),
  });
  const mayDelete = useMay("judge");
  return (
    <>
      <PageHeader title={setup.name}>
        <div className="row push">
          <Picker
            label="Compare with"
            beside={experiment}
            onChoose={(baseline) =>
              navigate({ to: "/experiments/$id/comparison", params: { id }, search: { baseline } })
            }
          />
          {mayDelete && (
            <button
              type="button"
              className="button"
              onClick={() => confirm("Delete this experiment and its results?") && removal.mutate()}
            >
              <Trash2 /> Delete
            </button>
          )}
        </div>
      </PageHeader>
      <div className="scroll">
        <div className="sheet">
          {removal.error && <Notice tone="bad">{removal.error.message}</Notice>}
          <dl className="facts">
            <Fact name="Dataset">
              {setup.dataset_version === null ? (
                setup.dataset
              ) : (
                <Link
                  to="/datasets/$name"
                  params={{ name: setup.dataset }}
                  search={{ version: String(setup.dataset_version) }}
                  className="link"
                >
                  {datasetOf(experiment)}
                </Link>
              )}
            </Fact>
            <Fact name="Release">{setup.release}</Fact>
            <Fact name="Entry">{setup.entry}</Fact>
            <Fact name="Prompts tried">
              {setup.prompts.length > 0 &&
                setup.prompts.map((title) => <TriedPrompt key={title} title={title} />)}
            </Fact>
            <Fact name="Repeats">{count(setup.repeats)}</Fact>
            <Fact name="Started">
              <Time at={experiment.created_at} />
            </Fact>
            <Fact name="Id">{id}</Fact>
          </dl>
          {runs < plannedRuns(experiment) && (
            <Notice tone="warn">
              {count(runs)} of {count(plannedRuns(experiment))} runs are in.{" "}
              {isEntry(setup.entry) && (
                <>
                  If it has stopped, <code>butfor experiments run --resume</code> goes on, given the same
                  options.
                </>
              )}
            </Notice>
          )}
          <dl className="figures">
            <Fact name="Passed, of those scored">{percent(totals.pass_rate)}</Fact>
            <Fact name="Passed">{count(totals.passed)}</Fact>
            <Fact name="Failed">{count(totals.failed)}</Fact>
            <Fact name="Could not score">{count(totals.unscored)}</Fact>
            <Fact name="Not run">{totals.not_run > 0 && count(totals.not_run)}</Fact>
            <Fact name="Cost of all runs">{cost(experiment.cost)}</Fact>
            <Fact name="Median latency">{duration(experiment.duration_ms)}</Fact>
          </dl>
          <Loaded query={results}>
            {({ cases, criteria }) => (
              <>
                <Cases id={id} cases={cases} />
                {criteria.length > 0 && (
                  <Section title="Criteria">
                    <div className="card">
                      <Table
                        label="Criteria over all cases"
                        columns={CRITERIA}
                        rows={criteria}
                        rowKey={({ name }) => name}
                      />
                    </div>
                  </Section>
                )}
              </>
            )}
          </Loaded>
        </div>
      </div>
    </>
  );
}

export function ExperimentPage() {
  const experiment = useQuery(experimentQuery(route.useParams().id));
  useRowKeys();
  return (
    <Loaded query={experiment} title="Experiment">
      {(loaded) => <Overview experiment={loaded} />}
    </Loaded>
  );
}
