import type { ReactNode } from "react";
import type { Explanation } from "../../api/types";
import { Outcome } from "../actions/words";
import { FinalStateBadge } from "../kinds/ActionStage";

/** By span id: what became of each action, and the decisions that held one back. A span's status shows neither. */
export function outcomesOf(explanation: Explanation | undefined): Map<string, ReactNode> {
  const outcomes = new Map<string, ReactNode>();
  for (const action of explanation?.actions ?? []) {
    outcomes.set(action.span.span_id, <FinalStateBadge action={action} />);
    for (const { span, outcome } of action.decisions)
      if (outcome !== "allow") outcomes.set(span.span_id, <Outcome outcome={outcome} />);
  }
  return outcomes;
}
