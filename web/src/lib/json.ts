/** A number kept as its digits. `JSON.stringify` writes it back unchanged. */
export interface ExactNumber {
  readonly rawJSON: string;
}

declare global {
  interface JSON {
    rawJSON(text: string): ExactNumber;
    isRawJSON(value: unknown): value is ExactNumber;
  }
}

const LONG_NUMBER = /[:,[]\s*-?\d{16}/;

function keepDigits(_key: string, value: unknown, context?: { source: string }): unknown {
  const rounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return rounded && context ? JSON.rawJSON(context.source) : value;
}

/** A reviver makes parsing several times slower, so only text that may need one gets it. */
export function parseExact(text: string): unknown {
  return JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);
}

export function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null && !JSON.isRawJSON(value);
}

export function asText(value: unknown, indent?: number): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent);
}

/** The object or list that a string holds as JSON. Any other value is returned as it is. */
export function decoded(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[{[]/.test(value)) return value;
  try {
    return parseExact(value);
  } catch {
    return value;
  }
}
