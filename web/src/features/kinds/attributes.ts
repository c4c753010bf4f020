import type { SpanView } from "../../api/types";
import { decoded } from "../../lib/json";

const DIGEST = "butfor.content.digest.";
const REFERENCE = "butfor.content.reference.";

/** What a span sent in place of a piece of content. */
export interface StandIn {
  digest?: string;
  reference?: string;
}

export function field(span: SpanView, name: string): unknown {
  return span.evidence[name] ?? decoded(span.attributes[name] ?? span.details[name]);
}

export function word(span: SpanView, name: string): string | undefined {
  const value = span.details[name] ?? span.attributes[name];
  return ["string", "number", "boolean"].includes(typeof value) && value !== "" ? String(value) : undefined;
}

export function standIn(span: SpanView, name: string): StandIn | undefined {
  const [digest, reference] = [word(span, DIGEST + name), word(span, REFERENCE + name)];
  return digest || reference ? { digest, reference } : undefined;
}

/** The attributes for which a digest or a reference was sent. */
export function unrecorded(span: SpanView): string[] {
  const names = Object.keys(span.attributes).flatMap((name) =>
    [DIGEST, REFERENCE].filter((prefix) => name.startsWith(prefix)).map(({ length }) => name.slice(length)),
  );
  return [...new Set(names)];
}

export function listed(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}
