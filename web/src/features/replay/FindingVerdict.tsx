import { FlaskConical } from "lucide-react";
import { label } from "../../lib/format";
import { Badge } from "../../ui/marks";
import { type Finding, TONES } from "./types";

export function FindingVerdict({ finding: { replay_verdict } }: { finding: Finding }) {
  return (
    replay_verdict && (
      <Badge tone={TONES[replay_verdict]} title="The run was replayed with and without this cause's source">
        <FlaskConical />{" "}
        {replay_verdict === "inconclusive" ? "Replay inconclusive" : `${label(replay_verdict)} by replay`}
      </Badge>
    )
  );
}
