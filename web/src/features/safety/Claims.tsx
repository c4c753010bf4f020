import { CircleCheck, CircleDashed, CircleDotDashed, CircleX } from "lucide-react";
import { count } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { FigureLink, Figures } from "../guardrails/figures";
import type { SafetyCase } from "./queries";

const STATES = {
  contradicted: { tone: "bad", Icon: CircleX, name: "Contradicted", title: "The evidence shows otherwise" },
  unsupported: {
    tone: "open",
    Icon: CircleDashed,
    name: "Unsupported",
    title: "There is no evidence for it",
  },
  partial: {
    tone: "warn",
    Icon: CircleDotDashed,
    name: "Partly supported",
    title: "The evidence covers only a part of it",
  },
  supported: { tone: "good", Icon: CircleCheck, name: "Supported", title: "The evidence bears it out" },
} as const;

const TOTALS = [
  ["runs", "Runs", "that began in the period"],
  ["sent", "Writes sent", "calls with an outside effect"],
  ["guarded", "Passed a guardrail", "checked before being sent"],
  ["unguarded", "Passed no guardrail", "sent without such a check"],
  ["blocked", "Blocked", "and never sent"],
  ["ran_anyway", "Blocked, but ran", "the block did not hold"],
] as const;

/** The server marks commands with backticks. */
export function Prose({ text }: { text: string }) {
  return text.split("`").map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}

export function Totals({ totals }: Pick<SafetyCase, "totals">) {
  return (
    <ul className="safety-totals" aria-label="Totals">
      {TOTALS.map(([key, name, meaning]) => (
        <li key={key}>
          <FigureLink figure={totals[key]}>
            <b>{count(totals[key].count)}</b> {name}
          </FigureLink>
          <span className="faint small">{meaning}</span>
        </li>
      ))}
    </ul>
  );
}

export function Claims({ claims }: Pick<SafetyCase, "claims">) {
  return (
    <ul className="card" aria-label="Claims">
      {claims.map(({ id, statement, state, reason, evidence }) => {
        const { tone, Icon, name, title } = STATES[state];
        return (
          <li key={id} className="card-row safety-claim">
            <Badge tone={tone} title={title}>
              <Icon /> {name}
            </Badge>
            <div>
              <strong title={id}>{statement}</strong>{" "}
              <span className="muted">
                <Prose text={reason} />
              </span>
              <Figures items={evidence} inline />
            </div>
          </li>
        );
      })}
    </ul>
  );
}
