import type { Explanation } from "../../api/types";

export function SecondOpinion(_: { explanation: Explanation }) {
  return null;
}
