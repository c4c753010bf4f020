"""Whether a replayed run shows the recorded failure."""

from collections.abc import Sequence
from typing import Any, Literal

from butfor import evaluators
from butfor.client.replays import ReplayTrial
from butfor.evaluators.trajectory import Trajectory
from butfor.replay.change import Change
from butfor.replay.once import Replayed
from butfor.replay.state import quoted
from butfor.sdk.values import as_text

Outcome = Literal["pass", "fail", "unscored"]

_LONGEST_TEXT = 2000
_MOST_LISTED = 50
_NEVER_READ = {
    "prompt": ' It must render it from `butfor.prompt`, or ask `butfor.version_of("prompt.NAME", VERSION)`.',
    "model": ' It must ask `butfor.version_of("model", NAME)`, or pass `model` to its llm function.',
}


class Failure:
    """The criteria that the recorded run fails. Those that it passes guard against an agent that gives up."""

    def __init__(self, criteria: Sequence[Any], recording: Trajectory) -> None:
        results = evaluators.evaluate_all(criteria, recording)
        judged = list(zip(criteria, results, strict=True))
        self.criteria = [one for one, result in judged if result.outcome == "fail"]
        self._guards = [one for one, result in judged if result.outcome == "pass"]
        self.unscored = [result.reason for result in results if result.outcome == "unscored"]
        self._has_raised = recording.error is not None

    def described(self) -> list[str]:
        names = (
            evaluators.describe(one) if isinstance(one, dict) else evaluators.name_of(one)
            for one in self.criteria
        )
        return [name[:_LONGEST_TEXT] for name in names]

    def judge(self, done: Replayed, change: Change | None) -> tuple[Outcome, str]:
        if not done.is_scorable:
            return "unscored", done.reason
        if change and not done.has_read_change:
            why = f" It raised {done.reason}" if done.error else _NEVER_READ.get(change.kind, "")
            if change.kind == "model" and done.live_models and not done.error:
                why = f" It called {', '.join(done.live_models)}. Run it as it was set up then."
            return "unscored", f"The agent never read {change.suspect}.{why}"
        results = evaluators.evaluate_all(self.criteria, done.trajectory)
        failed = next((result for result in results if result.outcome == "fail"), None)
        if done.error and not self._has_raised:
            # A crash fails "calls the tool" as the recorded run did, for a reason of its own.
            return "unscored", f"The agent raised {done.reason}"
        if failed and any(result.outcome == "pass" for result in results):
            return "unscored", f"Only a part of the recorded failure came back. {failed.reason}"
        if failed:
            return "fail", failed.reason
        if open_one := next((result for result in results if result.outcome != "pass"), None):
            return "unscored", open_one.reason
        guards = evaluators.evaluate_all(self._guards, done.trajectory)
        if broken := next((result for result in guards if result.outcome == "fail"), None):
            return "unscored", f"It went wrong in another way. {broken.reason}"
        return "pass", ""

    def trial(self, done: Replayed, change: Change) -> ReplayTrial:
        outcome, reason = self.judge(done, change)
        output = done.trajectory.output
        writes = [f"{call.name} {quoted(call.input)}" for call in done.trajectory.calls if call.writes]
        return ReplayTrial(
            arm="changed" if change.applies else "recorded",
            outcome=outcome,
            reason=reason[:_LONGEST_TEXT],
            answer="" if output is None else as_text(output)[:_LONGEST_TEXT],
            writes=[write[:_LONGEST_TEXT] for write in writes[:_MOST_LISTED]],
            notes=[note.text[:_LONGEST_TEXT] for note in done.notes[:_MOST_LISTED]],
            live_calls=done.live_calls,
            recorded_calls=done.recorded_calls,
        )
