import { useQueries } from "@tanstack/react-query";
import { count } from "../../lib/format";
import { asText } from "../../lib/json";
import { Table } from "../../ui/Table";
import { Text } from "../../ui/Text";
import { OutcomeBadge } from "../experiments/parts";
import type { Trial } from "../experiments/queries";
import { callsOf } from "../experiments/steps";
import { titleOf } from "./Models";
import { type Batch, CASES_SHOWN, playgroundQueries } from "./queries";

const SHOWN_CHARACTERS = 240;

function shortly(value: unknown) {
  const fields = typeof value === "object" && value !== null ? Object.values(value) : [];
  return <Text text={asText(fields.length === 1 ? fields[0] : value)} limit={SHOWN_CHARACTERS} />;
}

function Answered({ trial }: { trial: Trial }) {
  const calls = callsOf(trial.trajectory).filter(({ kind }) => kind !== "llm");
  const why = trial.reason || trial.criteria.map(({ name }) => name).join(", ");
  return (
    <div className="stack">
      <span>
        <OutcomeBadge outcome={trial.outcome} />
      </span>
      {trial.output !== null && shortly(trial.output)}
      {calls.map(({ name, input }, at) => (
        <code key={at}>{shortly(`${name} ${asText(input ?? {})}`)}</code>
      ))}
      <span className="faint small">{shortly(why)}</span>
    </div>
  );
}

/** The first cases, each with every model's answer. The experiments have the rest. */
export function CaseAnswers({ batch }: { batch: Batch }) {
  const parts = batch.parts.flatMap(({ experiment, ...part }) => (experiment ? { ...part, experiment } : []));
  const trials = useQueries({
    queries: parts.map(({ experiment: { id, runs } }) =>
      playgroundQueries.firstTrials(id, runs, batch.status === "running"),
    ),
  }).map(({ data }) => data?.items.filter(({ position }) => position < CASES_SHOWN) ?? []);
  const cases = [...new Map(trials.flat().map((trial) => [trial.position, trial])).values()];
  if (!cases.length) return null;
  const all = parts[0]?.experiment.setup.cases ?? 0;
  const answers = parts.map((part, at) => ({
    name: titleOf(part, parts),
    wraps: true,
    cell: ({ position }: Trial) => {
      const trial = trials[at]?.find((one) => one.position === position);
      return trial && <Answered trial={trial} />;
    },
  }));
  const asked = ({ case_id, input, expected }: Trial) => (
    <div className="stack">
      <span className="faint small truncate">{case_id}</span>
      {input !== null && shortly(input)}
      {expected !== null && <span className="faint small">Expected: {shortly(expected)}</span>}
    </div>
  );
  return (
    <>
      <div className="card playground-cases">
        <Table
          label="Answers by case"
          columns={[{ name: "Case", wraps: true, cell: asked }, ...answers]}
          rows={cases.toSorted((one, other) => one.position - other.position)}
          rowKey={({ position }) => String(position)}
        />
      </div>
      {all > CASES_SHOWN && (
        <p className="faint small">
          The first {CASES_SHOWN} of {count(all)} cases. The experiments have them all.
        </p>
      )}
    </>
  );
}
