import type { Explanation } from "../../api/types";
import type { Tone } from "../../ui/marks";

export type Replay = Explanation["replays"][number];
export type Arm = Replay["recorded"];
export type Trial = NonNullable<Replay["trials"]>[number];
export type Finding = Explanation["findings"][number];

/** One that could not be scored may have been the wrong agent's. */
export function provenEntries(replays: Replay[]): string[] {
  return replays.filter(({ recorded }) => recorded.scored > 0).map(({ entry }) => entry);
}

export const TONES: Record<Replay["verdict"], Tone> = {
  tested: "good",
  refuted: "bad",
  inconclusive: "warn",
};
