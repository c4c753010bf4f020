"""One run of one case: a replay of its recording, with the model live."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan

from butfor.client import ButforError, Client
from butfor.datasets.case import Case
from butfor.evaluators.trajectory import Trajectory
from butfor.experiments.prompts import TriedPrompt
from butfor.experiments.results import Trial
from butfor.experiments.scoring import Scorer, context_of, verdict_of
from butfor.replay import EntryError, Replayed, run_once
from butfor.replay.state import Policy
from butfor.sdk.trajectories import otlp_body
from butfor.sdk.values import plain

_MOST_NOTES = 100


@dataclass(frozen=True)
class Candidate:
    """A release, with how it is run and what it is held to."""

    entry: Callable[..., Any]
    release: str
    scorer: Scorer
    timeout: float
    live: Sequence[str]
    policy: Policy
    client: Client | None
    prompts: Sequence[TriedPrompt]

    def run(self, case: Case, position: int, repeat: int) -> Trial:
        trial = Trial(
            case.id, position, "unscored", repeat, self.scorer.digest_of(case), release=self.release
        )
        trial.input, trial.expected = plain(case.input), plain(case.expected)
        trial.source_trace_id = case.source_trace_id
        began = time.monotonic()
        try:
            done = self._replayed(case, trial.notes)
        except EntryError as error:
            trial.reason = str(error)
            return trial
        trial.prompts = [one.title for one in self.prompts if one.prompt.name in done.prompt_names]
        run = done.trajectory
        if run.duration_ms is None:  # an entry that records no step
            run.duration_ms = (time.monotonic() - began) * 1000
        run.release = trial.release = self.release or run.release
        trial.output, trial.trajectory = run.output, run.to_json()
        trial.cost, trial.duration_ms = run.cost, run.duration_ms
        trial.notes += list(dict.fromkeys(note.text for note in done.notes))[:_MOST_NOTES]
        trial.reason = done.reason
        if done.is_scorable:
            trial.criteria = self.scorer.score(case, run)
            # An agent that crashes has done nothing forbidden, and must not pass for that.
            has_crashed = done.ending == "raised"
            trial.outcome, trial.reason = ("fail", done.reason) if has_crashed else verdict_of(trial.criteria)
        return trial

    def _replayed(self, case: Case, notes: list[str]) -> Replayed:
        def read_by_server(spans: list[ReadableSpan]) -> Trajectory | None:
            """Only the server knows prices, and the frameworks' dialects."""
            try:
                return self.client.trajectories.from_otlp(otlp_body(spans)) if self.client and spans else None
            except ButforError as error:
                notes.append(f"The server did not read and price this run. {error}")
                return None

        return run_once(
            self.entry,
            case.recording,
            input=case.input,
            context=context_of(case),
            replies="live",
            policy=self.policy,
            live=self.live,
            timeout=self.timeout,
            prompts=[one.prompt for one in self.prompts],
            build=read_by_server,
        )
