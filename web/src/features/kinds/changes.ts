import { asText, isContainer } from "../../lib/json";

/** A side is undefined where that value has no such field. */
export interface Change {
  path: string;
  before: unknown;
  after: unknown;
}

function member(value: object, key: string): unknown {
  return Object.hasOwn(value, key) ? (value as Record<string, unknown>)[key] : undefined;
}

/** Every field of the two values, side by side. `isChanged` tells which differ. */
export function sideBySide(before: unknown, after: unknown, path = ""): Change[] {
  const leaf = [{ path, before, after }];
  if (!isContainer(before) || !isContainer(after) || Array.isArray(before) !== Array.isArray(after))
    return leaf;
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  const below = (key: string) => (Array.isArray(after) ? `${path}[${key}]` : path ? `${path}.${key}` : key);
  if (!keys.length) return leaf;
  return keys.flatMap((key) => sideBySide(member(before, key), member(after, key), below(key)));
}

export function isChanged({ before, after }: Change): boolean {
  return typeof before !== typeof after || asText(before) !== asText(after);
}
