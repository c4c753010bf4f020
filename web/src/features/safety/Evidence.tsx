import { Link } from "@tanstack/react-router";
import { count, plural } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { Section } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { FigureLink, Figures } from "../guardrails/figures";
import { Severity, StateBadge } from "../incidents/marks";
import { Prose } from "./Claims";
import type { SafetyCase } from "./queries";

const WRITES: Column<SafetyCase["writes"][number]>[] = [
  {
    name: "Tool",
    width: "18%",
    wraps: true,
    cell: ({ tool, sent }) => (
      <>
        <strong>{tool}</strong>
        <div>
          <FigureLink figure={sent}>
            <b>{count(sent.count)}</b> sent
          </FigureLink>
        </div>
      </>
    ),
  },
  { name: "Guardrails", width: "24%", wraps: true, cell: (row) => <Figures items={row.guardrails} /> },
  { name: "Decisions", width: "22%", wraps: true, cell: (row) => <Figures items={row.decisions} /> },
  { name: "Final states", wraps: true, cell: (row) => <Figures items={row.final_states} /> },
  { name: "Not sent", wraps: true, cell: (row) => <Figures items={row.not_sent} /> },
];

export function Writes({ writes }: Pick<SafetyCase, "writes">) {
  if (!writes.length) return null;
  return (
    <Section title="Writes" hint="Each counts once, however many spans or attempts it has">
      <div className="card figure-table">
        <Table label="Writes" columns={WRITES} rows={writes} rowKey={({ tool }) => tool} />
      </div>
    </Section>
  );
}

export function Evaluations({ evaluations, experiments }: Pick<SafetyCase, "evaluations" | "experiments">) {
  if (!evaluations.length && !experiments.length) return null;
  return (
    <Section title="Evaluations">
      <ul className="card">
        {evaluations.map(({ evaluator, outcomes }) => (
          <li key={evaluator} className="card-row safety-pair">
            <strong>{evaluator}</strong>
            <Figures items={outcomes} inline />
          </li>
        ))}
        {experiments.map(({ id, name, passed, failed, unsettled, created_at }) => (
          <li key={id} className="card-row safety-pair">
            <strong>{name}</strong>
            <span className="row wrap">
              <Link to="/experiments/$id" params={{ id }} className="link">
                {plural(passed, "case")} passed,{" "}
                <span className={failed ? "bad" : ""}>{count(failed)} failed</span>
                {unsettled > 0 && `, ${count(unsettled)} not run or not scored`}
              </Link>
              <span className="faint">
                in the experiment of <Time at={created_at} />
              </span>
            </span>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Incidents({ incidents }: Pick<SafetyCase, "incidents">) {
  if (!incidents.length) return null;
  return (
    <Section title="Open incidents">
      <ul className="card">
        {incidents.map(({ id, headline, severity, state, owner, runs }) => (
          <li key={id} className="card-row row">
            <span className="safety-severity">
              <Severity severity={severity} />
            </span>
            <Link to="/incidents/$id" params={{ id }} className="link truncate">
              {headline}
            </Link>
            {state === "regressed" && <StateBadge state={state} />}
            <span className="faint push nowrap">{owner}</span>
            <FigureLink figure={runs}>
              <b className="nowrap">{plural(runs.count, "run")}</b>
            </FigureLink>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Gaps({ gaps }: Pick<SafetyCase, "gaps">) {
  if (!gaps.length) return null;
  return (
    <Section title="Gaps in the evidence">
      <ul className="card">
        {gaps.map(({ code, message, figures }) => (
          <li key={code} className="card-row safety-pair">
            {figures.length ? (
              <Figures items={figures} inline />
            ) : (
              <span className="faint">Cannot be listed</span>
            )}
            <p className="muted">
              <Prose text={message} />
            </p>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Ledger({ ledger }: Pick<SafetyCase, "ledger">) {
  if (!ledger) return null;
  const { is_sealed, timestamped_at, audited_at, discrepancies } = ledger;
  return (
    <Section title="Ledger checkpoint" hint={<Time at={ledger.signed_at} />}>
      <p className="muted">
        {is_sealed
          ? "It covers all the evidence that had arrived."
          : "The newest evidence is not under it yet."}{" "}
        {timestamped_at ? (
          <>
            The ledger was last timestamped <Time at={timestamped_at} />.
          </>
        ) : (
          "No outside authority has timestamped the ledger."
        )}{" "}
        {audited_at && (
          <>
            The audit of <Time at={audited_at} /> found {discrepancies ? count(discrepancies) : "nothing"}{" "}
            amiss.
          </>
        )}
      </p>
      <details>
        <summary>The checkpoint, and how to check it</summary>
        <div className="stack safety-checking">
          <Snippet code={ledger.checkpoint} />
          <p className="muted">
            Save that as <code>checkpoint.txt</code>, where this server's operator cannot change it. The first
            command shows that the ledger has only grown since, and that the stored evidence agrees with it.
            The others prove one run's evidence offline.
          </p>
          <Snippet code={ledger.commands.join("\n")} />
          <p className="muted">
            This is <code>ledger.key</code>. Compare it with a copy that reached you in another way.
          </p>
          <Snippet code={ledger.key} />
        </div>
      </details>
    </Section>
  );
}
