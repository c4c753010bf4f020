"""Runs a release over cases, several at once."""

import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from butfor.client import ButforError, Client
from butfor.datasets import Case, LoadedCases, load_cases
from butfor.experiments.keeping import Keeper
from butfor.experiments.prompts import Reference, tried_prompts
from butfor.experiments.results import MAX_CASES, MAX_REPEATS, Experiment, ExperimentSetup, Trial
from butfor.experiments.scoring import Scorer, digest
from butfor.experiments.trials import Candidate
from butfor.replay.entry import load_entry, name_of
from butfor.replay.state import Policy

MAX_CONCURRENCY = 256

Cases = str | os.PathLike[str] | LoadedCases | Iterable[Case]
Place = tuple[int, int]  # a case's position, and the repeat


def run_experiment(
    cases: Cases,
    entry: str | Callable[..., Any],
    *,
    criteria: Sequence[Any] = (),
    evaluators: Sequence[str] = (),
    prompts: Sequence[Reference] = (),
    name: str | None = None,
    release: str | None = None,
    repeats: int = 1,
    concurrency: int = 4,
    timeout: float = 300,
    live: Sequence[str] = (),
    policy: Policy = "recorded",
    results: str | os.PathLike[str] | None = None,
    client: Client | None = None,
    save: bool = True,
    resume: bool = False,
    retry_unscored: bool = False,
    progress: Callable[[Experiment], object] | None = None,
) -> Experiment:
    """Run `entry` on each case. Its calls are answered from the case's recording, and its model is live.

    No write is performed, and a read that the recording cannot answer is real only if `live` names it.
    Each of `prompts`, as `NAME@VERSION` or a file, takes the place of the one that the agent fetches.
    Each result goes at once to the file `results`, and with `save` to the server of `client`.
    """
    if not (1 <= repeats <= MAX_REPEATS and 1 <= concurrency <= MAX_CONCURRENCY and timeout > 0):
        raise ButforError(
            f"Repeats must be 1 to {MAX_REPEATS}, concurrency 1 to {MAX_CONCURRENCY} and the timeout above 0."
        )
    loaded = _loaded(cases, client)
    release = release or os.environ.get("BUTFOR_RELEASE", "")
    function = load_entry(entry) if isinstance(entry, str) else entry
    entry_name = entry if isinstance(entry, str) else name_of(entry)
    live = [live] if isinstance(live, str) else live
    scorer = Scorer(criteria, evaluators, client)
    prompts = [prompts] if isinstance(prompts, str | os.PathLike) else prompts
    tried = tried_prompts(prompts, client)
    texts = [one.title + one.digest for one in tried]
    candidate = Candidate(function, release, scorer, timeout, live, policy, client, tried)
    planned = [(case.id, scorer.digest_of(case)) for case in loaded.cases]
    setup = ExperimentSetup(
        name or default_name(release, entry_name, prompts),
        len(planned),
        repeats,
        release,
        entry_name,
        loaded.name,
        loaded.version,
        fingerprint=digest([planned, name, entry_name, release, repeats, sorted(live), policy, *texts]),
        prompts=[one.title for one in tried],
    )
    keeper = Keeper(Path(results) if results else None, client if save else None)
    experiment = keeper.open(setup, resume or retry_unscored)
    if retry_unscored:
        experiment.trials = [trial for trial in experiment.trials if trial.outcome != "unscored"]

    def run(place: Place) -> Trial:
        trial = candidate.run(loaded.cases[place[0]], *place)
        keeper.add(experiment, trial)
        return trial

    done = {(trial.position, trial.repeat) for trial in experiment.trials}
    every = ((position, repeat) for repeat in range(repeats) for position in range(setup.cases))
    report = progress or (lambda _: None)
    report(experiment)
    for trial in _side_by_side(run, [place for place in every if place not in done], concurrency):
        experiment.trials.append(trial)
        report(experiment)
    experiment.trials.sort(key=lambda trial: (trial.position, trial.repeat))
    if (unused := experiment.unused_prompts) and experiment.totals.passed:
        raise ButforError(
            f"No run asked `butfor.prompt` for “{unused[0]}”, so the results say nothing of that prompt."
        )
    return experiment


def default_name(release: str | None, entry: str, prompts: Sequence[Reference]) -> str:
    tried = ", ".join(Path(one).name for one in prompts)
    return (release or os.environ.get("BUTFOR_RELEASE") or entry) + (f" with {tried}" if tried else "")


def _loaded(cases: Cases, client: Client | None) -> LoadedCases:
    if isinstance(cases, str | os.PathLike):
        cases = load_cases(cases, client)
    loaded = cases if isinstance(cases, LoadedCases) else LoadedCases("", None, list(cases))
    if not loaded.cases:
        raise ButforError(f"There are no cases{f' in {loaded.name}' if loaded.name else ''}.")
    if len(loaded.cases) > MAX_CASES:
        raise ButforError(f"An experiment takes at most {MAX_CASES:,} cases.")
    [(commonest, uses)] = Counter(case.id for case in loaded.cases).most_common(1)
    if uses > 1:
        raise ButforError(f"{uses} cases have the id {commonest!r}. Each needs its own.")
    return loaded


def _side_by_side(run: Callable[[Place], Trial], places: Sequence[Place], at_once: int) -> Iterator[Trial]:
    """The threads are daemons, unlike a pool's, so that Ctrl-C does not wait for the model."""
    waiting = deque(places)
    finished: SimpleQueue[Trial | BaseException] = SimpleQueue()

    def work() -> None:
        while True:
            try:
                place = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put(run(place))
            except BaseException as error:
                waiting.clear()
                finished.put(error)

    for _ in range(min(at_once, len(places))):
        threading.Thread(target=work, name="butfor-experiment", daemon=True).start()
    try:
        for _ in places:
            if isinstance(outcome := finished.get(), BaseException):
                raise outcome
            yield outcome
    finally:
        waiting.clear()
