import type { Explanation } from "../../api/types";
import type { Tone } from "../../ui/marks";

export type Replay = Explanation["replays"][number];
export type Arm = Replay["recorded"];
export type Trial = NonNullable<Replay["trials"]>[number];
export type Finding = Explanation["findings"][number];

export const TONES: Record<Replay["verdict"], Tone> = {
  tested: "good",
  refuted: "bad",
  inconclusive: "warn",
};
