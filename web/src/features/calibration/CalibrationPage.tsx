import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { post } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { count, percent, plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { Fact, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Spend } from "../judges/Spend";
import { useMay } from "../people/me";
import { evaluatorPath } from "../scores/queries";
import { Interval, intervalText, Matrix, Trend } from "./charts";
import { LabelledRuns } from "./LabelledRuns";
import { kappaText, WithJudge } from "./parts";
import { calibrationQueries, type Report, type Version } from "./queries";

const route = getRouteApi("/evaluation/calibration");

const COLUMNS: Column<Version>[] = [
  { name: "Version", width: 90, cell: ({ version }) => `Version ${version}` },
  { name: "Model", width: 170, cell: ({ model }) => model },
  { name: "Agreement, with its 95% interval", cell: ({ agreement }) => <Interval agreement={agreement} /> },
  { name: "Kappa", width: 90, numeric: true, cell: ({ kappa }) => kappaText(kappa) },
  { name: "Compared", width: 90, numeric: true, cell: ({ agreement }) => count(agreement.compared) },
  { name: "Could not score", width: 120, numeric: true, cell: ({ unscored }) => count(unscored) },
  { name: "Not judged", width: 100, numeric: true, cell: ({ not_judged }) => count(not_judged) },
];

function Unjudged({ name, version }: { name: string; version: Version }) {
  const path = `${evaluatorPath(name)}/calibration/judgements?version=${version.version}`;
  const judge = useChange<void>(() => post(path, undefined));
  const mayJudge = useMay("judge");
  const due = version.not_judged + version.unscored;
  if (judge.error) return <Notice tone="bad">{judge.error.message}</Notice>;
  if (version.waiting) return <Notice tone="accent">Judging: {plural(version.waiting, "run")} to go.</Notice>;
  if (!due) return null;
  return (
    <div className="row wrap">
      <span className="muted">This version has no answer for {plural(due, "labelled run")}.</span>
      {mayJudge && (
        <button type="button" className="button" disabled={judge.isPending} onClick={() => judge.mutate()}>
          Judge {due === 1 ? "it" : "them"} now
        </button>
      )}
    </div>
  );
}

function Figures({ report, version }: { report: Report; version: Version }) {
  const { agreement } = version;
  const among = report.among_labellers;
  return (
    <>
      <dl className="figures">
        <Fact name="Agreement">
          {agreement.compared ? `${percent(agreement.share)} of ${count(agreement.compared)}` : "–"}
        </Fact>
        <Fact name="95% interval">{agreement.compared > 0 && intervalText(agreement)}</Fact>
        <Fact name="Cohen's kappa">{kappaText(version.kappa)}</Fact>
        <Fact name="Weighted kappa">
          {version.weighted_kappa !== null && kappaText(version.weighted_kappa)}
        </Fact>
        <Fact name="Could not score">{count(version.unscored)}</Fact>
        <Fact name="Labellers among themselves">
          {among.compared > 0 && `${percent(among.share)} of ${count(among.compared)}`}
        </Fact>
      </dl>
      {version.kappa === null && agreement.compared > 0 && (
        <p className="faint small">
          Kappa is undefined while people and the judge give only one answer. Label some runs of another kind.
        </p>
      )}
      {version.other_labels > 0 && (
        <p className="faint small">
          Left out: {plural(version.other_labels, "run")} labelled with choices that this version does not
          have.
        </p>
      )}
    </>
  );
}

function Measured({ report }: { report: Report }) {
  const { version: wanted, show, people, judge } = route.useSearch();
  const name = report.evaluator;
  const version = report.versions.find((one) => String(one.version) === wanted) ?? report.versions[0];
  if (!version || !report.labelled) {
    return (
      <Empty title="Nobody has labelled a run for this judge">
        <p>Label some under Labelling. With fifty, the agreement is known to within ten or fifteen points.</p>
      </Empty>
    );
  }
  return (
    <>
      <Section title={`Version ${version.version}`} hint={version.model}>
        <Figures report={report} version={version} />
        <Unjudged key={version.version} name={name} version={version} />
      </Section>
      <div className="calibration-charts">
        <Section title="Confusion matrix" hint="A cell leads to its runs">
          <Matrix version={version} chosen={{ people, judge }} />
        </Section>
        <Section title="Trend" hint={`Agreement by the ${report.trend_period} of labelling`}>
          <Trend trend={version.trend} />
        </Section>
      </div>
      <Section title="Versions" hint="Each against the same labels">
        <div className="card judge-versions">
          <Table
            label="Versions"
            columns={COLUMNS}
            rows={report.versions}
            rowKey={(one) => String(one.version)}
            link={(one) => ({
              to: "/evaluation/calibration",
              search: { evaluator: name, version: String(one.version) },
            })}
          />
        </div>
      </Section>
      <LabelledRuns name={name} version={version} chosen={{ show, people, judge }} />
    </>
  );
}

function OfJudge({ name, picker }: { name: string; picker: ReactNode }) {
  const report = useQuery(calibrationQueries.report(name));
  const mayLabel = useMay("judge");
  useRowKeys();
  return (
    <>
      <div className="row wrap">
        {picker}
        {report.data && (
          <span className="muted">
            {plural(report.data.labelled, "run")} labelled by {plural(report.data.labellers, "labeller")}
          </span>
        )}
        <Link to="/evaluation/evaluators" search={{ name }} className="button push">
          Rubric
        </Link>
        {mayLabel && (
          <Link to="/evaluation/queue" search={{ evaluator: name }} className="button primary">
            Label runs
          </Link>
        )}
      </div>
      <Loaded query={report}>{(loaded) => <Measured report={loaded} />}</Loaded>
      <Spend key={report.dataUpdatedAt} />
    </>
  );
}

export function CalibrationPage() {
  return (
    <AreaPage area="Evaluation" wide>
      <WithJudge evaluator={route.useSearch().evaluator}>
        {(name, picker) => <OfJudge name={name} picker={picker} />}
      </WithJudge>
    </AreaPage>
  );
}
