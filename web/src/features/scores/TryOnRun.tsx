import { useMutation, useQuery } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import { useId, useState } from "react";
import { post } from "../../api/client";
import { moment } from "../../lib/format";
import { Notice } from "../../ui/marks";
import { TrialResult, useMayEvaluate } from "./parts";
import { type Spec, scoreQueries, type Trial } from "./queries";

/** `spec` is asked for on each try, and may throw what is wrong with it. */
export function TryOnRun({ spec }: { spec: () => Spec }) {
  const id = useId();
  const [typed, setTyped] = useState("");
  const runs = useQuery(scoreQueries.latestRuns()).data?.items ?? [];
  const trial = useMutation({
    mutationFn: async () => {
      const trace_id = typed.match(/[0-9a-f]{32}/i)?.[0] ?? (typed.trim() || runs[0]?.trace_id);
      if (!trace_id) throw new Error("The project has no run to try it on.");
      return post<Trial>("/evaluators/try", { evaluator: spec(), trace_id });
    },
  });
  if (!useMayEvaluate()) return null;
  return (
    <div className="card-row stack">
      <div className="row">
        <input
          className="field grow"
          aria-label="Run to try it on"
          list={id}
          value={typed}
          placeholder="A trace id or a run's address; by default the latest run"
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter") return;
            event.preventDefault();
            trial.mutate();
          }}
        />
        <datalist id={id}>
          {runs.map(({ trace_id, name, started_at }) => (
            <option key={trace_id} value={trace_id} label={`${name}, ${moment(started_at)}`} />
          ))}
        </datalist>
        <button type="button" className="button" disabled={trial.isPending} onClick={() => trial.mutate()}>
          <FlaskConical /> {trial.isPending ? "Trying…" : "Try it"}
        </button>
      </div>
      {trial.error && <Notice tone="bad">{trial.error.message}</Notice>}
      {trial.data && (
        <div role="status" aria-label="Result of the try">
          <TrialResult trial={trial.data} />
        </div>
      )}
    </div>
  );
}
