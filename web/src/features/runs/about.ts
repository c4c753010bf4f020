import type { Run } from "../../api/types";
import { shortId } from "../../lib/format";

/** What people know a run by: its business keys, or else its user. */
export function about({ keys, user_id, trace_id }: Pick<Run, "keys" | "user_id" | "trace_id">): string {
  return Object.values(keys).join(", ") || user_id || shortId(trace_id);
}
