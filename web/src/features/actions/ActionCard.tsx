import { Link } from "@tanstack/react-router";
import { ArrowRight, ChevronRight, ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import { label } from "../../lib/format";
import { Badge, type Tone, TrustBadge } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { Reconciled } from "./Reconciled";
import { Authorized, Executed, Normalized, type OfAction, Proposed, Told } from "./stages";
import { type Action, STAGES, STATE_TONES } from "./words";
import "./actions.css";

const BODIES = {
  propose: Proposed,
  normalize: Normalized,
  authorize: Authorized,
  execute: Executed,
  reconcile: Reconciled,
};
const VERBS = new Map([
  ["allow", "allowed"],
  ["deny", "denied"],
  ["escalate", "escalated"],
]);
/** The server's reason says more, but not to a reader who lacks the right to content. */
const STATE_WORDS: Record<Action["final_state"], string> = {
  confirmed: "The source of truth holds what was expected.",
  absent: "The source of truth holds no record of it.",
  duplicated: "The source of truth holds more records than there should be.",
  mismatch: "The source of truth holds something other than was expected.",
  pending: "The source of truth does not show it yet.",
  unverified: "No source of truth confirms it.",
};
const DECISIONS_SHOWN = 3;

/** Open where nothing of the stage was recorded. */
function toneOf(action: Action, stage: keyof typeof BODIES): Tone {
  const { proposed, decisions, attempts, observations, final_state } = action;
  const hasSpan = (name: string) => action.stages.some((one) => one.name === name && one.spans.length > 0);
  const recorded = {
    propose: proposed != null || hasSpan("propose"),
    normalize: action.arguments != null || hasSpan("normalize"),
    authorize: decisions.length > 0,
    execute: attempts.length > 0,
    reconcile: observations.length > 0,
  };
  if (!recorded[stage]) return "open";
  return stage === "reconcile" ? STATE_TONES[final_state] : "neutral";
}

function AuthorityPath({ action: { decisions } }: OfAction) {
  return (
    <span className="row muted small authority" title="Authority path">
      {!decisions.length && "No decision"}
      {decisions.length > DECISIONS_SHOWN && "… "}
      {decisions.slice(-DECISIONS_SHOWN).map(({ approver, outcome, verified }, index) => (
        <span key={index} className="row">
          {index > 0 && <ArrowRight role="img" aria-label="then" />}
          <span className="truncate">
            {approver ?? "Policy"} {VERBS.get(outcome) ?? outcome}
          </span>
          {verified ? (
            <ShieldCheck className="good" role="img" aria-label="verified" />
          ) : (
            <span className="faint">(claimed)</span>
          )}
        </span>
      ))}
    </span>
  );
}

function FinalState({ action }: OfAction) {
  const { final_state, reason, deadline_at, observations, attempts } = action;
  const isUnwatched = attempts.length > 0 && !observations.some(({ verified }) => verified);
  return (
    <p className="final-state" data-tone={STATE_TONES[final_state]}>
      <Text text={reason ?? STATE_WORDS[final_state]} limit={400} />{" "}
      {final_state === "pending" && deadline_at && (
        <>
          The deadline is <Time at={deadline_at} />.{" "}
        </>
      )}
      {isUnwatched && (
        <Link to="/status" className="link">
          See the reconcilers
        </Link>
      )}
    </p>
  );
}

function Stage({ title, tone, children }: { title: string; tone?: Tone; children: ReactNode }) {
  return (
    <li className="stage" data-tone={tone} aria-label={title}>
      <h4>{title}</h4>
      <div className="stack">{children}</div>
    </li>
  );
}

export function ActionCard({
  action,
  anchor,
  startsOpen,
}: OfAction & { anchor?: string; startsOpen: boolean }) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? startsOpen;
  const { name, id, final_state, observations } = action;
  const isVerified = final_state !== "unverified" && observations.some((one) => one.verified && !one.error);
  return (
    <article id={anchor} className="card action" aria-label={name}>
      <h3>
        <button type="button" className="row card-head" aria-expanded={open} onClick={() => setChosen(!open)}>
          <ChevronRight />
          <code className="truncate">{name}</code>
          <AuthorityPath action={action} />
          <span className="grow" />
          <Badge tone={STATE_TONES[final_state]}>{label(final_state)}</Badge>
          {isVerified && final_state !== "pending" && <TrustBadge verified />}
        </button>
      </h3>
      {open && (
        <>
          <FinalState action={action} />
          <ol>
            {STAGES.map(({ name: stage, title }) => {
              const Body = BODIES[stage];
              return (
                <Stage key={stage} title={title} tone={toneOf(action, stage)}>
                  <Body action={action} />
                </Stage>
              );
            })}
            <Stage title="Told the user">
              <Told action={action} />
            </Stage>
          </ol>
          <p className="faint small prose action-id">
            {action.recorded_as === "tool" ? "A tool call, checked as action" : "Action"} <code>{id}</code>
          </p>
        </>
      )}
    </article>
  );
}
