import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { compact, cost, count, duration, percent, plural } from "../../lib/format";
import { Empty, Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { SIGNS } from "./Monitor";
import { LabelBadge, PeriodPicker, RunsLink, usePeriod, VersionLink, versionName } from "./parts";
import { type Monitoring, type Prompt, promptQueries, type VersionUsage } from "./queries";

interface Line {
  name: ReactNode;
  cell: (usage: VersionUsage) => ReactNode;
}

const NONE = <span className="faint">–</span>;
const WHILE_BEHIND_MS = 3000;

function share({ runs, filter }: VersionUsage["failed"], of: number) {
  if (!runs) return <span className="faint">0</span>;
  return (
    <>
      <span className="faint small">{percent(runs / of)}</span>{" "}
      <RunsLink filter={filter}>{count(runs)}</RunsLink>
    </>
  );
}

function ofCalls(name: string, figure: (calls: VersionUsage["calls"]) => string, order?: string): Line {
  return {
    name,
    cell: ({ calls, filter }) =>
      calls.count ? (
        <RunsLink filter={filter} order={order}>
          {figure(calls)}
        </RunsLink>
      ) : (
        NONE
      ),
  };
}

const RUNS: Line[] = [
  { name: "Runs", cell: ({ runs, filter }) => <RunsLink filter={filter}>{count(runs)}</RunsLink> },
  { name: "Failed", cell: ({ failed, runs }) => share(failed, runs) },
  { name: "Rated good", cell: ({ rated_good, runs }) => share(rated_good, runs) },
  { name: "Rated bad", cell: ({ rated_bad, runs }) => share(rated_bad, runs) },
  { name: "First run", cell: ({ first_at }) => <Time at={first_at} /> },
  { name: "Last run", cell: ({ last_at }) => <Time at={last_at} /> },
];

const CALLS: Line[] = [
  ofCalls("Calls", (calls) => count(calls.count)),
  {
    name: "Errors",
    cell: ({ calls, filter }) =>
      calls.count ? share({ runs: calls.failed, filter: `${filter} and errors > 0` }, calls.count) : NONE,
  },
  ofCalls("Tokens in / out", (calls) => `${compact(calls.input_tokens)} / ${compact(calls.output_tokens)}`),
  ofCalls(
    "Cost",
    (calls) => cost(calls.cost) + (calls.unpriced ? ` (${count(calls.unpriced)} unpriced)` : ""),
    "costliest",
  ),
  ofCalls("Cost of a call", (calls) => cost(calls.cost && calls.cost / calls.priced), "costliest"),
  ofCalls("Median latency", (calls) => duration(calls.median_ms), "slowest"),
  ofCalls("95th percentile", (calls) => duration(calls.p95_ms), "slowest"),
];

export function Scored({ scored, passed, failed, mean }: VersionUsage["scores"][number]) {
  const judged = passed.runs + failed.runs;
  const average = mean !== null && `mean ${Number(mean.toPrecision(3))}`;
  if (!judged) return <RunsLink filter={scored.filter}>{average || plural(scored.runs, "run")}</RunsLink>;
  return (
    <>
      <RunsLink filter={passed.filter}>{percent(passed.runs / judged)} passed</RunsLink>
      <div className="faint small">
        {average && `${average} · `}
        <RunsLink filter={failed.filter}>{count(failed.runs)}</RunsLink> of {count(judged)} failed
      </div>
    </>
  );
}

function scoreLines(versions: VersionUsage[]): Line[] {
  const names = new Set(versions.flatMap(({ scores }) => scores.map(({ evaluator }) => evaluator)));
  return [...names].map((name) => ({
    name,
    cell: ({ scores }) => {
      const found = scores.find(({ evaluator }) => evaluator === name);
      return found ? <Scored {...found} /> : NONE;
    },
  }));
}

function incidentLines(versions: VersionUsage[]): Line[] {
  const headlines = new Map(
    versions.flatMap(({ incidents }) => incidents.map((one) => [one.id, one.headline])),
  );
  return [...headlines].map(([id, headline]) => ({
    name: (
      <Link to="/incidents/$id" params={{ id }} className="link">
        {headline}
      </Link>
    ),
    cell: ({ incidents, runs }) => {
      const found = incidents.find((one) => one.id === id);
      return found ? share(found, runs) : NONE;
    },
  }));
}

function hitLines(found: Monitoring["versions"]): Line[] {
  return SIGNS.map(({ sign, name }) => ({
    name,
    cell: ({ version }) => {
      const hits = found.find((one) => one.version === version)?.hits[sign];
      if (!hits) return <span className="faint">0</span>;
      return (
        <Link
          from="/prompts/$name"
          search={(search) => ({ ...search, view: "monitor", version, sign })}
          className="link"
        >
          {count(hits)}
        </Link>
      );
    },
  }));
}

function SideBySide({ name, held, versions }: { name: string; held?: Prompt; versions: VersionUsage[] }) {
  const monitoring = useQuery(promptQueries.monitoring({ prompt: name }, usePeriod())).data;
  const groups: [string, Line[]][] = [
    ["Runs that used it", RUNS],
    ["Model calls that carry it", CALLS],
    ["Scores", scoreLines(versions)],
    ["Incidents", incidentLines(versions)],
    ["Monitor", monitoring?.versions.length ? hitLines(monitoring.versions) : []],
  ];
  return (
    <table className="table prompt-usage" aria-label="Usage">
      <thead>
        <tr>
          <th>Version</th>
          {versions.map(({ version }) => (
            <th key={version} className="numeric">
              <span className="row wrap">
                {held?.labels
                  .filter((one) => String(one.version) === version)
                  .map(({ label }) => (
                    <LabelBadge key={label} label={label} />
                  ))}
                <strong className="truncate">
                  {held ? <VersionLink name={name} version={version} /> : versionName(version)}
                </strong>
              </span>
            </th>
          ))}
        </tr>
      </thead>
      {groups
        .filter(([, lines]) => lines.length)
        .map(([title, lines]) => (
          <tbody key={title}>
            <tr className="prompt-group">
              <th scope="rowgroup">{title}</th>
              <td colSpan={versions.length} />
            </tr>
            {lines.map((line, index) => (
              <tr key={index}>
                <th scope="row" className="prose">
                  {line.name}
                </th>
                {versions.map((usage) => (
                  <td key={usage.version} className="numeric">
                    {line.cell(usage)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        ))}
    </table>
  );
}

export function Usage({ name, held }: { name: string; held?: Prompt }) {
  const usage = useQuery({
    ...promptQueries.usage(name, usePeriod()),
    refetchInterval: ({ state }) => (state.data?.lag_seconds ? WHILE_BEHIND_MS : false),
  });
  const { lag_seconds: lag, versions_left_out: leftOut } = usage.data ?? {};
  return (
    <>
      <div className="toolbar row prompt-bar">
        <span className="faint small grow prompt-aside">
          Each figure opens its runs. {Boolean(lag) && "The latest are not all counted or explained yet. "}
          {leftOut ? `Left out: ${plural(leftOut, "earlier version")}. Choose a shorter period.` : ""}
        </span>
        <PeriodPicker />
      </div>
      <div className="scroll">
        <Loaded query={usage}>
          {({ versions }) =>
            versions.length ? (
              <SideBySide name={name} held={held} versions={versions} />
            ) : (
              <Empty title="No run in this period names the prompt">
                <p>
                  A model call carries the version when its prompt comes from <code>butfor.prompt</code>, or
                  when it has the attribute <code>butfor.artifact.prompt.{name}</code>.
                </p>
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
