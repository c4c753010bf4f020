import { linkOptions } from "@tanstack/react-router";
import type { SpanRef } from "../../api/types";
import { count, label } from "../../lib/format";
import { asText, isContainer } from "../../lib/json";
import { Badge, KindIcon } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { STATE_TONES } from "../actions/words";
import { useMay } from "../people/me";
import { about } from "../runs/about";
import { SpanLink } from "../span/SpanLink";
import { Withheld } from "../span/Withheld";
import type { AffectedRun, AffectedWrite, BlastRadius } from "./source";

const LONGEST_ARGUMENTS = 600;

export interface WriteRow {
  run: AffectedRun;
  write: AffectedWrite;
}

function spanLink({ trace_id, span_id }: SpanRef) {
  return linkOptions({ to: "/runs/$traceId", params: { traceId: trace_id }, search: { span: span_id } });
}

function inWords(sent: unknown): string {
  if (!isContainer(sent) || Array.isArray(sent)) return sent == null ? "" : asText(sent);
  return Object.entries(sent)
    .map(([name, value]) => `${name} ${asText(value)}`)
    .join(", ");
}

function Faint({ text }: { text: string }) {
  return (
    <span className="muted" title={text}>
      {text}
    </span>
  );
}

function Influence({ write: { influence, carried } }: { write: AffectedWrite }) {
  if (influence === "followed") return <span className="faint">Only followed</span>;
  if (influence === "unknown") return <Badge tone="warn">Not recorded</Badge>;
  return (
    <span className="bad" title={carried.join(", ")}>
      Carried: <code>{carried.join(", ")}</code>
    </span>
  );
}

const WRITE_COLUMNS: Column<WriteRow>[] = [
  {
    name: "Write",
    cell: ({ write }) => (
      <>
        <KindIcon kind={write.kind} />
        <span className="truncate" title={write.name}>
          {write.name}
        </span>
      </>
    ),
  },
  { name: "About", width: "9%", cell: ({ run }) => about(run) },
  {
    name: "Arguments",
    width: "33%",
    cell: ({ write }) => <Faint text={inWords(write.arguments).slice(0, LONGEST_ARGUMENTS)} />,
  },
  { name: "Value from the source", width: 160, cell: ({ write }) => <Influence write={write} /> },
  {
    name: "Final state",
    width: 160,
    cell: ({ write }) => (
      <span className="row">
        <Badge tone={STATE_TONES[write.final_state]}>{label(write.final_state)}</Badge>
        {write.outcome === "unknown" && <span className="faint small">no answer</span>}
      </span>
    ),
  },
  { name: "When", width: 140, cell: ({ write }) => <Time at={write.at} /> },
];

export function WriteTable({ rows }: { rows: WriteRow[] }) {
  return (
    <Table
      label="Writes"
      columns={WRITE_COLUMNS}
      rows={rows}
      rowKey={({ write }) => write.trace_id + write.span_id + write.name}
      link={({ write }) => spanLink(write)}
    />
  );
}

const RUN_COLUMNS: Column<AffectedRun>[] = [
  { name: "Workflow", cell: ({ workflow }) => <span className="truncate">{workflow}</span> },
  { name: "About", cell: about },
  { name: "Used", width: "32%", cell: ({ used }) => <Faint text={used} /> },
  { name: "Writes", width: 80, numeric: true, cell: ({ writes }) => count(writes.length) },
  { name: "Stopped", width: 80, numeric: true, cell: ({ stopped_writes }) => count(stopped_writes) },
  { name: "When", width: 140, cell: ({ used_at }) => <Time at={used_at} /> },
];

export function RunTable({ rows }: { rows: AffectedRun[] }) {
  return (
    <Table
      label="Runs"
      columns={RUN_COLUMNS}
      rows={rows}
      rowKey={({ trace_id, span_id }) => trace_id + span_id}
      link={spanLink}
    />
  );
}

type Rewrite = BlastRadius["rewrites"][number];

function Held({ values }: { values: string[] }) {
  return useMay("content") ? <Faint text={values.join(", ") || "Not recorded"} /> : <Withheld />;
}

const REWRITE_COLUMNS: Column<Rewrite>[] = [
  {
    name: "Memory",
    cell: ({ key, revision }) => (
      <span className="truncate">{revision ? `${key}, revision ${revision}` : key}</span>
    ),
  },
  { name: "Taken from", cell: ({ taken_from }) => <Faint text={taken_from} /> },
  { name: "Holds", cell: ({ values }) => <Held values={values} /> },
  {
    name: "Written",
    width: 140,
    cell: ({ written, written_at }) => (
      <SpanLink span={written}>
        <Time at={written_at} />
      </SpanLink>
    ),
  },
];

export function RewriteTable({ rows }: { rows: Rewrite[] }) {
  return (
    <Table
      label="Rewrites"
      columns={REWRITE_COLUMNS}
      rows={rows}
      rowKey={({ written }) => written.trace_id + written.span_id}
      link={({ key, revision, tenant }) =>
        linkOptions({
          to: "/blast-radius",
          search: { kind: "memory", name: key, version: revision ?? undefined, tenant: tenant ?? undefined },
        })
      }
    />
  );
}
