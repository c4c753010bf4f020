import { Link } from "@tanstack/react-router";
import { cost, count, percent } from "../../lib/format";
import { type Column, Table } from "../../ui/Table";
import { EvaluatorName, SOURCES, useMeasure } from "./parts";
import type { Question, ScoreSummary } from "./queries";

function narrowed(row: ScoreSummary, question: Question, outcome?: string): Question {
  return {
    ...question,
    evaluator: row.evaluator,
    source: row.source,
    evaluator_version: row.evaluator_version || question.evaluator_version,
    release: row.release || question.release,
    outcome,
  };
}

function PassRate({ rate }: { rate: number | null }) {
  return (
    <span className="row">
      <span className="pass-rate number">{percent(rate)}</span>
      {rate !== null && (
        <span className="pass-bar" aria-hidden>
          <span style={{ width: `${rate * 100}%` }} />
        </span>
      )}
    </span>
  );
}

interface Props {
  rows: ScoreSummary[];
  question: Question & { by?: string };
}

export function Summary({ rows, question }: Props) {
  const measure = useMeasure();

  function tally(name: string, outcome: string, of: (row: ScoreSummary) => number, width: number) {
    const cell = (row: ScoreSummary) =>
      of(row) ? (
        <Link to="/evaluation" search={narrowed(row, question, outcome)} className="link">
          {count(of(row))}
        </Link>
      ) : (
        <span className="faint">0</span>
      );
    return { name, numeric: true, width, cell };
  }

  const columns: (Column<ScoreSummary> | false)[] = [
    { name: "Evaluator", cell: (row) => <EvaluatorName score={row} /> },
    question.by === "release" && { name: "Release", cell: ({ release }) => release || "–" },
    { name: "Source", width: 104, cell: ({ source }) => <span className="muted">{SOURCES[source]}</span> },
    { name: "Pass rate", width: 150, cell: (row) => <PassRate rate={row.pass_rate} /> },
    {
      name: "Mean",
      numeric: true,
      width: 88,
      cell: (row) => (row.mean === null ? "–" : measure(row)(row.mean)),
    },
    tally("Passed", "pass", (row) => row.passed, 72),
    tally("Failed", "fail", (row) => row.failed, 68),
    tally("No verdict", "scored", (row) => row.scored, 84),
    tally("Could not score", "unscored", (row) => row.unscored, 112),
    { name: "Cost", numeric: true, width: 88, cell: (row) => cost(row.cost) },
  ];
  return (
    <div className="card scores-table">
      <Table
        label="Summary"
        columns={columns.filter((column) => column !== false)}
        rows={rows}
        rowKey={(row) => JSON.stringify([row.evaluator, row.source, row.evaluator_version, row.release])}
        link={(row) => ({ to: "/evaluation", search: narrowed(row, question) })}
      />
    </div>
  );
}
