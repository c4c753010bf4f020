"""Whether a release may ship."""

from dataclasses import dataclass
from math import isnan

from butfor.experiments.comparison import paired
from butfor.experiments.results import Experiment, mean_of


@dataclass(frozen=True, slots=True)
class GateVerdict:
    """Each objection is a sentence. A release with none may ship."""

    objections: list[str]
    tolerated: frozenset[str] = frozenset()  # the failed cases that do not count against the release
    is_undecided: bool = False  # it is red only for what is not known

    @property
    def is_green(self) -> bool:
        return not self.objections


def gate(
    experiment: Experiment,
    *,
    baseline: Experiment | None = None,
    min_pass_rate: float | None = None,
    max_cost: float | None = None,
    max_seconds: float | None = None,
) -> GateVerdict:
    """Every case must pass, unless a `baseline` or a `min_pass_rate` says otherwise. All must be scored.

    With a baseline, a case may fail only the criteria that it failed there too. `max_cost` and
    `max_seconds` hold the mean of one run.
    """
    if not experiment.setup.cases:
        return GateVerdict(["There are no cases."], is_undecided=True)
    if any(limit is not None and isnan(limit) for limit in (min_pass_rate, max_cost, max_seconds)):
        return GateVerdict(["A threshold is not a number."], is_undecided=True)
    cases, totals, repeats = experiment.cases, experiment.totals, experiment.setup.repeats
    doubts: list[str] = []
    faults: list[str] = []

    def object_to(count: int, what: str, objections: list[str] = faults) -> None:
        if count:
            objections.append(f"{count:,} of {experiment.setup.cases:,} {what}.")

    object_to(totals.not_run, "did not run", doubts)
    unscored = sum(bool(case.unscored) or case.passed + case.failed < repeats for case in cases)
    object_to(unscored, "could not be scored", doubts)
    doubts += [f"No run asked for the prompt “{prompt}”." for prompt in experiment.unused_prompts]

    failed = tolerated = {case.case_id for case in cases if case.outcome == "fail"}
    if baseline is not None:
        changes = {case.case_id: case.change for case in paired(baseline.cases, cases)}
        tolerated = {case_id for case_id in failed if changes[case_id] == "unchanged"}
        broken = sum(changes[case_id] == "broken" for case_id in failed)
        object_to(broken, "passed in the baseline and failed now")
        object_to(len(failed - tolerated) - broken, "failed, with no like result in the baseline")
        worse = tolerated & {case_id for case_id, _ in _failures(experiment) - _failures(baseline)}
        object_to(len(worse), "failed in a way that the baseline did not")
        tolerated -= worse
    elif min_pass_rate is None:
        tolerated = set()
        object_to(len(failed), "failed")
    if min_pass_rate is not None and (totals.pass_rate or 0) < min_pass_rate:
        tolerated = set()
        scored = totals.passed + totals.failed
        at_best = (experiment.setup.cases - totals.failed) / experiment.setup.cases
        (faults if at_best < min_pass_rate else doubts).append(
            f"{totals.passed:,} of {scored:,} passed, which is under {min_pass_rate * 100:g}%."
        )

    costs = [run.cost for run in experiment.trials]
    seconds = [None if run.duration_ms is None else run.duration_ms / 1000 for run in experiment.trials]
    for what, values, limit, unit in (
        ("cost", costs, max_cost, "${:.4g}"),
        ("duration", seconds, max_seconds, "{:.3g} s"),
    ):
        if limit is None or not values:
            continue
        if unknown := values.count(None):
            doubts.append(f"The {what} of {unknown:,} of {len(values):,} runs is not known.")
        elif (mean := mean_of(values) or 0) > limit:
            faults.append(f"A run's mean {what} is {unit.format(mean)}, over {unit.format(limit)}.")
    return GateVerdict(doubts + faults, frozenset(tolerated), is_undecided=bool(doubts and not faults))


def _failures(experiment: Experiment) -> set[tuple[str, str | None]]:
    """Each case with each criterion that it fails, or with None where the agent only raised."""
    return {
        (run.case_id, name)
        for run in experiment.trials
        if run.outcome == "fail"
        for name in [one.name for one in run.criteria if one.outcome == "fail"] or (None,)
    }
