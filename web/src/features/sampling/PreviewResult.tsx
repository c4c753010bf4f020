import { bytes, count, percent } from "../../lib/format";
import { Fact } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import type { Preview } from "./queries";
import { DecidedRuns, Reasons } from "./tables";

export function PreviewResult({ preview }: { preview: Preview }) {
  const { runs, kept_runs, dropped_runs, dropped_bytes } = preview;
  return (
    <div className="card-row stack" role="status" aria-label="Preview">
      {runs === 0 && <p className="muted">There is no explained run to try the policy on yet.</p>}
      {runs > 0 && (
        <dl className="figures">
          <Fact name="Would keep">{`${count(kept_runs)} of ${count(runs)} runs`}</Fact>
          <Fact name="Would drop">{`${count(dropped_runs)} (${percent(dropped_runs / runs)})`}</Fact>
          <Fact name="Would save, before compression">
            {`${bytes(dropped_bytes)} (${percent(dropped_bytes / preview.bytes)})`}
          </Fact>
        </dl>
      )}
      {preview.notes.map((note) => (
        <Notice key={note} tone="warn">
          {note}
        </Notice>
      ))}
      {runs > 0 && (
        <>
          <Reasons reasons={preview.reasons} />
          <details>
            <summary>Examples</summary>
            <DecidedRuns label="Examples" runs={[...preview.dropped_examples, ...preview.kept_examples]} />
          </details>
        </>
      )}
    </div>
  );
}
