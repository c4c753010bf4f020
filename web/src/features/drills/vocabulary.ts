import type { DrillAnswer } from "../../api/types";

export type Component = NonNullable<DrillAnswer["component"]>;
export type FinalState = NonNullable<DrillAnswer["final_state"]>;
export type EvidenceKind = DrillAnswer["missing"][number];

/** For each choice, its name and what it means. */
export type Vocabulary<Value extends string> = Record<Value, [string, string?]>;

export const COMPONENTS: Vocabulary<Component> = {
  model: ["Model", "Made up a value, or took a wrong step"],
  configuration: ["Configuration", "An old or changed prompt or flag"],
  memory: ["Memory", "A stale or poisoned revision"],
  retrieval: ["Retrieval", "A stale index or a bad document"],
  tool_result: ["Tool result", "Wrong or planted text that a tool gave"],
  application: ["Application code", "Changed a value, or retried unsafely"],
  authorization: ["Authorization", "Ran unallowed, or under an old policy"],
  downstream: ["Downstream system", "Its answer and what it did differ"],
  reply: ["Reply", "Told the user what was not so"],
};

export const FINAL_STATES: Vocabulary<FinalState> = {
  confirmed: ["Confirmed", "It holds what the action expected"],
  absent: ["Absent", "No record"],
  duplicated: ["Duplicated", "More records than expected"],
  mismatch: ["Mismatch", "A record that is not as expected"],
  pending: ["Pending", "Not yet, and the deadline is ahead"],
  unverified: ["Unverified", "Only the agent's word"],
};

export const EVIDENCE: Vocabulary<EvidenceKind> = {
  identifier: ["An id to search by"],
  request: ["The user's request"],
  model_calls: ["Prompts and model replies"],
  tool_calls: ["Tool arguments and results"],
  memory: ["Memory revisions"],
  retrieval: ["Retrieved documents"],
  versions: ["Versions in use"],
  decision: ["The decision or approver"],
  execution: ["What was sent"],
  observation: ["The source of truth"],
  reply: ["What the user was told"],
  links: ["Links between runs"],
};

export function clock(seconds: number | null): string {
  if (seconds === null) return "–";
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}
