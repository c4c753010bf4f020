import { useState } from "react";
import type { Explanation } from "../../api/types";
import { label } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { Time } from "../../ui/Time";
import { AgentCommands } from "../experiments/AgentCommands";
import { knownActor } from "../people/actors";
import { useMay } from "../people/me";
import { useRun } from "../run/useRun";
import { Trials } from "./Trials";
import { type Arm, provenEntries, type Replay, TONES } from "./types";
import "./replay.css";

const CAVEATS: Record<string, string> = {
  assumed_decision:
    "Where a write's arguments changed, the policy was not asked: its recorded decision was assumed.",
  live_read: "Some reads were not in the record, and ran live.",
  outside_sdk: "Some tools ran outside the SDK, and were not answered from the record.",
};

// Other causes lie in what a replay takes from the record, such as a decision or a lost write.
const CHANGEABLE = ["bad_input", "model_error"];

const percent = (share: number) => `${Math.round(share * 100)}%`;

function ArmRow({ arm: { label, failed, scored, unscored, low, high } }: { arm: Arm }) {
  const isKnown = low !== null && high !== null;
  return (
    <div className="replay-arm">
      <span className="replay-label prose">{label}</span>
      <strong className="number">{isKnown ? `fails ${failed} of ${scored}` : "No score"}</strong>
      <span className="replay-scale" aria-hidden>
        {isKnown && (
          <>
            <span className="replay-interval" style={{ left: percent(low), right: percent(1 - high) }} />
            <span className="replay-share" style={{ left: percent(failed / scored) }} />
          </>
        )}
      </span>
      <span className="small muted number">
        {isKnown && `95% interval ${percent(low)} to ${percent(high)}`}
        {unscored > 0 && <span className="warn replay-unscored">{unscored} could not be scored</span>}
      </span>
    </div>
  );
}

function Result({ replay }: { replay: Replay }) {
  const [isOpen, setOpen] = useState(false);
  const role = replay.aside ? "Another suspect" : replay.finding ? "The root cause's source" : "Suspect";
  const facts = [
    knownActor(replay.ran_by),
    replay.entry,
    replay.release && `release ${replay.release}`,
    ...replay.models,
  ];
  return (
    <li className="card-row stack">
      <p className="prose">
        <span className="muted">{role}:</span> <strong>{replay.suspect}</strong>{" "}
        <Badge tone={replay.aside ? "neutral" : TONES[replay.verdict]}>{label(replay.verdict)}</Badge>
      </p>
      <p className="prose muted">
        {replay.reason} {replay.aside}
      </p>
      <ArmRow arm={replay.recorded} />
      <ArmRow arm={replay.changed} />
      {replay.notes.map(
        (code) =>
          CAVEATS[code] && (
            <p key={code} className="small muted prose">
              {CAVEATS[code]}
            </p>
          ),
      )}
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary className="small link">Trials</summary>
        {isOpen && (
          <div className="stack replay-details">
            {replay.criteria.map((criterion, index) => (
              <p key={index} className="prose">
                <span className="muted">Criterion:</span> {criterion}
              </p>
            ))}
            <Trials id={replay.id} />
          </div>
        )}
      </details>
      <p className="small faint prose">
        <Time at={replay.at} /> · {facts.filter(Boolean).join(" · ")}
      </p>
    </li>
  );
}

export function ReplaySection({ explanation: { replays, root_cause } }: { explanation: Explanation }) {
  const { traceId } = useRun();
  const mayReplay = useMay("judge", "content");
  const isUntested =
    mayReplay &&
    root_cause &&
    CHANGEABLE.includes(root_cause.category) &&
    (root_cause.replay_verdict ?? "inconclusive") === "inconclusive";
  if (replays.length === 0 && !isUntested) return null;
  return (
    <Section title="Replay" hint="The run again, with one thing changed. No write is performed">
      <ul className="card">
        {replays
          .toSorted((one, other) => Number(!!one.aside) - Number(!!other.aside))
          .map((replay) => (
            <Result key={replay.id} replay={replay} />
          ))}
        {isUntested && (
          <li className="card-row stack">
            <p className="prose muted">
              The root cause is a hypothesis until the failure goes away without it.
            </p>
            <AgentCommands
              entries={provenEntries(replays)}
              commands={[{ verb: "replay", words: [traceId] }]}
            />
          </li>
        )}
      </ul>
    </Section>
  );
}
