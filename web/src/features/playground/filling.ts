import { asText, parseExact } from "../../lib/json";
import { contentOf, type Draft } from "../prompts/content";
import { unmarked } from "./additions";
import type { Filled } from "./queries";

export function asFields(values: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, asText(value, 2)]));
}

/** A field that was never touched gives no value, and the server names it. A history is JSON, or empty. */
export function filledIn(
  draft: Draft,
  fields: Record<string, string>,
): { filled?: Filled; problem?: string } {
  const { content, problem } = contentOf({ ...draft, messages: unmarked(draft.messages) });
  if (!content) return { problem };
  const variables = new Map<string, unknown>(Object.entries(fields));
  for (const name of new Set(content.messages?.flatMap(({ placeholder }) => placeholder ?? []))) {
    try {
      variables.set(name, parseExact(asText(variables.get(name) ?? "").trim() || "[]"));
    } catch {
      return {
        problem: `“${name}” takes a list of messages as JSON, such as [{"role": "user", "content": "Hi"}].`,
      };
    }
  }
  return { filled: { prompt: content, variables: Object.fromEntries(variables) } };
}
