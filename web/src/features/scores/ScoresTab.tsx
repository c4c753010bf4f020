import { RunFeedback } from "../feedback/RunFeedback";

export function ScoresTab() {
  return <RunFeedback />;
}
