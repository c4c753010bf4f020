/** What an application added to a stored prompt, such as a user's words, must not go into its next version. */
import type { Draft, PromptContent, PromptMessage } from "../prompts/content";
import type { RecordedCall } from "./queries";

type Addition = RecordedCall["additions"][number];
/** The mark follows its message through edits and moves. */
type Marked = PromptMessage & { added?: Addition };

export function marked(messages: PromptMessage[], additions: Addition[]): Marked[] {
  const byMessage = new Map(additions.map((added) => [added.message, added]));
  return messages.map((message, at) => ({ ...message, added: byMessage.get(at) }));
}

export function unmarked(messages: Marked[]): PromptMessage[] {
  return messages.map(({ added: _, ...message }) => message);
}

function ownPart({ added, ...message }: Marked): PromptMessage[] {
  if (!added) return [message];
  if (added.is_whole) return [];
  let content = message.content ?? "";
  if (content.startsWith(added.before)) content = content.slice(added.before.length);
  if (content.endsWith(added.after)) content = content.slice(0, content.length - added.after.length);
  return [{ ...message, content }];
}

/** Added text that has been edited is the user's own, and stays. */
export function withoutAdditions(draft: Draft): Draft {
  return { ...draft, messages: draft.messages.flatMap(ownPart) };
}

/** `edited` began as the call `opened`. Where it still has the call's settings, those of `stored` stand. */
export function asNextVersion(edited: PromptContent, opened: PromptContent, stored: PromptContent) {
  const setting = <Name extends "model" | "parameters" | "tools">(name: Name) =>
    (JSON.stringify(edited[name]) === JSON.stringify(opened[name]) ? stored : edited)[name];
  const [first, second] = edited.messages ?? [];
  const text = stored.text !== null && !second ? (first?.content ?? edited.text) : edited.text;
  return {
    text,
    messages: text === null ? edited.messages : null,
    model: setting("model"),
    parameters: setting("parameters"),
    tools: setting("tools"),
  } satisfies PromptContent;
}

export function describeAdditions(messages: Marked[]): string {
  const numbers = (isWhole: boolean) =>
    messages.flatMap(({ added }, at) => (added?.is_whole === isWhole ? [at + 1] : []));
  const named = (all: number[]) => {
    const isSpan = all.length > 2 && all.every((number, at) => number === (all[0] as number) + at);
    return `message${all.length > 1 ? "s" : ""} ${isSpan ? `${all[0]} to ${all.at(-1)}` : all.join(", ")}`;
  };
  const [partly, wholly] = [numbers(false), numbers(true)];
  return [partly.length && `part of ${named(partly)}`, wholly.length && named(wholly)]
    .filter(Boolean)
    .join(" and ");
}
