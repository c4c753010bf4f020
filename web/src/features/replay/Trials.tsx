import { useQuery } from "@tanstack/react-query";
import { resource } from "../../api/queries";
import { Badge } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import type { Replay, Trial } from "./types";

const OUTCOMES = {
  fail: { tone: "bad", words: "Failed" },
  pass: { tone: "good", words: "Passed" },
  unscored: { tone: "warn", words: "Could not score" },
} as const;

function grouped(trials: Trial[]) {
  const groups = new Map<string, { trial: Trial; count: number }>();
  for (const trial of trials) {
    const key = JSON.stringify(trial);
    groups.set(key, { trial, count: (groups.get(key)?.count ?? 0) + 1 });
  }
  return [...groups.values()];
}

function Group({ trial, count }: { trial: Trial; count: number }) {
  const { tone, words } = OUTCOMES[trial.outcome];
  return (
    <div className="stack replay-trial">
      <p className="prose">
        <Badge tone={tone}>
          {words} × {count}
        </Badge>{" "}
        {trial.reason}
      </p>
      {trial.writes.map((write, index) => (
        <code key={index} className="small prose">
          {write}
        </code>
      ))}
      {trial.answer && <p className="excerpt prose">{trial.answer}</p>}
      {trial.notes.map((note) => (
        <p key={note} className="small muted prose">
          {note}
        </p>
      ))}
      <p className="small faint">
        Model calls: {trial.live_calls} live, {trial.recorded_calls} from the record
      </p>
    </div>
  );
}

export function Trials({ id }: { id: string }) {
  const replay = useQuery(resource<Replay>(`/replays/${id}`));
  return (
    <Loaded query={replay}>
      {(loaded) => (
        <div className="replay-trials">
          {(["recorded", "changed"] as const).map((arm) => (
            <div key={arm} className="stack">
              <h3 className="replay-label">{loaded[arm].label}</h3>
              <Gradually items={grouped(loaded.trials?.filter((trial) => trial.arm === arm) ?? [])}>
                {(group, index) => <Group key={index} {...group} />}
              </Gradually>
            </div>
          ))}
        </div>
      )}
    </Loaded>
  );
}
