import { useState } from "react";
import { count, label, plural } from "../../lib/format";
import { Fact } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { Empty } from "../../ui/states";
import { STATE_TONES } from "../actions/words";
import type { AffectedWrite, BlastRadius } from "./source";
import { RewriteTable, RunTable, type WriteRow, WriteTable } from "./tables";

const ROWS_AT_A_TIME = 200;

function Totals({ radius: { runs, next_cursor }, writes }: { radius: BlastRadius; writes: WriteRow[] }) {
  const soFar = next_cursor ? "+" : "";
  const carrying = writes.filter(({ write }) => write.influence === "carried").length;
  const stopped = runs.reduce((sum, run) => sum + run.stopped_writes, 0);
  const states = (Object.keys(STATE_TONES) as AffectedWrite["final_state"][])
    .map((state) => ({ state, size: writes.filter(({ write }) => write.final_state === state).length }))
    .filter(({ size }) => size);
  return (
    <dl className="figures">
      <Fact name="Runs that used it">{count(runs.length) + soFar}</Fact>
      <Fact name="Writes that followed">{count(writes.length) + soFar}</Fact>
      <Fact name="With a value from it">
        {carrying > 0 && <span className="bad">{count(carrying) + soFar}</span>}
      </Fact>
      <Fact name="Stopped">{stopped > 0 && count(stopped) + soFar}</Fact>
      <Fact name="Final states">
        {states.length > 0 && (
          <span className="row blast-states">
            {states.map(({ state, size }) => (
              <Badge key={state} tone={STATE_TONES[state]}>
                {count(size)} {state}
              </Badge>
            ))}
          </span>
        )}
      </Fact>
    </dl>
  );
}

interface Props {
  radius: BlastRadius;
  view?: string;
  isReading: boolean;
  error: Error | null;
  readOn: () => void;
  onView: (view: string) => void;
}

export function Radius({ radius, isReading, error, readOn, onView, ...props }: Props) {
  const [limit, setLimit] = useState(ROWS_AT_A_TIME);
  const { runs, rewrites, source } = radius;
  const writes = runs.flatMap((run) => run.writes.map((write) => ({ run, write })));
  const carrying = writes.filter(({ write }) => write.influence === "carried");
  const views = [
    { value: "writes", label: "Writes", size: writes.length },
    { value: "carried", label: "With a value from it", size: carrying.length },
    { value: "runs", label: "Runs", size: runs.length },
    { value: "rewrites", label: "Rewrites", size: rewrites.length },
  ].filter(({ size }) => size);
  const view = views.find(({ value }) => value === props.view) ?? views[0];
  return (
    <>
      <div className="stack blast-head">
        <h2 className="prose">
          {radius.description.replace(/^./, label)}
          {source.tenant && <span className="faint"> in tenant {source.tenant}</span>}
        </h2>
        {view && <Totals radius={radius} writes={writes} />}
        {radius.next_cursor && (
          <Notice tone={isReading ? "neutral" : "warn"}>
            {isReading ? "Reading: " : "Not examined yet: "}
            {plural(radius.runs_left, "more run")}. An export has them all. {error?.message}{" "}
            {!isReading && (
              <button type="button" className="link" onClick={readOn}>
                Read on
              </button>
            )}
          </Notice>
        )}
        {radius.incomplete.map((reason) => (
          <Notice key={reason} tone="warn">
            Incomplete: {reason}
          </Notice>
        ))}
        {radius.notes.length > 0 && (
          <Notice tone="neutral">
            {radius.notes.map((note) => (
              <p key={note}>{note}</p>
            ))}
          </Notice>
        )}
        {view && (
          <div className="row">
            <Segmented
              label="List"
              options={views.map(({ value, label, size }) => ({ value, label: `${label} (${count(size)})` }))}
              value={view.value}
              onChoose={onView}
            />
          </div>
        )}
      </div>
      {!view && !radius.next_cursor && (
        <Empty title="No run used it">
          <p>Names and versions must match exactly, in the same letter case.</p>
        </Empty>
      )}
      {view?.value === "writes" && <WriteTable rows={writes.slice(0, limit)} />}
      {view?.value === "carried" && <WriteTable rows={carrying.slice(0, limit)} />}
      {view?.value === "runs" && <RunTable rows={runs.slice(0, limit)} />}
      {view?.value === "rewrites" && <RewriteTable rows={rewrites.slice(0, limit)} />}
      {view && view.size > limit && (
        <div className="toolbar">
          <button type="button" className="button" onClick={() => setLimit(limit + ROWS_AT_A_TIME)}>
            Show more
          </button>
        </div>
      )}
    </>
  );
}
