import { count, plural } from "../../lib/format";
import { asText, decoded } from "../../lib/json";
import type { Change } from "./queries";

type Counts = Pick<Change, "added" | "edited" | "removed"> & { unchanged?: number };

export function counts(change: Counts): string {
  return (["added", "edited", "removed", "unchanged"] as const)
    .filter((what) => change[what])
    .map((what) => `${count(change[what] ?? 0)} ${what}`)
    .join(", ");
}

export function changesAnything({ added, edited, removed }: Counts): boolean {
  return added + edited + removed > 0;
}

export function privacyNote({ masked, erased }: Change): string {
  return [
    masked ? ` Secrets or personal data are masked in ${plural(masked, "case")}.` : "",
    erased ? ` Left out: ${plural(erased, "case")} of erased people.` : "",
  ].join("");
}

export function outcome(change: Change): string {
  if (!changesAnything(change))
    return `Nothing changed.${privacyNote(change) || " The dataset already holds this."}`;
  return `Saved as version ${change.version}: ${counts(change)}.${privacyNote(change)}`;
}

/** A conversation is known by its last message. */
export function gist(value: unknown): string {
  if (value == null) return "";
  const last = Array.isArray(value) ? value.at(-1) : undefined;
  const said = last?.role ? (last.content ?? last.parts?.[0]?.content) : undefined;
  return asText(typeof said === "string" ? said : value).slice(0, 300);
}

export function editable(value: unknown): string {
  return value == null ? "" : asText(value, 2);
}

/** What a field's text stands for. One that was not touched keeps its value, and with it its type. */
export function typedValue(text: string, before: unknown, what: string): unknown {
  if (text === editable(before)) return before ?? null;
  if (!text.trim()) return null;
  const value = decoded(text);
  if (before instanceof Object && typeof value === "string" && /^\s*[{[]/.test(text))
    throw new Error(`${what} is not valid JSON.`);
  return value;
}
