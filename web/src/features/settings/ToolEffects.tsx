import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { put, remove } from "../../api/client";
import { queries, useChange } from "../../api/queries";
import type { ToolEffect } from "../../api/types";
import { count } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { equals } from "../filter/completion";

export const BASES = {
  declared: "as declared",
  annotation: "by its annotation",
  name: "judged by its name",
};

const EFFECTS = [
  { value: "read", label: "Reads" },
  { value: "write", label: "Writes", tone: "accent" as const },
];

export function ToolEffects() {
  const tools = useQuery(queries.tools());
  const declare = useChange(({ name, effect }: { name: string; effect?: string }) => {
    const path = `/tools/${encodeURIComponent(name)}`;
    return effect ? put(path, { effect }) : remove(path);
  });

  const columns: Column<ToolEffect>[] = [
    { name: "Tool", cell: ({ name }) => <code title={name}>{name}</code> },
    {
      name: "Effect",
      width: 150,
      cell: ({ name, effect }) => (
        <div className="row">
          <Segmented
            label={`Effect of ${name}`}
            options={EFFECTS}
            value={effect}
            onChoose={(next) => declare.mutate({ name, effect: next })}
          />
        </div>
      ),
    },
    {
      name: "Why",
      width: 190,
      cell: ({ name, basis }) => (
        <span className="muted">
          {BASES[basis]}{" "}
          {basis === "declared" && (
            <button type="button" className="link" onClick={() => declare.mutate({ name })}>
              Undo
            </button>
          )}
        </span>
      ),
    },
    {
      name: "Runs",
      width: 80,
      numeric: true,
      cell: ({ name, runs }) => (
        <Link to="/runs" search={{ filter: equals("tool", name) }} className="link">
          {count(runs)}
        </Link>
      ),
    },
  ];

  return (
    <Section title="Which tools write">
      <p className="muted">
        An explanation looks hardest at calls that change something outside the agent. Correct any tool that
        is judged wrongly.
      </p>
      {declare.error && <Notice tone="bad">{declare.error.message}</Notice>}
      <div className="card tools">
        <Loaded query={tools}>
          {(rows) =>
            rows.length ? (
              <Table label="Tools" columns={columns} rows={rows} rowKey={({ name }) => name} />
            ) : (
              <p className="card-row faint">Tools appear here once a run has called them.</p>
            )
          }
        </Loaded>
      </div>
    </Section>
  );
}
