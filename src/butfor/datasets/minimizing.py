"""Delta debugging: the least of a case on which an agent still fails in the same way."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Literal

from butfor import evaluators
from butfor.datasets.case import Case
from butfor.datasets.errors import CannotMinimizeError
from butfor.datasets.pieces import Path, Piece, Pieces
from butfor.evaluators.checks import check_types
from butfor.evaluators.result import Result
from butfor.replay.entry import Entry, EntryError, load_entry
from butfor.replay.once import Replayed, RunOptions, run_once

DEFAULT_MAX_RUNS = 200

_LEAST_LIKENESS = 0.6


@dataclass(slots=True)
class Minimized:
    """Sizes are bytes of JSON. While minimizing goes on, `progress` is given this as it stands."""

    case: Case
    size_before: int
    size_after: int
    failing: list[str] = field(default_factory=list)  # the criteria, in words
    dropped: list[Piece] = field(default_factory=list)
    held_back: int = 0  # fields that were not tried, because a fix may need them
    runs: int = 0
    ending: Literal["minimal", "out_of_runs", "interrupted", "not_confirmed"] = "minimal"
    failures: int = 0  # of the smaller case, in `repeats` runs at the end
    repeats: int = 1


@dataclass(frozen=True, slots=True)
class _Behaviour:
    """What must stay the same. A crash or a stop where there was none is another failure."""

    ending: str
    error: str
    outcomes: tuple[str, ...]
    writes: frozenset[str]


class _OutOfRunsError(Exception):
    pass


def size_of(case: Case) -> int:
    return len(case.to_line().encode(errors="replace"))


def minimize(
    case: Case,
    entry: Entry | str,
    fixed_entry: Entry | str | None = None,
    *,
    max_runs: int = DEFAULT_MAX_RUNS,
    repeats: int = 1,
    keep: Collection[str] = (),
    smallest: bool = False,
    progress: Callable[[Minimized], object] | None = None,
    replay: RunOptions | None = None,
) -> Minimized:
    """Drop messages, documents and fields for as long as `entry` fails the same criteria.

    `fixed_entry` must keep passing. Without one, what a fix is likely to need stays, unless `smallest`.
    `keep` has patterns of what must stay, such as `lookup_order.*`. `replay` goes to `run_once`.
    """
    needed = repeats * (3 if fixed_entry else 2)
    if repeats < 1 or max_runs <= needed:
        raise CannotMinimizeError(f"With {repeats} repeats, minimizing takes more than {needed} runs.")
    faulty = load_entry(entry) if isinstance(entry, str) else entry
    fixed = load_entry(fixed_entry) if isinstance(fixed_entry, str) else fixed_entry
    search = _Search(case, faulty, fixed, max_runs, repeats, progress, replay or {})
    pieces = Pieces(case, search.begin(), [keep] if isinstance(keep, str) else keep, not (fixed or smallest))
    return search.reduce(pieces)


class _Search:
    def __init__(
        self,
        case: Case,
        entry: Entry,
        fixed: Entry | None,
        max_runs: int,
        repeats: int,
        progress: Callable[[Minimized], object] | None,
        replay: RunOptions,
    ) -> None:
        self._original, self._entry, self._fixed, self._replay = case, entry, fixed, replay
        scored_here = [one for one in case.criteria if one["type"] != "judge"]
        self._criteria = scored_here or ([] if case.expected is None else [{"type": "answer"}])
        self._repeats, self._progress = repeats, progress
        self._last_run = max_runs - repeats  # the rest confirm the result
        self._report = Minimized(case, size_of(case), size_of(case), repeats=repeats)
        self._dropped: dict[Path, Piece] = {}
        self._wanted: _Behaviour | None = None
        self._answer: list[str] | None = None
        self._failures_needed = self._passes_needed = 1

    def _run(self, entry: Entry, case: Case) -> tuple[Replayed, list[Result]]:
        options: RunOptions = {"replies": "live", **self._replay, "input": case.input}
        if isinstance(context := case.metadata.get("context"), dict):
            options["context"] = context
        self._report.runs += 1
        done = run_once(entry, case.recording, **options)
        results = evaluators.evaluate_all(
            self._criteria, done.trajectory, expected=case.expected, metadata=case.metadata
        )
        if self._progress:
            self._progress(self._report)
        return done, results

    def begin(self) -> set[str]:
        """Learn how the whole case fails. Gives the names of what the agent asked for."""
        if not self._criteria:
            raise CannotMinimizeError("Minimizing needs an expected answer, or a criterion that is no judge.")
        tried = [self._run(self._entry, self._original) for _ in range(self._repeats)]
        failed = [one for one in tried if one[0].is_scorable and evaluators.overall(one[1]) == "fail"]
        if not failed:
            raise CannotMinimizeError(f"The case does not fail on this entry. {_why(*tried[0])}")
        [(self._wanted, count)] = Counter(_behaviour(*one) for one in failed).most_common(1)
        majority = self._repeats // 2 + 1
        self._failures_needed = min(count, majority)
        failing = [
            c for c, outcome in zip(self._criteria, self._wanted.outcomes, strict=True) if outcome == "fail"
        ]
        self._report.failing = list(map(evaluators.describe, failing))
        if self._fixed:
            fixes = [self._run(self._fixed, self._original) for _ in range(self._repeats)]
            if not (passes := sum(_passes(*one) for one in fixes)):
                raise CannotMinimizeError(f"The fixed entry does not pass the whole case. {_why(*fixes[0])}")
            self._passes_needed = min(passes, majority)
        elif not any(check_types()[criterion["type"]].faults_an_act for criterion in failing):
            self._answer = _words(next(one[0] for one in failed if _behaviour(*one) == self._wanted))
        return {step.name for done, _ in tried for step in done.trajectory.steps}

    def _fails_alike(self, done: Replayed, results: list[Result]) -> bool:
        if _behaviour(done, results) != self._wanted:
            return False
        return (
            self._answer is None
            or SequenceMatcher(None, self._answer, _words(done)).ratio() >= _LEAST_LIKENESS
        )

    def _often_enough(self, entry: Entry, case: Case, test: Callable[..., bool], needed: int) -> bool:
        hits = misses = 0
        while hits < needed and misses <= self._repeats - needed:
            if self._report.runs >= self._last_run:
                raise _OutOfRunsError
            try:
                is_hit = test(*self._run(entry, case))
            except EntryError:  # an argument of the entry was dropped
                return False
            hits, misses = hits + is_hit, misses + (not is_hit)
        return hits >= needed

    def _try_without(self, pieces: Pieces, some: Sequence[Piece]) -> bool:
        dropped = self._dropped | {piece.path: piece for piece in some}
        case = pieces.without(dropped)
        if not self._often_enough(self._entry, case, self._fails_alike, self._failures_needed):
            return False
        if self._fixed and not self._often_enough(self._fixed, case, _passes, self._passes_needed):
            return False
        self._dropped, self._report.case, self._report.size_after = dropped, case, size_of(case)
        self._report.dropped = [
            piece for path, piece in dropped.items() if not _is_within(path[:-1], dropped)
        ]
        return True

    def _drop(self, pieces: Pieces, offered: Iterable[Piece]) -> None:
        """All at once, then by halves. The largest groups come first, to get the most from a small budget."""
        groups = [[piece for piece in offered if not _is_within(piece.path, self._dropped)]]
        for group in groups:
            if group and not self._try_without(pieces, group) and len(group) > 1:
                groups += group[: len(group) // 2], group[len(group) // 2 :]

    def reduce(self, pieces: Pieces) -> Minimized:
        report = self._report
        report.held_back = pieces.held_back
        try:
            self._drop(pieces, pieces.steps(answering=False))
            while True:  # one piece may have been needed only for the sake of another
                before = len(self._dropped)
                for layer in (pieces.steps(answering=True), *pieces.layers):
                    self._drop(pieces, layer)
                if len(self._dropped) == before:
                    break
        except _OutOfRunsError:
            report.ending = "out_of_runs"
        except KeyboardInterrupt:
            report.ending = "interrupted"
            return report
        with suppress(KeyboardInterrupt):
            for _ in range(self._repeats):
                report.failures += self._fails_alike(*self._run(self._entry, report.case))
        if not report.failures:
            report.case, report.size_after, report.dropped = self._original, report.size_before, []
            report.ending = "not_confirmed"
        return report


def _is_within(path: Path, dropped: Collection[Path]) -> bool:
    return any(path[:length] in dropped for length in range(1, len(path) + 1))


def _behaviour(done: Replayed, results: list[Result]) -> _Behaviour:
    writes = frozenset(step.name for step in done.trajectory.calls if step.writes)
    return _Behaviour(done.ending, type(done.error).__name__, tuple(one.outcome for one in results), writes)


def _words(done: Replayed) -> list[str]:
    return str(done.trajectory.output).casefold().split()


def _passes(done: Replayed, results: list[Result]) -> bool:
    return done.ending == "finished" and evaluators.overall(results) == "pass"


def _why(done: Replayed, results: list[Result]) -> str:
    if done.ending != "finished":
        return f"The run did not finish: {done.reason}"
    if telling := sorted((one for one in results if one.outcome != "pass"), key=lambda one: one.outcome):
        return f"{'It fails' if telling[0].outcome == 'fail' else 'Could not score'}: {telling[0].reason}"
    return "It passes every criterion. If it fails only now and then, raise the number of repeats."
