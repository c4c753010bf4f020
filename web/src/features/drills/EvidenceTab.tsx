import { useQuery } from "@tanstack/react-query";
import type { RecordedEvidence } from "../../api/types";
import { plural } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { Value } from "../../ui/Value";
import { ExplanationTab } from "../explanation/ExplanationTab";
import { useRun } from "../run/useRun";
import { SpanLink } from "../span/SpanLink";
import { evidenceQuery } from "./queries";
import { useEnteredDrill } from "./session";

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
      {({ actions }) => (
        <div className="scroll">
          <div className="sheet">
            <p className="faint">The explanation is hidden until you answer. These are the bare records.</p>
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
