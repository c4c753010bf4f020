import { plural } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { FigureLink, Figures } from "./figures";
import type { GuardrailSummary } from "./queries";

const MODES = new Map<string, [Tone, string, string]>([
  ["enforcing", ["accent", "Enforcing", "It acts on what it finds"]],
  ["shadow", ["warn", "Shadow", "It records its verdict, and stops nothing"]],
]);

export function ModeBadge({ mode }: { mode: string }) {
  const [tone, name, title] = MODES.get(mode) ?? ["open", "Mode unknown", "Its spans do not say"];
  return (
    <Badge tone={tone} title={title}>
      {name}
    </Badge>
  );
}

export function targetName(target: string): string {
  return target === "unknown" ? "not stated" : target.replaceAll("_", " ");
}

const COLUMNS: Column<GuardrailSummary>[] = [
  {
    name: "Guardrail",
    width: "26%",
    wraps: true,
    cell: ({ name, version, modes }) => (
      <>
        <strong>{name}</strong>
        <span className="row wrap">
          {modes.map((mode) => (
            <ModeBadge key={mode} mode={mode} />
          ))}
          <span className="faint small truncate">{version ? `version ${version}` : "no version"}</span>
        </span>
      </>
    ),
  },
  {
    name: "Examined",
    wraps: true,
    cell: ({ activations, targets, agents }) => (
      <>
        <FigureLink figure={activations}>
          <b>{plural(activations.count, "time")}</b>
        </FigureLink>
        <div className="muted">{targets.map(targetName).join(", ")}</div>
        <div className="faint small truncate" title={agents.join(", ")}>
          in {agents.join(", ")}
        </div>
      </>
    ),
  },
  {
    name: "Verdicts",
    wraps: true,
    cell: (row) => <Figures items={[row.passed, row.failed, row.errors, row.unknown]} />,
  },
  { name: "Enforced", wraps: true, cell: ({ enforced }) => <Figures items={enforced} /> },
  { name: "Not enforced", wraps: true, cell: ({ unenforced }) => <Figures items={unenforced} /> },
];

export function GuardrailTable({ rows }: { rows: GuardrailSummary[] }) {
  return (
    <div className="card figure-table">
      <Table
        label="Guardrails"
        columns={COLUMNS}
        rows={rows}
        rowKey={({ name, version }) => JSON.stringify([name, version])}
      />
    </div>
  );
}
