"""What the counts of a replay show. `docs/replay.md` states the rule."""

from collections.abc import Sequence
from math import log

from butfor.server.analysis.proportions import Count, difference_interval, interval, log_chance
from butfor.server.model.replay import ArmName, ReplayArm, ReplayTrial, ReplayVerdict

FEWEST_TRIALS = 5
_LEVEL = 0.025  # one-sided, as each end of a 95% interval is
_MOST = 0.5  # of the failures


def arm_of(trials: Sequence[ReplayTrial], name: ArmName, label: str) -> ReplayArm:
    outcomes = [trial.outcome for trial in trials if trial.arm == name]
    failed, unscored = outcomes.count("fail"), outcomes.count("unscored")
    scored = len(outcomes) - unscored
    low, high = (round(end, 4) for end in interval(failed / scored, scored)) if scored else (None, None)
    return ReplayArm(label, failed, scored, unscored, low, high)


def summary_of(recorded: ReplayArm, changed: ReplayArm) -> str:
    counts = ", ".join(f"{arm.failed} of {arm.scored} {arm.label}" for arm in (recorded, changed))
    unscored = recorded.unscored + changed.unscored
    if not recorded.scored + changed.scored:
        return f"could not be scored in {unscored} of {unscored} trials"
    return f"fails {counts}" + (f"; {unscored} could not be scored" if unscored else "")


def _count(arm: ReplayArm, unscored_fail: bool) -> Count:
    return Count(arm.scored + arm.unscored, arm.failed + arm.unscored * unscored_fail)


def _falls(before: Count, after: Count) -> bool:
    return log_chance(before, before + after) <= log(_LEVEL)


def _is_cause(before: Count, after: Count) -> bool:
    return _falls(before, after) and after.share <= before.share * (1 - _MOST)


def _is_no_cause(before: Count, after: Count) -> bool:
    _, largest_fall = difference_interval((before.share, before.total), (after.share, after.total))
    return largest_fall < before.share * _MOST and not _falls(before, after)


def verdict_of(recorded: ReplayArm, changed: ReplayArm, saw_masks: bool = False) -> tuple[ReplayVerdict, str]:
    """A trial that could not be scored is counted against whichever verdict is in question."""
    if not recorded.scored:
        return "inconclusive", "No trial of the run as it was could be scored."
    if not recorded.failed:
        return (
            "inconclusive",
            "The failure did not come back with nothing changed, so no change can show its cause.",
        )
    if not changed.scored:
        return "inconclusive", "No trial with the change could be scored."
    if min(recorded.scored, changed.scored) < FEWEST_TRIALS:
        return "inconclusive", f"A verdict takes at least {FEWEST_TRIALS} scored trials each way."
    if _is_cause(_count(recorded, False), _count(changed, True)):
        if changed.failed:
            return "tested", "Most of the failures go away with the change. The rest have another cause."
        return "tested", "The failure goes away with the change."
    if _is_no_cause(_count(recorded, True), _count(changed, False)):
        if saw_masks:
            return "inconclusive", "The failure stays with the change, but a masked value may be why."
        return "refuted", "The failure stays with the change."
    before, after = Count(recorded.scored, recorded.failed), Count(changed.scored, changed.failed)
    if _is_cause(before, after) or _is_no_cause(before, after):
        return "inconclusive", "The trials that could not be scored might have turned the result."
    if _falls(before, after):
        return "inconclusive", "The change makes the failure rarer, but most of it stays."
    return "inconclusive", "The counts fit both a cause and none. More repeats would tell."
