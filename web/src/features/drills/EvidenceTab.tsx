import { useQuery } from "@tanstack/react-query";
import { linkOptions } from "@tanstack/react-router";
import type { RecordedEvidence } from "../../api/types";
import { plural, shortId } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Value } from "../../ui/Value";
import { ExplanationTab } from "../explanation/ExplanationTab";
import { useRun } from "../run/useRun";
import { SpanLink } from "../span/SpanLink";
import { evidenceQuery } from "./queries";
import { useEnteredDrill } from "./session";

const RUN_COLUMNS: Column<RecordedEvidence["traces"][number]>[] = [
  { name: "Run", cell: ({ name }) => <span className="link">{name}</span> },
  { name: "Id", width: 110, cell: ({ trace_id }) => <code>{shortId(trace_id)}</code> },
  { name: "Service", width: 200, cell: ({ service }) => service },
  { name: "Started", width: 160, cell: ({ started_at }) => <Time at={started_at} /> },
];

function ActionRecords({ action }: { action: RecordedEvidence["actions"][number] }) {
  const { expected, readings, deadline_at, span } = action;
  return (
    <Section title={action.name} hint={span && <SpanLink span={span}>See it in the trace</SpanLink>}>
      <div className="drill-columns">
        <div className="stack">
          <p className="muted">
            It should leave {plural(expected.count ?? 1, "record")}
            {deadline_at && (
              <>
                {" "}
                by <Time at={deadline_at} />
              </>
            )}
          </p>
          {expected.fields != null && <Value value={expected.fields} />}
          {expected.condition && <code>{expected.condition}</code>}
        </div>
        <div className="stack">
          {readings.length === 0 && <p className="muted">No source of truth was read.</p>}
          {readings.map(({ source, at, records, error }) => (
            <div key={source + at} className="stack">
              <p className="muted">
                <strong>{source}</strong>{" "}
                {error ? `could not be read (${error})` : `held ${plural(records.length, "record")}`} at{" "}
                <Time at={at} />
              </p>
              {records.length > 0 && <Value value={records.length === 1 ? records[0] : records} />}
            </div>
          ))}
        </div>
      </div>
    </Section>
  );
}

function EvidenceTab() {
  const evidence = useQuery(evidenceQuery(useRun().traceId));
  return (
    <Loaded query={evidence}>
      {({ traces, actions }) => (
        <div className="scroll">
          <div className="sheet">
            <Section title="Runs of this task" hint="The explanation is hidden until you answer">
              <div className="card">
                <Table
                  label="Runs of this task"
                  columns={RUN_COLUMNS}
                  rows={traces}
                  rowKey={({ trace_id }) => trace_id}
                  link={({ trace_id }) =>
                    linkOptions({ to: "/runs/$traceId", params: { traceId: trace_id } })
                  }
                />
              </div>
            </Section>
            {actions.map((action) => (
              <ActionRecords key={action.id} action={action} />
            ))}
            {actions.length === 0 && (
              <p className="muted">The task records no action, and no source of truth was read for it.</p>
            )}
          </div>
        </div>
      )}
    </Loaded>
  );
}

export function ExplanationOrEvidence() {
  return useEnteredDrill().hidesCauses ? <EvidenceTab /> : <ExplanationTab />;
}
