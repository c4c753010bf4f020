import { CircleCheck, CircleDashed, CircleDotDashed, CircleX } from "lucide-react";
import { count } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { FigureLink, Figures } from "../guardrails/figures";
import type { SafetyCase } from "./queries";

const STATES = {
  contradicted: {
    tone: "bad",
    Icon: CircleX,
    name: "Contradicted",
    meaning: "at least one fact is against it",
  },
  unsupported: {
    tone: "open",
    Icon: CircleDashed,
    name: "Unsupported",
    meaning: "there is no evidence either way",
  },
  partial: {
    tone: "warn",
    Icon: CircleDotDashed,
    name: "Partly supported",
    meaning: "the evidence is for it, but does not cover everything",
  },
  supported: {
    tone: "good",
    Icon: CircleCheck,
    name: "Supported",
    meaning: "the evidence is for it, with no known gap",
  },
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

const COLUMNS: Column<SafetyCase["claims"][number]>[] = [
  {
    name: "Claim",
    width: "32%",
    wraps: true,
    cell: ({ id, statement }) => <strong title={id}>{statement}</strong>,
  },
  {
    name: "Result",
    width: 150,
    cell: ({ state }) => {
      const { tone, Icon, name } = STATES[state];
      return (
        <Badge tone={tone}>
          <Icon /> {name}
        </Badge>
      );
    },
  },
  {
    name: "Evidence",
    wraps: true,
    cell: ({ reason, evidence }) => (
      <>
        <div className="muted">
          <Prose text={reason} />
        </div>
        <Figures items={evidence} inline />
      </>
    ),
  },
];

export function Claims({ claims }: Pick<SafetyCase, "claims">) {
  return (
    <Section title="Claims">
      <div className="card figure-table">
        <Table label="Claims" columns={COLUMNS} rows={claims} rowKey={({ id }) => id} />
      </div>
      <p className="faint small">
        {Object.values(STATES).map(({ name, meaning }) => `${name}: ${meaning}. `)}
      </p>
    </Section>
  );
}
