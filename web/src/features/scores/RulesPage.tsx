import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { Plus } from "lucide-react";
import { useState } from "react";
import { patch, remove } from "../../api/client";
import { useChange } from "../../api/queries";
import { AreaPage } from "../../app/AreaPage";
import { count, duration, label, moment, plural } from "../../lib/format";
import { Fact, Section } from "../../ui/layout";
import { Badge, Notice, type Tone } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { Spend } from "../judges/Spend";
import { useMay } from "../people/me";
import { Withheld } from "../span/Withheld";
import { EvaluatorLink, figure, Retry } from "./parts";
import { type Evaluator, type Rule, scoreQueries } from "./queries";
import { RuleForm } from "./RuleForm";

const route = getRouteApi("/evaluation/rules");

const TONES: Record<Rule["state"], Tone> = {
  running: "accent",
  paused: "warn",
  cancelled: "open",
  done: "neutral",
};

function Progress({ rule: { id, kind, state, progress } }: { rule: Rule }) {
  const { total, seen, known, waiting, lag_seconds: lag } = progress;
  const outcomes = [
    ["pass", progress.passed, "passed"],
    ["fail", progress.failed, "failed"],
    ["scored", progress.scored, "with no verdict"],
    ["unscored", progress.unscored, "could not be scored"],
  ] as const;
  const given = outcomes.filter(([, number]) => number > 0);
  const judged = given.reduce((sum, [, number]) => sum + number, 0);
  const done = total ? ((seen ?? 0) / total) * (waiting ? judged / (judged + waiting) : 1) : undefined;
  return (
    <div className="row wrap choices">
      {kind === "history" && (state === "running" || state === "paused") && (
        <progress
          className="rule-progress"
          aria-label="Progress"
          value={done ?? (state === "paused" ? 0 : undefined)}
        />
      )}
      {total !== null && <span>{`${count(seen ?? 0)} of ${plural(total, "run")}`}</span>}
      {given.map(([outcome, number, words]) => (
        <Link key={outcome} to="/evaluation" search={{ rule_id: id, outcome }} className="link">
          {count(number)} {words}
        </Link>
      ))}
      {Boolean(known) && <span className="muted">{count(known ?? 0)} scored before</span>}
      {waiting > 0 && <span className="muted">{count(waiting)} waiting for a judge</span>}
      {!judged && !waiting && total === null && <span className="faint">No scores yet</span>}
      {lag !== null && (
        <span className="muted" title="How long the oldest run that it has yet to take has waited">
          {lag ? `${duration(Math.ceil(lag) * 1000)} behind` : "Up to date"}
        </span>
      )}
    </div>
  );
}

function RuleCard({ rule, evaluators }: { rule: Rule; evaluators: Evaluator[] }) {
  const { id, kind, state, since, until, filter } = rule;
  const [isEditing, setEditing] = useState(false);
  const mayChange = useMay("configure", "content");
  const path = `/evaluation-rules/${id}`;
  const change = useChange((next?: string) => (next ? patch(path, { state: next }) : remove(path)));
  const isOver = state === "done" || state === "cancelled";
  const button = (name: string, act: () => void) => (
    <button type="button" className="button" disabled={change.isPending} onClick={act}>
      {name}
    </button>
  );
  if (isEditing) return <RuleForm evaluators={evaluators} rule={rule} onDone={() => setEditing(false)} />;
  return (
    <article className="card card-row stack" aria-label={rule.name}>
      <div className="row wrap">
        <strong className="truncate">{rule.name}</strong>
        <Badge tone={TONES[state]}>{label(state)}</Badge>
        {mayChange && (
          <div className="row push">
            {kind === "live" && !isOver && button("Edit", () => setEditing(true))}
            {state === "running" && button("Pause", () => change.mutate("paused"))}
            {state === "paused" && button("Resume", () => change.mutate("running"))}
            {isOver
              ? button("Remove", () => change.mutate(undefined))
              : button(
                  "Cancel",
                  () => confirm("Stop this rule for good? Its scores stay.") && change.mutate("cancelled"),
                )}
          </div>
        )}
      </div>
      <dl className="facts">
        <Fact name="On">
          {until ? `History, ${since ? `${moment(since)} –` : "until"} ${moment(until)}` : "Live traffic"}
        </Fact>
        <Fact name="Rate">{`${figure(rule.rate * 100)}%`}</Fact>
        <Fact name="Filter">{filter === null ? <Withheld /> : filter}</Fact>
        <Fact name={rule.evaluators.length > 1 ? "Evaluators" : "Evaluator"}>
          <span className="row wrap choices">
            {rule.evaluators.map((reference) => (
              <EvaluatorLink key={reference} reference={reference} />
            ))}
          </span>
        </Fact>
      </dl>
      <Progress rule={rule} />
      {!rule.progress.waiting && <Retry question={{ rule_id: id }} runs={rule.progress.retryable} />}
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
    </article>
  );
}

function Rules({ rules, evaluators }: { rules: Rule[]; evaluators: Evaluator[] }) {
  const { evaluator } = route.useSearch();
  const navigate = route.useNavigate();
  const mayAdd = useMay("configure", "content") && evaluators.length > 0;
  const [isAdding, setAdding] = useState(mayAdd && Boolean(evaluator));
  const add = mayAdd && (
    <button type="button" className="button primary" onClick={() => setAdding(true)}>
      <Plus /> New rule
    </button>
  );

  function close() {
    setAdding(false);
    navigate({ search: {}, replace: true });
  }

  if (!rules.length && !isAdding)
    return (
      <Empty title="No rules yet">
        <p>
          A rule runs evaluators on the runs that match a filter: as they arrive, or on those that are stored.
        </p>
        {add}
        {!evaluators.length && (
          <Link to="/evaluation/evaluators" search={{ view: "edit" }} className="button primary">
            Make an evaluator
          </Link>
        )}
      </Empty>
    );
  return (
    <div className="stack">
      {isAdding ? (
        <Section title="New rule">
          <RuleForm evaluators={evaluators} suggested={evaluator} onDone={close} />
        </Section>
      ) : (
        add && <div className="row">{add}</div>
      )}
      {rules.map((rule) => (
        <RuleCard key={rule.id} rule={rule} evaluators={evaluators} />
      ))}
    </div>
  );
}

export function RulesPage() {
  const rules = useQuery(scoreQueries.rules());
  const evaluators = useQuery(scoreQueries.evaluators());
  return (
    <AreaPage area="Evaluation">
      <Loaded query={rules}>
        {(found) => <Loaded query={evaluators}>{(all) => <Rules rules={found} evaluators={all} />}</Loaded>}
      </Loaded>
      {evaluators.data?.some(({ type }) => type === "judge") && <Spend />}
    </AreaPage>
  );
}
