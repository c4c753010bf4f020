import { asText, decoded } from "../../lib/json";
import type { PromptMessage } from "../prompts/content";
import type { Answer, Model, ProposedCall, RecordedResult, StreamEvent } from "./queries";

export function blankAnswer({ provider, model }: Model): Answer {
  const unknown = { input_tokens: null, output_tokens: null, cost: null };
  const said = { text: "", reasoning: "", tool_calls: [], notes: [] };
  return { provider, model, ...said, ...unknown, first_token_ms: null, duration_ms: null };
}

export function grown(answer: Answer, { type, text, call, name, answer: whole }: StreamEvent): Answer {
  if (type === "text" || type === "reasoning") return { ...answer, [type]: answer[type] + text };
  if (type !== "tool_call" || call === null) return whole ?? answer;
  const more = { id: "", name: name ?? "", arguments: (answer.tool_calls[call]?.arguments ?? "") + text };
  return { ...answer, tool_calls: answer.tool_calls.toSpliced(call, 1, more) };
}

/** The model's turn, and what it is told next: a result for each of its calls, or else the user's words. */
export function asMessages({ text, tool_calls }: Answer, replies: string[]): PromptMessage[] {
  const said = { role: "assistant", content: text };
  if (!tool_calls.length) return [said, { role: "user", content: replies[0] }];
  return [
    { ...said, tool_calls: tool_calls.map(({ id, ...call }) => ({ id, type: "function", function: call })) },
    ...tool_calls.map(({ id }, at) => ({ role: "tool", tool_call_id: id, content: replies[at] })),
  ];
}

function sorted(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(sorted);
  const entries = Object.entries(value).map(([name, item]) => [name, sorted(item)] as const);
  return Object.fromEntries(entries.toSorted(([one], [other]) => (one < other ? -1 : 1)));
}

/** What the same tool gave in the record, by preference for the same arguments. */
export function recordedResult(call: ProposedCall, results: RecordedResult[]) {
  const written = (value: unknown) => asText(sorted(decoded(value)));
  const ofTool = results.filter(({ name }) => name === call.name);
  const same = ofTool.find((one) => written(one.arguments) === written(call.arguments));
  const found = same ?? ofTool[0];
  return found && { result: found.result, isForSameArguments: found === same };
}
