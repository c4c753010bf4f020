import { ChevronDown, ChevronRight } from "lucide-react";
import type { Explanation, Statement } from "../../api/types";
import { label } from "../../lib/format";
import { Badge, TrustBadge } from "../../ui/marks";
import { Severity } from "../incidents/marks";
import { EvidenceLink } from "../span/evidence";
import { WORST_ACTION } from "./Actions";
import { Sentence } from "./Sentence";

export const QUESTIONS = [
  ["asked", "What was asked"],
  ["true_now", "What is true now"],
  ["allowed_by", "Who allowed it"],
  ["told", "What the user was told"],
  ["went_wrong", "What went wrong first"],
] as const;

function Trust({ statement: { evidence, verified, partly_verified } }: { statement: Statement }) {
  if (partly_verified)
    return (
      <Badge tone="good" title="A source other than the agent confirms this for some of the writes">
        Partly verified
      </Badge>
    );
  if (evidence || verified) return <TrustBadge verified={verified} />;
  return <Badge title="No span in the record shows this">No evidence</Badge>;
}

export function Account({ explanation: { account, root_cause, actions } }: { explanation: Explanation }) {
  return (
    <ol className="card account" aria-label="The five answers">
      {QUESTIONS.map(([name, question]) => {
        const { text, evidence, verified, partly_verified } = account[name];
        const cause = name === "went_wrong" && root_cause;
        // What the source of truth holds is in no span, but on the action's card.
        const isObserved = name === "true_now" && (verified || partly_verified) && actions.length > 0;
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
              {cause ? (
                <Severity severity={cause.severity} />
              ) : (
                (name !== "went_wrong" || evidence) && <Trust statement={account[name]} />
              )}
            </span>
          </>
        );
        return (
          <li key={name} data-cause={Boolean(cause)}>
            {isObserved ? (
              <a href={`#${WORST_ACTION}`} className="answer" data-stop>
                {content}
                <ChevronDown className="faint" />
              </a>
            ) : evidence ? (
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
