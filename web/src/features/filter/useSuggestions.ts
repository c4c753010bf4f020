import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import { useDebounced } from "../../lib/hooks";
import type { Parameters } from "../../lib/url";
import { quoted, type Slot } from "./completion";

export interface Suggestion {
  text: string;
  hint?: string;
}

const EQUALITY = [
  { text: "=", hint: "is" },
  { text: "!=", hint: "is not" },
];
const FOR_TEXT = [...EQUALITY, { text: "~", hint: "contains" }, { text: "in (", hint: "is one of" }];
const ORDERING = [
  { text: ">", hint: "is above" },
  { text: ">=", hint: "is at least" },
  { text: "<", hint: "is below" },
  { text: "<=", hint: "is at most" },
];
const FOR_AMOUNTS = [...ORDERING, ...EQUALITY];
const WORDS_OR_NUMBERS = /^"?(score\.|feedback\.rating$)/i;
/** A field whose name the project's data completes, as in `score.tone`. */
const PREFIXED = /^(score|key|artifact|part)\./i;

export function useSuggestions({ expects, field, prefix }: Slot, enabled: boolean): Suggestion[] {
  const fields = useQuery({ ...queries.filterFields(), enabled }).data ?? [];
  const type = fields.find(({ name }) => name === field.toLowerCase())?.type ?? "text";
  const isText = type === "text" || type === "list";
  const values = useQuery({
    ...queries.filterValues(field.startsWith('"') ? field.slice(1, -1) : field, useDebounced(prefix, 120)),
    enabled: enabled && expects === "value" && isText,
    // The values for a shorter prefix stand in until those for the longer one arrive.
    placeholderData: (earlier, query) =>
      (query?.queryKey[1] as Parameters | undefined)?.field === field ? earlier : undefined,
  });
  const head = (expects === "field" && PREFIXED.exec(prefix)?.[0].toLowerCase()) || "";
  const members = useQuery({
    ...queries.filterValues(head, useDebounced(prefix.slice(head.length), 120)),
    enabled: enabled && head !== "",
  });

  const candidates: Record<Slot["expects"], Suggestion[]> = {
    field: head
      ? (members.data ?? []).map((member) => ({ text: quoted(head + member) }))
      : fields.map(({ name, description }) => ({ text: name.replace(/<.*/, ""), hint: description })),
    operator: WORDS_OR_NUMBERS.test(field) ? [...EQUALITY, ...ORDERING] : isText ? FOR_TEXT : FOR_AMOUNTS,
    value: (values.data ?? []).map((value) => ({ text: quoted(value) })),
    connective: [{ text: "and" }, { text: "or" }],
  };
  const typed = prefix.toLowerCase();
  return enabled ? candidates[expects].filter(({ text }) => text.toLowerCase().includes(typed)) : [];
}
