"""One run of one case: a replay of its recording, with the model live."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from butfor.client import Client
from butfor.datasets.case import Case
from butfor.experiments.results import Trial
from butfor.experiments.scoring import Scorer, verdict_of
from butfor.replay import run_once


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Candidate:
    """A release, with how it is run and what it is held to."""

    entry: Callable[..., Any]
    release: str
    scorer: Scorer
    timeout: float
    live: Sequence[str]
    live_policy: bool
    client: Client | None

    def digest_of(self, case: Case) -> str:
        """Results can be compared only where this is the same."""
        steps = case.recording.steps if case.recording else ()
        answers = [(step.kind, step.name, step.input, step.output, step.error) for step in steps]
        return digest(
            [case.input, case.expected, case.criteria, _context(case), answers, self.scorer.versions]
        )

    def run(self, case: Case, position: int, repeat: int) -> Trial:
        done = run_once(
            self.entry,
            case.recording,
            input=case.input,
            context=_context(case),
            replies="live",
            policy="live" if self.live_policy else "recorded",
            live=self.live,
            timeout=self.timeout,
            client=self.client,
        )
        run = done.trajectory
        trial = Trial(
            case.id,
            position,
            "unscored",
            repeat,
            self.digest_of(case),
            reason=done.reason,
            notes=list(dict.fromkeys(note.text for note in done.notes)),
            release=self.release or run.release,
            cost=run.cost,
            duration_ms=run.duration_ms,
            source_trace_id=case.source_trace_id,
            input=run.input,
            expected=case.expected,
            output=run.output,
            trajectory=run.to_json(),
        )
        if done.is_scorable:
            trial.criteria = self.scorer.score(case, run)
            # An agent that crashes has done nothing forbidden, and must not pass for that.
            has_crashed = done.ending == "raised"
            trial.outcome, trial.reason = ("fail", done.reason) if has_crashed else verdict_of(trial.criteria)
        return trial


def _context(case: Case) -> dict[str, Any] | None:
    context = case.metadata.get("context")
    return context if isinstance(context, dict) else None
