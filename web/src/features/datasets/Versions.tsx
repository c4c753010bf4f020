import { useInfiniteQuery } from "@tanstack/react-query";
import { Link, linkOptions } from "@tanstack/react-router";
import { count } from "../../lib/format";
import { asText } from "../../lib/json";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { knownActor } from "../people/actors";
import { type Case, type CaseChange, type Dataset, datasetQueries, type Version } from "./queries";
import { counts, gist } from "./wording";

const ACTIONS: Record<Version["action"], string> = {
  import: "Import",
  add: "New case",
  add_runs: "From runs",
  make_case: "From an incident",
  edit: "Edit",
  remove: "Removal",
  restore: "Restoration",
};

const COLUMNS: Column<Version>[] = [
  { name: "Version", width: 84, cell: ({ version }) => <strong>{version}</strong> },
  { name: "What", width: 130, cell: ({ action }) => ACTIONS[action] },
  { name: "Changes", cell: counts },
  { name: "Note", cell: ({ note }) => <span className="muted">{note}</span> },
  { name: "Who", cell: ({ actor_name }) => knownActor(actor_name) },
  { name: "When", width: 136, cell: ({ created_at }) => <Time at={created_at} /> },
  { name: "Cases", width: 90, numeric: true, cell: ({ cases }) => count(cases) },
];

const COMPARED: Record<string, (one: Case) => unknown> = {
  Input: ({ input }) => input,
  Expected: ({ expected }) => expected,
  Criteria: ({ criteria_in_words }) => criteria_in_words.join("\n"),
  Metadata: ({ metadata }) => metadata,
  "Recorded steps": ({ recorded_steps }) => recorded_steps,
};

function Differences({ before, after }: { before: Case; after: Case }) {
  const different = Object.entries(COMPARED)
    .map(([name, part]) => [name, asText(part(before) ?? ""), asText(part(after) ?? "")] as const)
    .filter(([, was, now]) => was !== now);
  if (!different.length) return <p className="faint">Its recording, or a detail of its criteria, changed.</p>;
  return different.map(([name, was, now]) => (
    <div key={name} className="case-difference">
      <span className="faint small">{name}</span>
      <del>{was ? <Text text={was} limit={400} /> : "Nothing"}</del>
      <ins>{now ? <Text text={now} limit={400} /> : "Nothing"}</ins>
    </div>
  ));
}

function Changed({ change: { before, after }, dataset }: { change: CaseChange; dataset: Dataset }) {
  const shown = (after ?? before) as Case;
  const version = String(after ? dataset.version : dataset.version - 1);
  return (
    <li className="card-row stack">
      <div className="row">
        {before && after && <Badge tone="accent">Edited</Badge>}
        {!before && <Badge tone="good">Added</Badge>}
        {!after && <Badge tone="bad">Removed</Badge>}
        <Link from="/datasets/$name" search={{ version, case: shown.id }} className="link mono nowrap">
          {shown.id}
        </Link>
        <span className="muted truncate">{gist(shown.input)}</span>
      </div>
      {before && after && <Differences before={before} after={after} />}
    </li>
  );
}

export function Versions({ dataset }: { dataset: Dataset }) {
  const { name } = dataset;
  const versions = useInfiniteQuery(datasetQueries.versions(name));
  const changes = useInfiniteQuery(datasetQueries.changes(dataset));
  if (!dataset.latest_version) {
    return (
      <Empty title="No version yet">
        <p>Each change to the cases makes one, and every version stays readable.</p>
      </Empty>
    );
  }
  return (
    <div className="scroll">
      <div className="sheet">
        <div className="card dataset-table version-list">
          <Loaded query={versions}>
            {(rows) => (
              <Table
                label="Versions"
                columns={COLUMNS}
                rows={rows}
                rowKey={({ version }) => String(version)}
                link={({ version }) =>
                  linkOptions({
                    to: "/datasets/$name",
                    params: { name },
                    search: { view: "versions", version: String(version) },
                  })
                }
              />
            )}
          </Loaded>
          <NextPage query={versions} />
        </div>
        <Section title={`What version ${dataset.version} changed`}>
          <Loaded query={changes}>
            {(rows) => (
              <ul className="card">
                {rows.map((change) => (
                  <Changed key={(change.after ?? change.before)?.id} change={change} dataset={dataset} />
                ))}
                {!rows.length && <li className="card-row muted">None of those cases is left.</li>}
              </ul>
            )}
          </Loaded>
          <NextPage query={changes} />
        </Section>
      </div>
    </div>
  );
}
