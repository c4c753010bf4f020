import { Link } from "@tanstack/react-router";
import { plural } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { Section } from "../../ui/layout";
import { Badge, type Tone } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { type Answer, isOpen, type Mend, type WorkflowCheckup } from "./queries";

const STATES: Record<Answer["state"], [string, Tone]> = {
  unanswered: ["No", "bad"],
  partly: ["Partly", "warn"],
  answered: ["Yes", "good"],
  not_applicable: ["Does not apply", "neutral"],
};

const PLACES: Record<Mend["place"], string> = {
  application: "In the agent",
  project: "On the server",
  capture_policy: "In the capture policy",
  retention: "In retention",
};

function Example({ span, children }: { span: Answer["example"]; children: string }) {
  return (
    span && (
      <Link
        to="/runs/$traceId"
        params={{ traceId: span.trace_id }}
        search={{ span: span.span_id }}
        className="link"
      >
        {children}
      </Link>
    )
  );
}

function columns(mends: Mend[]): Column<Answer>[] {
  const all: Column<Answer>[] = [
    { name: "Question", width: "36%", wraps: true, cell: ({ text }) => text },
    {
      name: "Answered",
      width: 130,
      cell: ({ state }) => <Badge tone={STATES[state][1]}>{STATES[state][0]}</Badge>,
    },
    { name: "Runs", wraps: true, cell: ({ summary }) => <span className="muted">{summary}</span> },
    {
      name: "Mend",
      width: 120,
      cell: ({ question }) => (
        <span className="row">
          {mends.map(
            ({ questions }, at) =>
              questions.includes(question) && (
                <button
                  key={at}
                  type="button"
                  className="link"
                  onClick={() => document.getElementById(`mend-${at + 1}`)?.focus()}
                >
                  No. {at + 1}
                </button>
              ),
          )}
        </span>
      ),
    },
    { name: "Example", width: 90, cell: ({ example }) => <Example span={example}>A run</Example> },
  ];
  return all.filter(({ name }) => mends.length > 0 || name !== "Mend");
}

function MendCard({ mend, number, answers }: { mend: Mend; number: number; answers: Answer[] }) {
  const gained = answers.filter(({ question }) => mend.questions.includes(question));
  return (
    <li id={`mend-${number}`} tabIndex={-1} className="card-row stack">
      <div className="row wrap">
        <h3 className="prose">
          {number}. {mend.problem}
        </h3>
        <span className="push" />
        <Badge>{PLACES[mend.place]}</Badge>
      </div>
      <p className="prose">
        {mend.change.split("`").map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece))}
      </p>
      {mend.snippet && <Snippet code={mend.snippet} />}
      <p className="faint small">
        Answers: {gained.map(({ text }) => text).join(" ")}{" "}
        <Example span={mend.example}>{`Lacking in ${plural(mend.runs, "run")}, such as this`}</Example>
      </p>
    </li>
  );
}

function Questions({ answers, mends }: { answers: Answer[]; mends: Mend[] }) {
  return (
    <div className="card">
      <Table label="Questions" columns={columns(mends)} rows={answers} rowKey={({ question }) => question} />
    </div>
  );
}

export function Findings({ checkup }: { checkup: WorkflowCheckup }) {
  const { workflow, runs, emitters, answers, mends } = checkup;
  const examined = plural(runs, "run") + (emitters.length ? `, sent by ${emitters.join(", ")}` : "");
  const [open, rest] = [answers.filter(isOpen), answers.filter((answer) => !isOpen(answer))];
  return (
    <>
      {open.length > 0 && (
        <>
          <Section title={`What ${workflow} cannot always answer`} hint={examined}>
            <Questions answers={open} mends={mends} />
          </Section>
          <Section title="What would mend it" hint="The most needed first">
            <ol className="card mends">
              {mends.map((mend, at) => (
                <MendCard
                  key={`${mend.code} ${mend.emitter}`}
                  mend={mend}
                  number={at + 1}
                  answers={answers}
                />
              ))}
            </ol>
          </Section>
        </>
      )}
      {rest.length > 0 && (
        <Section title={`What ${workflow} answers`} hint={open.length === 0 && examined}>
          <Questions answers={rest} mends={[]} />
        </Section>
      )}
    </>
  );
}
