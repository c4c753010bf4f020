from collections.abc import Callable, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, body, clipped, joined, labelled, literal, section, text
from butfor.cli.views.units import age, count, dollars, duration
from butfor.client.experiments import ExperimentSummary
from butfor.evaluators.trajectory import Trajectory
from butfor.experiments.comparison import ComparedCase, ComparedMeasure, compare
from butfor.experiments.gating import GateVerdict
from butfor.experiments.noise import PassRateDifference
from butfor.experiments.results import CaseResult, CriterionTotals, Experiment, Trial, mean_of

_MOST_CASES = 30
_WORDS = {
    "pass": ("passed", "green"),
    "fail": ("failed", "bold red"),
    "unscored": ("could not score", "yellow"),
    "scored": ("scored", ""),
    "not_run": ("not run", "yellow"),
    "fixed": ("fixed", "green"),
    "broken": ("broken", "bold red"),
    "unchanged": ("unchanged", ""),
    "changed_case": ("changed case", "yellow"),
    "added": ("only in the candidate", "yellow"),
    "removed": ("only in the baseline", "yellow"),
}


def experiment_list(found: list[ExperimentSummary]) -> Listing:
    def row(one: ExperimentSummary) -> list[str]:
        setup, totals = one["setup"], one["totals"]
        counts = totals["passed"], totals["failed"], totals["unscored"], totals["not_run"]
        dataset = _dataset(setup["dataset"], setup["dataset_version"])
        return [
            one["id"],
            setup["name"],
            dataset,
            *map(str, counts),
            dollars(one["cost"]),
            age(one["created_at"]),
        ]

    headings = ("Id", "~Name", "~Dataset", ">Passed", ">Failed", ">Unscored", ">Not run", ">Cost", "Started")
    return Listing(headings, map(row, found))


def experiment_view(experiment: Experiment) -> Group:
    setup, totals = experiment.setup, experiment.totals
    counts = {
        "pass": totals.passed,
        "fail": totals.failed,
        "unscored": totals.unscored,
        "not_run": totals.not_run,
    }
    cost = mean_of(trial.cost for trial in experiment.trials)
    took = mean_of(trial.duration_ms for trial in experiment.trials)
    size = count(setup.cases, "case") + (f", {setup.repeats} runs each" if setup.repeats > 1 else "")
    not_passed = sorted((c for c in experiment.cases if c.outcome != "pass"), key=lambda c: c.outcome)
    return Group(
        joined(
            text(setup.name, "bold"),
            *(one for one in setup.prompts if one not in setup.name),
            _dataset(setup.dataset, setup.dataset_version),
            size,
        ),
        joined(
            *(_counted(word, number) for word, number in counts.items() if number or word == "pass"),
            f"{dollars(cost)} a run" if cost is not None else None,
            f"{duration(took)} a run" if took is not None else None,
        ),
        section("Criteria", *_some([(one.name, _tally(one)) for one in experiment.criteria])),
        section(
            "Cases that did not pass",
            *_some([(case.case_id, joined(_standing(case), case.reason)) for case in not_passed]),
        ),
    )


def comparison_view(baseline: Experiment, candidate: Experiment) -> Group:
    found = compare(baseline, candidate)
    always = ("fixed", "broken", "unchanged")
    return Group(
        text(f"{candidate.setup.name} against {baseline.setup.name}", "bold"),
        joined(
            *(_counted(word, number) for word, number in found.counts.items() if number or word in always)
        ),
        labelled(
            [
                ("Pass rate", _rate(found.pass_rate)),
                ("Mean cost", _measure(found.cost, dollars)),
                ("Median latency", _measure(found.duration_ms, duration)),
            ]
        ),
        text(found.conclusion),
        section("Changes", *_some([(c.case_id, _change(c)) for c in found.cases if c.change != "unchanged"])),
    )


def verdict_view(verdict: GateVerdict) -> Text:
    if not verdict.is_green:
        return joined(text("The gate is red.", "bold red"), *verdict.objections, separator=" ")
    allowed = f"It allows the {count(len(verdict.tolerated), 'case')} that failed."
    return joined(
        text("The gate is green.", "bold green"), allowed if verdict.tolerated else None, separator=" "
    )


def trial_view(trial: Trial) -> Group:
    run = Trajectory.from_json(trial.trajectory or {})
    content = {"Input": trial.input, "Expected": trial.expected, "Output": trial.output}
    criteria = [
        (one.name, joined(text(*_WORDS[one.outcome]), one.label, one.reason)) for one in trial.criteria
    ]
    calls = [clipped(f"{step.name} {literal(step.input)}", limit=200) for step in run.calls]
    return Group(
        joined(
            text(trial.case_id, "bold"), f"run {trial.repeat + 1}", text(*_WORDS[trial.outcome]), trial.reason
        ),
        *(section(title, body(value)) for title, value in content.items() if value is not None),
        section("Criteria", *_some(criteria)),
        section("Calls", *calls),
        section("Notes", *map(text, trial.notes)),
        "",
    )


def _dataset(name: str, version: int | None) -> str:
    return name if version is None else f"{name}@{version}"


def _counted(word: str, number: int) -> Text:
    said, style = _WORDS[word]
    return text(f"{number:,} {said}", style if number else "")


def _some(rows: Sequence[tuple[str, Text]]) -> list[RenderableType]:
    more = [text(f"and {len(rows) - _MOST_CASES:,} more, which --json lists", "dim")] * (
        len(rows) > _MOST_CASES
    )
    return [labelled(rows[:_MOST_CASES], style="cyan"), *more] if rows else []


def _tally(totals: CriterionTotals) -> Text:
    counts = {"pass": totals.passed, "fail": totals.failed, "unscored": totals.unscored}
    judged = totals.passed + totals.failed
    says_more = totals.mean is not None and not (judged and totals.mean == totals.passed / judged)
    mean = f"mean {totals.mean:.3g}" if says_more else None
    return joined(*(_counted(word, number) for word, number in counts.items() if number), mean)


def _standing(case: CaseResult) -> Text:
    said, style = _WORDS[case.outcome]
    runs = case.passed + case.failed + case.unscored
    return text(f"{said} {case.failed} of {runs}" if case.failed and runs > 1 else said, style)


def _change(case: ComparedCase) -> Text:
    reason = next((side.reason for side in (case.candidate, case.baseline) if side and side.reason), None)
    return joined(text(*_WORDS[case.change]), reason if case.change in ("broken", "unscored") else None)


def _rate(rate: PassRateDifference | None) -> str | None:
    if rate is None:
        return None
    interval = f"95% interval {rate.low * 100:+.1f} to {rate.high * 100:+.1f}, {_chance(rate.p_value)}"
    return f"{rate.difference * 100:+.1f} points over {count(rate.cases, 'case')} ({interval})"


def _measure(measure: ComparedMeasure | None, shown: Callable[[float], str]) -> str | None:
    if measure is None:
        return None
    noise = f"{'beyond' if measure.exceeds_noise else 'within'} noise, {_chance(measure.p_value)}"
    return f"{shown(measure.baseline)} to {shown(measure.candidate)} ({noise})"


def _chance(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
