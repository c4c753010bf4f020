import { cost, count, duration, percent, plural } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { RunsLink } from "./marks";
import { type ReleaseComparison, releaseName } from "./queries";

type Outcome = ReleaseComparison["outcomes"][number];

const FIGURES: Record<Outcome["unit"], (value: number) => string> = {
  share: percent,
  value: new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 }).format,
  usd: (usd) => cost(Math.max(usd, 0)),
  ms: duration,
};

function Figure({ outcome, side }: { outcome: Outcome; side: "before" | "after" }) {
  const [estimate, figure] = [outcome[side], FIGURES[outcome.unit]];
  if (!estimate) return <span className="faint">–</span>;
  const { value, low, high, runs, filter } = estimate;
  return (
    <div className="outcome number">
      <span>
        <RunsLink filter={filter} title={`Of ${plural(runs, "run")}`}>
          {figure(value)}
        </RunsLink>{" "}
        {estimate.count !== null && (
          <span className="muted small">
            {count(estimate.count)} of {count(runs)}
          </span>
        )}
      </span>
      {low !== null && high !== null && (
        <span className="faint small">
          {figure(low)} to {figure(high)}
        </span>
      )}
    </div>
  );
}

function Verdict({ outcome: { verdict, better } }: { outcome: Outcome }) {
  if (verdict === "too_few") return <span className="faint small">Too few to tell</span>;
  if (verdict === "no_clear_difference") return <span className="muted small">No clear difference</span>;
  return (
    <Badge tone={better && better !== verdict ? "bad" : "accent"}>
      {verdict === "higher" ? "Higher" : "Lower"}
      {better && (better === verdict ? ", better" : ", worse")}
    </Badge>
  );
}

export function Outcomes({ found }: { found: ReleaseComparison }) {
  const figures = (["before", "after"] as const).map(
    (side): Column<Outcome> => ({
      name: side,
      width: 136,
      wraps: true,
      header: (
        <div className="truncate" title={found[side].release}>
          {releaseName(found[side].release)} ·{" "}
          <RunsLink filter={found[side].filter}>{plural(found[side].runs, "run")}</RunsLink>
        </div>
      ),
      cell: (outcome) => <Figure outcome={outcome} side={side} />,
    }),
  );
  const columns: Column<Outcome>[] = [
    { name: "Outcome", wraps: true, cell: ({ name }) => name },
    ...figures,
    { name: "Verdict", width: 136, cell: (outcome) => <Verdict outcome={outcome} /> },
  ];
  return (
    <>
      <div className="card">
        <Table
          label="Outcomes"
          columns={columns}
          rows={found.outcomes}
          rowKey={(outcome) => `${outcome.name} ${(outcome.before ?? outcome.after)?.filter}`}
        />
      </div>
      <p className="faint small">
        These are the whole runs that the agent took part in. Traffic may have changed between the releases
        too, so a difference is not proof that a change caused it.
      </p>
    </>
  );
}
