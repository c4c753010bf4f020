import type { TimeRange } from "../../lib/timeRange";
import { Notice } from "../../ui/marks";
import type { Drawing } from "../charts/queries";
import { periodName } from "../charts/units";

const SMALL_SHARE = 0.1;
const SHORTEST_MS = 10 * 60_000;

/** On a new server all the runs may lie in one bar. */
export function Crowded({ drawings, onZoom }: { drawings: Drawing[]; onZoom: (time: TimeRange) => void }) {
  const buckets = drawings.find((one) => one.buckets.length)?.buckets ?? [];
  const all = drawings.flatMap(({ series }) => series);
  const filled = [...buckets.keys()].filter((at) => all.some(({ samples }) => samples[at]));
  const [first = 0, last = buckets.length] = [filled[0], filled.at(-1)];
  const [since, until] = [buckets[first]?.since, buckets[last]?.until];
  const rangeMs = Date.parse(buckets.at(-1)?.until ?? "") - Date.parse(buckets[0]?.since ?? "");
  if (!since || !until || last - first >= buckets.length * SMALL_SHARE || rangeMs <= SHORTEST_MS) return null;
  const isOngoing = last === buckets.length - 1 && Date.now() - Date.parse(until) < SHORTEST_MS;
  return (
    <Notice tone="neutral">
      Everything here lies in {periodName({ since, until })}.{" "}
      <button
        type="button"
        className="link"
        onClick={() => onZoom({ range: undefined, since, until: isOngoing ? undefined : until })}
      >
        Zoom in
      </button>
    </Notice>
  );
}
