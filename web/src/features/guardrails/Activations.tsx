import { useInfiniteQuery } from "@tanstack/react-query";
import { Badge, type Tone } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { useMay } from "../people/me";
import { Withheld } from "../span/Withheld";
import { targetName } from "./GuardrailTable";
import { type Activation, type ActivationQuestion, guardrailQueries } from "./queries";

export const VERDICTS: Record<Activation["verdict"], [string, Tone]> = {
  fail: ["Failed", "bad"],
  error: ["Could not check", "warn"],
  pass: ["Passed", "neutral"],
  unknown: ["No verdict", "open"],
};
const DONE = { block: "Blocked", validate: "Sent back", filter: "Filtered", escalate: "Escalated" };

function done({ enforced, verdict, mode }: Activation): string {
  if (enforced === "unknown") return "Not recorded";
  if (enforced !== "none") return DONE[enforced];
  if (mode === "shadow") return "Shadow only";
  return verdict === "error" ? "Failed open" : verdict === "fail" ? "Let through" : "";
}

function Reason({ activation: { reason, verdict } }: { activation: Activation }) {
  const mayRead = useMay("content");
  return mayRead || verdict === "pass" ? reason : <Withheld />;
}

const COLUMNS: Column<Activation>[] = [
  { name: "When", width: 150, cell: ({ at }) => <Time at={at} /> },
  { name: "Guardrail", width: "15%", cell: ({ name }) => name },
  {
    name: "Examined",
    width: "19%",
    cell: ({ subject, target }) => (
      <>
        {subject} <span className="muted">{targetName(target)}</span>
      </>
    ),
  },
  {
    name: "Verdict",
    width: 124,
    cell: ({ verdict }) => <Badge tone={VERDICTS[verdict][1]}>{VERDICTS[verdict][0]}</Badge>,
  },
  { name: "Enforced", width: 104, cell: done },
  { name: "Reason", wraps: true, cell: (activation) => <Reason activation={activation} /> },
];

export function Activations({ question, total }: { question: ActivationQuestion; total: number }) {
  const activations = useInfiniteQuery(guardrailQueries.activations(question, total));
  return (
    <Loaded query={activations}>
      {(rows) =>
        rows.length ? (
          <div className="card activations" aria-busy={activations.isPlaceholderData}>
            <Table
              label="Activations"
              columns={COLUMNS}
              rows={rows}
              rowKey={({ trace_id, span_id }) => trace_id + span_id}
              link={({ trace_id, span_id }) => ({
                to: "/runs/$traceId",
                params: { traceId: trace_id },
                search: { span: span_id },
              })}
            />
            <NextPage query={activations} />
          </div>
        ) : (
          <p className="faint">No activation matches.</p>
        )
      }
    </Loaded>
  );
}
