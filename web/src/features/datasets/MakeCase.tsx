import type { Explanation } from "../../api/types";

export function MakeCase(_: { explanation: Explanation }) {
  return null;
}
