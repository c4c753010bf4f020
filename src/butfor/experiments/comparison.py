"""Two experiments, case by case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal, get_args

from butfor.experiments.noise import ALPHA, PassRateDifference, pass_rate_difference, sign_test
from butfor.experiments.results import CaseResult, CriterionTotals, Experiment, case_results, criterion_totals

Change = Literal["broken", "fixed", "unscored", "changed_case", "added", "removed", "unchanged"]

_LIKE_FOR_LIKE = ("broken", "fixed", "unchanged")


@dataclass(slots=True)
class ComparedCase:
    """One case on both sides. A side that lacks it is None."""

    case_id: str
    change: Change
    baseline: CaseResult | None
    candidate: CaseResult | None


@dataclass(slots=True)
class ComparedMeasure:
    """Over the cases that have it on both sides. The test counts those that rose and those that fell."""

    cases: int
    baseline: float
    candidate: float
    p_value: float
    exceeds_noise: bool


@dataclass(slots=True)
class ComparedCriterion:
    """Its totals on each side, over the cases that were scored alike in both."""

    name: str
    baseline: CriterionTotals | None
    candidate: CriterionTotals | None


@dataclass(slots=True)
class ExperimentComparison:
    """What changed from a baseline to a candidate, and whether by more than noise."""

    counts: dict[str, int]  # of each change
    conclusion: str
    pass_rate: PassRateDifference | None
    cost: ComparedMeasure | None  # the mean of one run
    duration_ms: ComparedMeasure | None  # the median
    criteria: list[ComparedCriterion]
    cases: list[ComparedCase]  # the broken first


def compare(baseline: Experiment, candidate: Experiment) -> ExperimentComparison:
    """Pairs the cases by their ids. Only those that are the same on both sides count in the figures."""
    cases = paired(baseline.cases, candidate.cases)
    alike = {case.case_id for case in cases if case.change in _LIKE_FOR_LIKE}
    pairs = [(c.baseline, c.candidate) for c in cases if c.baseline and c.candidate and c.case_id in alike]

    # More repeats give a flaky case more chances to fail, so the test gives both sides as many.
    repeats = min(baseline.setup.repeats, candidate.setup.repeats)
    evened = paired(case_results(baseline.trials, repeats), case_results(candidate.trials, repeats))
    changes = [case.change for case in evened if case.change in _LIKE_FOR_LIKE]
    fixed, broken = changes.count("fixed"), changes.count("broken")
    pass_rate = pass_rate_difference(fixed, broken, len(changes)) if changes else None
    conclusion = _conclusion(pass_rate, fixed + broken)
    if pass_rate and baseline.setup.repeats != candidate.setup.repeats:
        conclusion += f" The repeats differ, so this counts only the first {repeats} of each case."

    before, after = (
        {one.name: one for one in criterion_totals(run for run in side.trials if run.case_id in alike)}
        for side in (baseline, candidate)
    )
    return ExperimentComparison(
        counts={change: sum(case.change == change for case in cases) for change in get_args(Change)},
        conclusion=conclusion,
        pass_rate=pass_rate,
        cost=_measure([(one.cost, other.cost) for one, other in pairs], fmean),
        duration_ms=_measure([(one.duration_ms, other.duration_ms) for one, other in pairs], median),
        criteria=[ComparedCriterion(name, before.get(name), after.get(name)) for name in before | after],
        cases=cases,
    )


def paired(baseline: Sequence[CaseResult], candidate: Sequence[CaseResult]) -> list[ComparedCase]:
    before, after = ({case.case_id: case for case in side} for side in (baseline, candidate))
    cases = [
        ComparedCase(name, _change(before.get(name), after.get(name)), before.get(name), after.get(name))
        for name in after | before
    ]
    return sorted(cases, key=lambda case: get_args(Change).index(case.change))


def _change(before: CaseResult | None, after: CaseResult | None) -> Change:
    if before is None or after is None:
        return "removed" if before else "added"
    if before.case_digest != after.case_digest:
        return "changed_case"
    if "unscored" in (before.outcome, after.outcome):
        return "unscored"
    if before.outcome == after.outcome:
        return "unchanged"
    return "fixed" if after.outcome == "pass" else "broken"


def _measure(
    pairs: Sequence[tuple[float | None, float | None]], middle: Callable[[list[float]], float]
) -> ComparedMeasure | None:
    known = [(before, after) for before, after in pairs if before is not None and after is not None]
    if not known:
        return None
    rises = [round(after - before, 12) for before, after in known]
    p_value = sign_test(sum(rise > 0 for rise in rises), sum(rise < 0 for rise in rises))
    baseline, candidate = middle([pair[0] for pair in known]), middle([pair[1] for pair in known])
    return ComparedMeasure(len(known), baseline, candidate, p_value, p_value <= ALPHA)


def _conclusion(found: PassRateDifference | None, moved: int) -> str:
    if found is None:
        return "No case was scored alike in both, so there is nothing to compare."
    if found.exceeds_noise:
        return f"The candidate is {'better' if found.difference > 0 else 'worse'}, by more than noise."
    if not moved:
        return "No case changed its outcome."
    if sign_test(moved, 0) > ALPHA:
        return "Too few cases changed to tell the difference from noise: that takes six."
    return "The difference is within noise."
