import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { ApiError, get } from "../../api/client";
import type { Reply } from "../../api/types";
import { plural } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { Section } from "../../ui/layout";
import { Badge, type Tone } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { useCommandLine } from "../people/useCommandLine";
import { Revisions } from "./Revisions";
import "./manifests.css";

type Report = Reply<"/manifests/drift">;
type Drift = Report["drift"][number];

const FILE = "manifest.toml";
const REFRESH_MS = 15_000;
const KINDS: Record<Drift["kind"], [string, Tone]> = {
  undeclared: ["Not declared", "warn"],
  other_version: ["Other version", "warn"],
  guardrail_absent: ["Did not run", "bad"],
  guardrail_in_shadow: ["In shadow", "bad"],
  guardrail_enforcing: ["Enforcing", "warn"],
};

function DriftTable({ drift }: { drift: Drift[] }) {
  return (
    <div className="card">
      <table className="table drift" aria-label="Drift">
        <thead>
          <tr>
            <th style={{ width: 130 }}>Drift</th>
            <th>What happened</th>
            <th style={{ width: 110 }} className="numeric">
              Runs
            </th>
          </tr>
        </thead>
        <tbody>
          {drift.map(({ kind, summary, runs, filter }) => (
            <tr key={filter}>
              <td>
                <Badge tone={KINDS[kind][1]}>{KINDS[kind][0]}</Badge>
              </td>
              <td className="drift-summary">{summary}</td>
              <td className="numeric">
                <Link to="/runs" search={{ filter }} className="link">
                  {plural(runs, "run")}
                </Link>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface Props {
  agent: string;
  release: string;
}

function Undeclared({ agent, release }: Props) {
  const commandLine = useCommandLine();
  const pull = commandLine({ verb: "manifests pull", words: [agent], options: { release } });
  return (
    <>
      <p className="muted">None is in force, so a change of model, prompt or tool raises no finding.</p>
      <details>
        <summary className="small link">Declare one</summary>
        <div className="stack">
          <p className="muted small">Draft it from what these runs used:</p>
          <Snippet code={`${pull} > ${FILE}`} />
          <p className="muted small">Read it, and then put it in force:</p>
          <Snippet code={commandLine({ verb: "manifests push", words: [FILE] })} />
        </div>
      </details>
    </>
  );
}

function Outcome({ report, agent, release }: Props & { report: Report }) {
  const { declaration, runs, drift, is_cut, lag_seconds } = report;
  return (
    <>
      {!declaration && <Undeclared agent={agent} release={release} />}
      {declaration && !drift.length && (
        <p className="row">
          {runs > 0 && <Badge tone="good">No drift</Badge>}
          <span className="muted">{plural(runs, "run")} held against it.</span>
        </p>
      )}
      {drift.length > 0 && <DriftTable drift={drift} />}
      {is_cut && <p className="faint small">There is more drift than is listed.</p>}
      {lag_seconds > 0 && <p className="faint small">The newest runs are not counted yet.</p>}
    </>
  );
}

export function ManifestPanel({ agent, release }: Props) {
  const query = useQuery({
    queryKey: ["/manifests/drift", agent, release],
    queryFn: ({ signal }) => get<Report>("/manifests/drift", { agent, release }, signal),
    refetchInterval: ({ state }) => (state.data?.lag_seconds ? REFRESH_MS : false),
  });
  // Manifests belong to the whole project, and a tenant's page goes on without them.
  if (query.error instanceof ApiError && query.error.status === 403) return null;
  const declaration = query.data?.declaration;
  const hint = declaration && `Revision ${declaration.revision} is in force`;
  return (
    <Section title="Manifest" hint={hint}>
      <Loaded query={query}>{(report) => <Outcome report={report} agent={agent} release={release} />}</Loaded>
      <Revisions agent={agent} release={release} />
    </Section>
  );
}
