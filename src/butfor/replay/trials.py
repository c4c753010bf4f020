"""The but-for test: the run again and again, with the suspect and without it."""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, Unpack

from opentelemetry.sdk.trace import ReadableSpan

from butfor.client import Client
from butfor.client.replays import Replay, ReplayTrial
from butfor.evaluators.trajectory import Trajectory
from butfor.replay.change import MAX_REPEATS, Change
from butfor.replay.entry import Entry, load_entry, name_of
from butfor.replay.once import DEFAULT_TIMEOUT_SECONDS, Replayed, run_once
from butfor.replay.planning import CannotReplayError, Choice, Plan, plan_for
from butfor.replay.scoring import Failure
from butfor.replay.state import Policy, Replies, is_only_masked
from butfor.sdk.trajectories import has_framework_spans, otlp_body

DEFAULT_REPEATS = 10
_BEYOND_REPLAY = ("no_content", "not_replayable", "outside_sdk")


@dataclass(slots=True)
class Report:
    """What a but-for test has shown."""

    replay: Replay  # as the server has it
    runs: list[Replayed]  # in the order of its trials

    @property
    def verdict(self) -> str:
        return self.replay["verdict"]

    @property
    def summary(self) -> str:
        return self.replay["summary"]


def read_by(client: Client) -> Callable[[list[ReadableSpan]], Trajectory | None]:
    """For `run_once(build=...)`: the server reads the spans of frameworks, and stores none."""
    return lambda spans: (
        client.trajectories.from_otlp(otlp_body(spans)) if has_framework_spans(spans) else None
    )


def but_for(
    client: Client,
    trace: str | Plan,
    /,
    entry: Entry | str,
    *,
    criteria: Sequence[Any] = (),
    repeats: int = DEFAULT_REPEATS,
    concurrency: int = 1,
    replies: Replies = "auto",
    policy: Policy = "recorded",
    live: Collection[str] = (),
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    release: str | None = None,
    attach: bool = True,
    on_trial: Callable[[ReplayTrial], object] = lambda trial: None,
    **choice: Unpack[Choice],
) -> Report:
    """Test whether the run fails but for one thing: by default, the source of its root cause."""
    if not 1 <= repeats <= MAX_REPEATS or concurrency < 1:
        raise ValueError(f"`repeats` is from 1 to {MAX_REPEATS}, and `concurrency` at least 1.")
    plan = trace if isinstance(trace, Plan) else plan_for(client, trace, **choice)
    change, failure = plan.required_change(), _failure(plan, criteria)
    function = load_entry(entry) if isinstance(entry, str) else entry

    def run(arm: Change) -> tuple[Replayed, ReplayTrial]:
        done = run_once(
            function,
            plan.recording,
            change=arm,
            replies=replies,
            policy=policy,
            live=live,
            timeout=timeout,
            recorded_prompts_from=client,
            build=read_by(client),
        )
        trial = failure.trial(done, arm)
        on_trial(trial)
        return done, trial

    runs, trials = zip(*_both_ways(run, change, repeats, concurrency), strict=True)
    result = {
        "change": {name: value for name, value in asdict(change).items() if name != "applies"},
        "trials": trials,
        "criteria": failure.described(),
        "has_own_criteria": any(one not in plan.criteria for one in criteria),
        "notes": sorted({note.code for done in runs for note in done.notes}),
        "entry": entry if isinstance(entry, str) else name_of(entry),
        "release": release or os.environ.get("BUTFOR_RELEASE") or runs[0].trajectory.release,
        "models": sorted({model for done in runs for model in done.live_models})[:100],
        "attach": attach,
    }
    return Report(client.replays.add(plan.recording.trace_id, result), list(runs))


def _failure(plan: Plan, own_criteria: Sequence[Any]) -> Failure:
    if "input" in plan.recording.unrecorded and not is_only_masked(plan.recording.input):
        raise CannotReplayError(
            "The record lacks the run's input: it was not captured, or is masked or withheld."
        )
    if not (criteria := own_criteria or plan.criteria):
        raise CannotReplayError(
            "The explanation gives no criteria that tell this failure. Give some with --criteria."
        )
    if not (failure := Failure(criteria, plan.recording)).criteria:
        why = f" One could not be scored: {failure.unscored[0]}" if failure.unscored else ""
        raise CannotReplayError(
            f"The recorded run fails none of the criteria, so they cannot tell its failure.{why}"
        )
    return failure


def _both_ways(
    run: Callable[[Change], tuple[Replayed, ReplayTrial]], change: Change, repeats: int, concurrency: int
) -> list[tuple[Replayed, ReplayTrial]]:
    """The arms take turns, so that a provider's bad minute falls on both."""
    first, _ = probe = run(change.withheld())
    if first.stop_code in _BEYOND_REPLAY:
        raise CannotReplayError(first.reason)
    done = [probe, run(change)]
    if all(trial["outcome"] == "unscored" for _, trial in done):
        return done
    arms = [change.withheld(), change] * (repeats - 1)
    if concurrency == 1:
        return [*done, *map(run, arms)]
    pool = ThreadPoolExecutor(concurrency)
    try:
        return [*done, *pool.map(run, arms)]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
