import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link, Navigate } from "@tanstack/react-router";
import { ArrowLeftRight } from "lucide-react";
import { cost, count, duration, plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { PageHeader, Section } from "../../ui/layout";
import { Badge, Notice, type Tone } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { CaseFilter, CaseRow, criterionSummary, datasetOf, mentions, OUTCOMES, Picker } from "./parts";
import {
  type CaseResult,
  type ComparedCase,
  type Comparison,
  comparisonQuery,
  type Experiment,
  experimentQuery,
} from "./queries";
import { ComparedTrials } from "./Trials";

const route = getRouteApi("/experiments/$id/comparison");

const CHANGES: Record<ComparedCase["change"], { label: string; tone: Tone }> = {
  broken: { label: "Broken", tone: "bad" },
  fixed: { label: "Fixed", tone: "good" },
  unscored: { label: "Could not score", tone: "warn" },
  changed_case: { label: "Changed case", tone: "open" },
  added: { label: "Only in candidate", tone: "open" },
  removed: { label: "Only in baseline", tone: "open" },
  unchanged: { label: "Unchanged", tone: "neutral" },
};
const CRITERIA: Column<Comparison["criteria"][number]>[] = [
  { name: "Criterion", wraps: true, cell: ({ name }) => name },
  { name: "Baseline", wraps: true, cell: ({ baseline }) => criterionSummary(baseline) },
  { name: "Candidate", wraps: true, cell: ({ candidate }) => criterionSummary(candidate) },
];

const signed = new Intl.NumberFormat("en-US", { signDisplay: "exceptZero", maximumFractionDigits: 1 });

function chance(p: number): string {
  return p < 0.001 ? "p < 0.001" : `p = ${Number(p.toPrecision(2))}`;
}

function Figure({ name, value, note }: { name: string; value: string; note?: string }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{value}</dd>
      {note && <dd className="experiment-note">{note}</dd>}
    </div>
  );
}

function Measure({
  name,
  measure,
  shown,
}: {
  name: string;
  measure: Comparison["cost"];
  shown: (value: number) => string;
}) {
  return (
    measure && (
      <Figure
        name={name}
        value={`${shown(measure.baseline)} → ${shown(measure.candidate)}`}
        note={`${measure.exceeds_noise ? "Beyond" : "Within"} noise, ${chance(measure.p_value)}`}
      />
    )
  );
}

function Findings({ comparison }: { comparison: Comparison }) {
  const { counts, pass_rate: rate } = comparison;
  const tone = rate?.exceeds_noise ? (rate.difference > 0 ? "good" : "bad") : "neutral";
  return (
    <>
      <Notice tone={tone}>{comparison.conclusion}</Notice>
      <dl className="figures">
        {(["fixed", "broken", "unchanged"] as const).map((change) => (
          <Figure key={change} name={CHANGES[change].label} value={count(counts[change] ?? 0)} />
        ))}
        {rate && (
          <Figure
            name={`Pass rate over ${plural(rate.cases, "case")}`}
            value={`${signed.format(rate.difference * 100)} points`}
            note={`95% interval ${signed.format(rate.low * 100)} to ${signed.format(rate.high * 100)}, ${chance(rate.p_value)}`}
          />
        )}
        <Measure name="Mean cost of a run" measure={comparison.cost} shown={cost} />
        <Measure name="Median latency" measure={comparison.duration_ms} shown={duration} />
      </dl>
    </>
  );
}

function standing(result: CaseResult | null): string {
  if (!result) return "absent";
  const runs = result.passed + result.failed + result.unscored;
  return runs > 1 ? `${result.passed} of ${runs} passed` : OUTCOMES[result.outcome].label.toLowerCase();
}

function Cases({ baselineId, comparison }: { baselineId: string; comparison: Comparison }) {
  const { id } = route.useParams();
  const search = route.useSearch();
  const navigate = route.useNavigate();
  const change = (to: typeof search) =>
    navigate({ search: { ...search, ...to }, replace: true, resetScroll: false });
  const groups = Object.entries(CHANGES).map(([value, look]) => ({
    value,
    ...look,
    cases: comparison.counts[value] ?? 0,
  }));
  const shown = comparison.cases.filter(
    (one) => (!search.show || one.change === search.show) && mentions(search.q, one.baseline, one.candidate),
  );
  return (
    <Section title="Cases">
      <CaseFilter groups={groups} group={search.show} sought={search.q} onChange={change} />
      <ul className="card" aria-label="Cases">
        <Gradually items={shown} reach={shown.findIndex(({ case_id }) => case_id === search.case)}>
          {(one) => (
            <CaseRow
              key={one.case_id}
              id={one.case_id}
              badge={<Badge tone={CHANGES[one.change].tone}>{CHANGES[one.change].label}</Badge>}
              reason={one.candidate?.reason || one.baseline?.reason || ""}
              figures={`${standing(one.baseline)} → ${standing(one.candidate)}`}
              isOpen={one.case_id === search.case}
              onToggle={() => change({ case: one.case_id === search.case ? undefined : one.case_id })}
            >
              <ComparedTrials baselineId={baselineId} candidateId={id} compared={one} />
            </CaseRow>
          )}
        </Gradually>
        {!shown.length && <li className="card-row faint">No case to show.</li>}
      </ul>
    </Section>
  );
}

type SideProps = { name: string; own: Experiment; other: Experiment; onChoose: (id: string) => void };

function Side({ name, own, other, onChoose }: SideProps) {
  return (
    <div className="labelled">
      {name}
      <Picker label={name} beside={other} value={own} onChoose={onChoose} />
      <Link to="/experiments/$id" params={{ id: own.id }} className="link truncate">
        {[own.setup.release, datasetOf(own)].filter(Boolean).join(" on ") || "Its results"}
      </Link>
    </div>
  );
}

function Compared({ baseline, candidate }: { baseline: Experiment; candidate: Experiment }) {
  const navigate = route.useNavigate();
  const open = (before: string, after: string) =>
    navigate({ to: "/experiments/$id/comparison", params: { id: after }, search: { baseline: before } });
  const comparison = useQuery(comparisonQuery(baseline, candidate));
  return (
    <>
      <PageHeader title={`${candidate.setup.name} against ${baseline.setup.name}`} />
      <div className="scroll">
        <div className="sheet">
          <div className="row wrap">
            <Side
              name="Baseline"
              own={baseline}
              other={candidate}
              onChoose={(id) => open(id, candidate.id)}
            />
            <button
              type="button"
              className="icon-button"
              aria-label="Swap the two"
              onClick={() => open(candidate.id, baseline.id)}
            >
              <ArrowLeftRight />
            </button>
            <Side
              name="Candidate"
              own={candidate}
              other={baseline}
              onChoose={(id) => open(baseline.id, id)}
            />
          </div>
          <Loaded query={comparison}>
            {(loaded) => (
              <>
                <Findings comparison={loaded} />
                <Cases key={baseline.id + candidate.id} baselineId={baseline.id} comparison={loaded} />
                {loaded.criteria.length > 0 && (
                  <Section title="Criteria" hint="Over the runs of the fixed, broken and unchanged cases">
                    <div className="card">
                      <Table
                        label="Criteria over all cases"
                        columns={CRITERIA}
                        rows={loaded.criteria}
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

export function ComparisonPage() {
  const { id } = route.useParams();
  const { baseline: baselineId } = route.useSearch();
  const before = useQuery(experimentQuery(baselineId ?? id));
  const after = useQuery(experimentQuery(id));
  useRowKeys();
  if (!baselineId) return <Navigate to="/experiments/$id" params={{ id }} replace />;
  return (
    <Loaded query={before} title="Comparison">
      {(baseline) => (
        <Loaded query={after} title="Comparison">
          {(candidate) => <Compared baseline={baseline} candidate={candidate} />}
        </Loaded>
      )}
    </Loaded>
  );
}
