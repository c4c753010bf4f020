import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Check, X } from "lucide-react";
import type { Drill, DrillResult } from "../../api/types";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Sentence } from "../explanation/Sentence";
import { explanationQuery } from "./queries";
import { enterDrill } from "./session";
import { COMPONENTS, clock, EVIDENCE, FINAL_STATES } from "./vocabulary";

const ACCOUNT = {
  asked: "Asked",
  true_now: "True now",
  allowed_by: "Allowed by",
  told: "Told",
  went_wrong: "Went wrong",
} as const;

function Mark({ right }: { right: boolean }) {
  return right ? (
    <Check className="good" role="img" aria-label="Right" />
  ) : (
    <X className="bad" role="img" aria-label="Wrong" />
  );
}

export function Outcome({ drill: { state, result } }: { drill: Drill }) {
  if (result) return result.passed ? <Badge tone="good">Passed</Badge> : <Badge tone="bad">Not passed</Badge>;
  return state === "ready" ? <Badge tone="open">Ready</Badge> : <Badge tone="accent">Running</Badge>;
}

type Marked = [question: string, right: boolean, given: string | null, wanted: string];

const COLUMNS: Column<Marked>[] = [
  {
    name: "Question",
    width: 160,
    cell: ([question, right]) => (
      <span className="row">
        <Mark right={right} /> {question}
      </span>
    ),
  },
  { name: "Answer", wraps: true, cell: ([, , given]) => given || <span className="faint">None</span> },
  { name: "Right answer", wraps: true, cell: ([, , , wanted]) => wanted },
];

function marked(drill: Drill, { answer, marks, key }: DrillResult): Marked[] {
  const components = key.components.map((one) => COMPONENTS[one][0]).join(" or ");
  const state = answer.final_state && FINAL_STATES[answer.final_state][0];
  return [
    ["Component", marks.component, answer.component && COMPONENTS[answer.component][0], components],
    ["Authority", marks.authority, answer.authority, key.authority.join(" or ") || "Nobody"],
    ["Final state", marks.final_state, state, FINAL_STATES[key.final_state][0]],
    ["Time", marks.in_time, clock(drill.elapsed_seconds), `Within ${clock(drill.target_seconds)}`],
  ];
}

function Explained({ drill, traceId }: { drill: Drill; traceId: string }) {
  const navigate = useNavigate();
  const explanation = useQuery(explanationQuery(drill.id));
  function open() {
    enterDrill(drill.source === "generated" ? drill.id : "");
    navigate({ to: "/runs/$traceId/explanation", params: { traceId } });
  }
  return (
    <Section
      title="The explanation"
      hint={
        <button type="button" className="link" onClick={open}>
          Open the run with its evidence
        </button>
      }
    >
      <Loaded query={explanation}>
        {({ account }) => (
          <dl className="card">
            {(Object.keys(ACCOUNT) as (keyof typeof ACCOUNT)[]).map((part) => (
              <div key={part} className="card-row drill-said">
                <dt className="muted">{ACCOUNT[part]}</dt>
                <dd>
                  <Sentence text={account[part].text} />
                </dd>
              </div>
            ))}
          </dl>
        )}
      </Loaded>
    </Section>
  );
}

export function Result({ drill, result }: { drill: Drill; result: DrillResult }) {
  const { missing, note } = result.answer;
  const reported = [missing.map((kind) => EVIDENCE[kind][0]).join(" · "), note].filter(Boolean);
  const gaps = [
    ...reported.map((text) => [drill.participant ?? "The participant", text]),
    ...result.evidence_gaps.map(({ message }) => ["The explanation", message]),
  ];
  return (
    <>
      <Section title="Marks">
        <div className="card">
          <Table label="Marks" columns={COLUMNS} rows={marked(drill, result)} rowKey={([name]) => name} />
        </div>
      </Section>
      {result.key.cause && (
        <Section title="What happened">
          <p>{result.key.cause}</p>
        </Section>
      )}
      <Explained drill={drill} traceId={result.trace_id} />
      {gaps.length > 0 && (
        <Section title="Evidence that was missing">
          <dl className="card">
            {gaps.map(([who, text]) => (
              <div key={text} className="card-row drill-said">
                <dt className="muted truncate">{who}</dt>
                <dd>{text}</dd>
              </div>
            ))}
          </dl>
        </Section>
      )}
    </>
  );
}
