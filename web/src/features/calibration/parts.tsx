import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { Badge } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { Text } from "../../ui/Text";
import { scoreQueries } from "../scores/queries";
import type { JudgeAnswer } from "./queries";
import "./calibration.css";

interface Props {
  evaluator?: string;
  children: (name: string, picker: ReactNode) => ReactNode;
}

/** The judge that the address names, or else the project's first. */
export function WithJudge({ evaluator, children }: Props) {
  const navigate = useNavigate();
  return (
    <Loaded query={useQuery(scoreQueries.evaluators())}>
      {(evaluators) => {
        const judges = evaluators.filter(({ type }) => type === "judge").map(({ name }) => name);
        const name = evaluator ?? judges[0];
        if (!name) return <NoJudges />;
        return children(
          name,
          <select
            className="field"
            aria-label="Judge"
            value={name}
            onChange={({ target }) => {
              target.blur();
              navigate({ to: ".", search: { evaluator: target.value } });
            }}
          >
            {[...new Set([...judges, name])].map((judge) => (
              <option key={judge}>{judge}</option>
            ))}
          </select>,
        );
      }}
    </Loaded>
  );
}

function NoJudges() {
  return (
    <Empty title="This project has no judge yet">
      <p>
        A judge is a model with a rubric. To learn how far it can be trusted, people label the runs that it
        judged, and calibration compares the two.
      </p>
      <Link to="/evaluation/evaluators" search={{ view: "edit", type: "judge" }} className="button primary">
        Make a judge
      </Link>
    </Empty>
  );
}

export function Choice({ choice }: { choice: string }) {
  return <Badge>{choice}</Badge>;
}

export function JudgeSaid({ answer }: { answer: JudgeAnswer | null }) {
  if (!answer) return <span className="faint">It has not judged this run.</span>;
  return (
    <span className="said">
      {answer.choice ? <Choice choice={answer.choice} /> : <Badge tone="open">Could not score</Badge>}
      {answer.choice && <span className="faint small">Its opinion:</span>}
      <Text text={answer.reasoning} limit={400} />
    </span>
  );
}

export function kappaText(kappa: number | null): string {
  return kappa === null ? "undefined" : kappa.toFixed(2);
}
