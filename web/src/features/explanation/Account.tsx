import { ChevronRight } from "lucide-react";
import type { Explanation } from "../../api/types";
import { label } from "../../lib/format";
import { Badge, TrustBadge } from "../../ui/marks";
import { Severity } from "../incidents/marks";
import { EvidenceLink } from "../span/evidence";
import { Sentence } from "./Sentence";

const QUESTIONS = [
  ["asked", "What was asked"],
  ["true_now", "What is true now"],
  ["allowed_by", "Who allowed it"],
  ["told", "What the user was told"],
  ["went_wrong", "What went wrong first"],
] as const;

export function Account({ explanation: { account, root_cause } }: { explanation: Explanation }) {
  return (
    <ol className="card account" aria-label="The five answers">
      {QUESTIONS.map(([name, question]) => {
        const { text, evidence, verified } = account[name];
        const cause = name === "went_wrong" && root_cause;
        const content = (
          <>
            <span className="answer-question">
              {question}
              {cause && <Badge tone="bad">{label(cause.category)}</Badge>}
            </span>
            <span className="answer-text prose" title={text}>
              <Sentence text={text} />
            </span>
            <span className="answer-mark">
              {cause && <Severity severity={cause.severity} />}
              {!cause && (evidence || verified) ? (
                <TrustBadge verified={verified} />
              ) : (
                name !== "went_wrong" && <Badge title="No span in the record shows this">No evidence</Badge>
              )}
            </span>
          </>
        );
        return (
          <li key={name} data-cause={Boolean(cause)}>
            {evidence ? (
              <EvidenceLink span={evidence} className="answer" data-stop>
                {content}
                <ChevronRight className="faint" />
              </EvidenceLink>
            ) : (
              <div className="answer">{content}</div>
            )}
          </li>
        );
      })}
    </ol>
  );
}
