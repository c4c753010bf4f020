import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { post } from "../../api/client";
import { useDebounced } from "../../lib/hooks";
import { parseExact } from "../../lib/json";
import { Notice } from "../../ui/marks";
import type { PromptContent, PromptMessage } from "./content";
import type { Difference, Warning } from "./queries";

export interface Checked {
  /** Why it cannot be saved. */
  problem: string | null;
  variables: string[];
  placeholders: string[];
  warnings: Warning[];
  rendered: PromptMessage[] | null;
  render_problem: string | null;
  diff: Difference | null;
}

interface Also {
  values?: Record<string, unknown>;
  compare_with?: string;
}

const TYPING_MS = 250;

/** What the server says of a content. The last answer stands while the next is on its way. */
export function useChecks(content: PromptContent | undefined, also: Also = {}) {
  const body = useDebounced(content ? JSON.stringify({ ...content, ...also }) : "", TYPING_MS);
  return useQuery({
    queryKey: ["/prompt-checks", body],
    queryFn: ({ signal }) => post<Checked>("/prompt-checks", parseExact(body), signal),
    enabled: body !== "",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
}

const KINDS: Record<Warning["kind"], string> = {
  secret: "A secret",
  injection: "Open to injection",
  syntax: "Likely a slip",
};

export function Warnings({ warnings }: { warnings: Warning[] }) {
  return warnings.map(({ kind, place, message }, index) => (
    <Notice key={index} tone={kind === "secret" ? "bad" : "warn"}>
      <strong>{KINDS[kind]}</strong> {place && <span className="muted">in {place}</span>}
      <p>{message}</p>
    </Notice>
  ));
}
