"""What an experiment finds. Results files and the API hold these as JSON, so their fields are a format."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from statistics import fmean
from typing import Any, Literal, Self, get_args

from butfor.evaluators.result import Outcome

Verdict = Literal["pass", "fail", "unscored"]

MAX_CASES = 100_000
MAX_REPEATS = 100


def known_fields(shape: type, value: dict[str, Any]) -> dict[str, Any]:
    """Those that a later release has added are passed over."""
    return {one.name: value[one.name] for one in fields(shape) if one.name in value}


@dataclass(slots=True)
class ExperimentSetup:
    """What an experiment runs. It is resumed only while the `fingerprint` is the same."""

    name: str
    cases: int
    repeats: int = 1
    release: str = ""
    entry: str = ""
    dataset: str = ""  # its name, or the file's
    dataset_version: int | None = None  # None for a file
    fingerprint: str = ""  # of the cases, the criteria and how they are run
    prompts: list[str] = field(default_factory=list)  # tried in place of the agent's, such as "refunds@3"


@dataclass(slots=True)
class CriterionResult:
    """What one evaluator said of one run of a case."""

    name: str
    outcome: Outcome
    reason: str = ""
    value: float | None = None
    label: str | None = None
    span_id: str = ""  # of the trajectory's step that is at fault
    version: str = ""
    judge_model: str | None = None


@dataclass(slots=True)
class Trial:
    """One run of one case."""

    case_id: str
    position: int  # of the case in the dataset, from 0
    outcome: Verdict
    repeat: int = 0
    case_digest: str = ""  # of the case and all that it is held to
    reason: str = ""
    criteria: list[CriterionResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # such as a write that was stood in for
    release: str = ""
    cost: float | None = None
    duration_ms: float | None = None
    source_trace_id: str | None = None
    input: Any = None
    expected: Any = None
    output: Any = None
    trajectory: dict[str, Any] | None = None
    prompts: list[str] = field(default_factory=list)  # those of the setup that the run asked for

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        trial = cls(**known_fields(cls, value))
        trial.criteria = [
            CriterionResult(**known_fields(CriterionResult, one)) for one in value.get("criteria", ())
        ]
        if trial.outcome not in get_args(Verdict) or not isinstance(trial.position + trial.repeat, int):
            raise ValueError("not a trial")
        return trial


@dataclass(slots=True)
class CaseResult:
    """A case over its repeats. One failure fails it, and it passes only when every repeat has passed."""

    case_id: str
    position: int
    case_digest: str
    outcome: Verdict
    reason: str
    passed: int
    failed: int
    unscored: int
    cost: float | None  # of one run, on average
    duration_ms: float | None


@dataclass(slots=True)
class CriterionTotals:
    """Counted in runs."""

    name: str
    passed: int
    failed: int
    unscored: int
    mean: float | None


@dataclass(slots=True)
class ExperimentTotals:
    """Counted in cases."""

    passed: int
    failed: int
    unscored: int
    not_run: int
    pass_rate: float | None  # of those that were scored


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def verdict_over(passed: int, failed: int, repeats: int) -> Verdict:
    return "fail" if failed else "pass" if passed >= repeats else "unscored"


def totals_of(outcomes: Sequence[Verdict], cases: int) -> ExperimentTotals:
    passed, failed = outcomes.count("pass"), outcomes.count("fail")
    rate = passed / (passed + failed) if passed + failed else None
    return ExperimentTotals(passed, failed, outcomes.count("unscored"), cases - len(outcomes), rate)


def case_results(trials: Iterable[Trial], repeats: int) -> list[CaseResult]:
    """In the dataset's order, over the first `repeats` runs of each case."""
    by_case: dict[int, list[Trial]] = {}
    for trial in sorted(trials, key=lambda trial: (trial.position, trial.repeat)):
        if trial.repeat < repeats:
            by_case.setdefault(trial.position, []).append(trial)
    return [_case_result(runs, repeats) for runs in by_case.values()]


def _case_result(runs: list[Trial], repeats: int) -> CaseResult:
    outcomes = [run.outcome for run in runs]
    passed, failed, unscored = outcomes.count("pass"), outcomes.count("fail"), outcomes.count("unscored")
    outcome = verdict_over(passed, failed, repeats)
    unfinished = f"Only {len(runs)} of {repeats} repeats have run."
    return CaseResult(
        runs[0].case_id,
        runs[0].position,
        runs[0].case_digest,
        outcome,
        next((run.reason for run in runs if run.outcome == outcome), unfinished),
        passed,
        failed,
        unscored,
        mean_of(run.cost for run in runs),
        mean_of(run.duration_ms for run in runs),
    )


def criterion_totals(trials: Iterable[Trial]) -> list[CriterionTotals]:
    by_name: dict[str, list[CriterionResult]] = {}
    for trial in trials:
        for result in trial.criteria:
            by_name.setdefault(result.name, []).append(result)
    return [
        CriterionTotals(
            name,
            passed=sum(result.outcome == "pass" for result in results),
            failed=sum(result.outcome == "fail" for result in results),
            unscored=sum(result.outcome == "unscored" for result in results),
            mean=mean_of(result.value for result in results if result.outcome != "unscored"),
        )
        for name, results in sorted(by_name.items())
    ]


@dataclass(slots=True)
class Experiment:
    """A release's runs over a set of cases. `id` is empty unless a server holds it."""

    setup: ExperimentSetup
    trials: list[Trial] = field(default_factory=list)
    id: str = ""

    @property
    def cases(self) -> list[CaseResult]:
        return case_results(self.trials, self.setup.repeats)

    @property
    def totals(self) -> ExperimentTotals:
        return totals_of([case.outcome for case in self.cases], self.setup.cases)

    @property
    def criteria(self) -> list[CriterionTotals]:
        return criterion_totals(self.trials)

    @property
    def unused_prompts(self) -> list[str]:
        """Those that were to be tried, and of which the results say nothing."""
        used = {prompt for trial in self.trials for prompt in trial.prompts}
        return [prompt for prompt in self.setup.prompts if prompt not in used]
