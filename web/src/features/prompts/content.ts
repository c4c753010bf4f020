import { parseExact } from "../../lib/json";

/** A role with its content, or a placeholder. The other fields are kept as they are. */
export interface PromptMessage {
  role?: string;
  content?: string;
  placeholder?: string;
  name?: string;
  tool_call_id?: string;
  tool_calls?: ({ function?: { name?: unknown; arguments?: unknown } } | null)[];
}

export interface PromptContent {
  text: string | null;
  messages: PromptMessage[] | null;
  model: string | null;
  parameters: Record<string, unknown>;
  tools: Record<string, unknown>[];
}

/** JSON stays text here, so that what is half typed is kept. */
export interface Draft {
  type: "text" | "chat";
  text: string;
  messages: PromptMessage[];
  model: string;
  parameters: string;
  tools: string;
  /** The version that the edit began from. */
  from?: number;
}

export const EMPTY_DRAFT: Draft = {
  type: "chat",
  text: "",
  messages: [
    { role: "system", content: "" },
    { role: "user", content: "" },
  ],
  model: "",
  parameters: "",
  tools: "",
};

function written(value: object): string {
  return Object.keys(value).length ? JSON.stringify(value, null, 2) : "";
}

export function draftOf({ text, messages, model, parameters, tools }: PromptContent): Draft {
  return {
    type: messages ? "chat" : "text",
    text: text ?? "",
    messages: messages ?? [],
    model: model ?? "",
    parameters: written(parameters),
    tools: written(tools),
  };
}

/** The other form is kept, so switching back loses nothing. An empty one starts from this one's words. */
export function asType(draft: Draft, type: Draft["type"]): Draft {
  const words = draft.messages.flatMap(({ content }) => content || []).join("\n\n");
  if (type === "text") return { ...draft, type, text: draft.text || words };
  if (words || !draft.text) return { ...draft, type };
  return { ...draft, type, messages: [{ role: "user", content: draft.text }] };
}

function parsed<Value>(name: string, json: string, empty: Value): Value {
  try {
    return json.trim() ? (parseExact(json) as Value) : empty;
  } catch (error) {
    throw new Error(`The ${name} are not JSON: ${(error as Error).message}`);
  }
}

export function contentOf(draft: Draft): { content?: PromptContent; problem?: string } {
  const isChat = draft.type === "chat";
  try {
    return {
      content: {
        text: isChat ? null : draft.text,
        messages: isChat ? draft.messages : null,
        model: draft.model.trim() || null,
        parameters: parsed("parameters", draft.parameters, {}),
        tools: parsed("tools", draft.tools, []),
      },
    };
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

export function isBlank(draft: Draft): boolean {
  return !(draft.type === "text" ? draft.text : draft.messages.map(({ content }) => content).join("")).trim();
}
