import type { Explanation } from "../../api/types";

export function ReplaySection(_: { explanation: Explanation }) {
  return null;
}
