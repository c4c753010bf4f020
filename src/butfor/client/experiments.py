"""Experiments from Python, as `Client.experiments`. `butfor.experiments` runs them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict, cast

from butfor.client.paths import url_path
from butfor.client.section import Section

Verdict = Literal["pass", "fail", "unscored"]


class ExperimentSetup(TypedDict):
    name: str
    cases: int
    repeats: int
    release: str
    entry: str
    dataset: str
    dataset_version: int | None
    fingerprint: str
    prompts: list[str]


class ExperimentTotals(TypedDict):
    passed: int
    failed: int
    unscored: int
    not_run: int
    pass_rate: float | None


class ExperimentSummary(TypedDict):
    id: str
    created_at: str
    setup: ExperimentSetup
    totals: ExperimentTotals
    runs: int
    cost: float | None
    duration_ms: float | None


class CriterionResult(TypedDict):
    name: str
    outcome: str
    reason: str
    value: float | None
    label: str | None
    span_id: str
    version: str
    judge_model: str | None


class Trial(TypedDict):
    case_id: str
    position: int
    outcome: Verdict
    repeat: int
    case_digest: str
    reason: str
    criteria: list[CriterionResult]
    notes: list[str]
    release: str
    cost: float | None
    duration_ms: float | None
    source_trace_id: str | None
    input: Any
    expected: Any
    output: Any
    trajectory: dict[str, Any] | None
    prompts: list[str]


class CaseResult(TypedDict):
    case_id: str
    position: int
    case_digest: str
    outcome: Verdict
    reason: str
    passed: int
    failed: int
    unscored: int
    cost: float | None
    duration_ms: float | None


class CriterionTotals(TypedDict):
    name: str
    passed: int
    failed: int
    unscored: int
    mean: float | None


class ExperimentResults(TypedDict):
    criteria: list[CriterionTotals]
    cases: list[CaseResult]


class PassRateDifference(TypedDict):
    cases: int
    difference: float
    low: float
    high: float
    p_value: float
    exceeds_noise: bool


class ComparedMeasure(TypedDict):
    cases: int
    baseline: float
    candidate: float
    p_value: float
    exceeds_noise: bool


class ComparedCriterion(TypedDict):
    name: str
    baseline: CriterionTotals | None
    candidate: CriterionTotals | None


class ComparedCase(TypedDict):
    case_id: str
    change: str
    baseline: CaseResult | None
    candidate: CaseResult | None


class ExperimentComparison(TypedDict):
    counts: dict[str, int]
    conclusion: str
    pass_rate: PassRateDifference | None
    cost: ComparedMeasure | None
    duration_ms: ComparedMeasure | None
    criteria: list[ComparedCriterion]
    cases: list[ComparedCase]


class Experiments(Section):
    def all(
        self, *, name: str | None = None, dataset: str | None = None, limit: int | None = None
    ) -> Iterator[ExperimentSummary]:
        """Newest first."""
        return self._items("experiments", limit=limit, name=name, dataset=dataset)

    def get(self, experiment_id: str) -> ExperimentSummary:
        return cast(ExperimentSummary, self._get("experiments", experiment_id))

    def results(self, experiment_id: str) -> ExperimentResults:
        """Each case over its repeats, and each criterion over the cases."""
        return cast(ExperimentResults, self._get("experiments", experiment_id, "results"))

    def trials(
        self, experiment_id: str, *, position: int | None = None, brief: bool = False
    ) -> Iterator[Trial]:
        """Each run of each case. `brief` leaves out input, expected, output and trajectory."""
        return self._items("experiments", experiment_id, "trials", position=position, brief=brief)

    def compare(self, baseline_id: str, candidate_id: str) -> ExperimentComparison:
        found = self._reply(
            "GET", "experiments", candidate_id, "comparison", params={"baseline_id": baseline_id}
        )
        return cast(ExperimentComparison, found)

    def create(self, setup: Mapping[str, Any]) -> ExperimentSummary:
        """For a runner of your own. It takes at least a `name` and the number of `cases`."""
        return cast(ExperimentSummary, self._reply("POST", "experiments", json=setup))

    def add_trials(self, experiment_id: str, trials: Sequence[Mapping[str, Any]]) -> None:
        """Sending one again changes nothing, unless it could not be scored before."""
        self._reply("POST", "experiments", experiment_id, "trials", json={"trials": trials})

    def delete(self, experiment_id: str) -> None:
        self._reply("DELETE", "experiments", experiment_id)

    def page_url(self, experiment_id: str, baseline_id: str | None = None) -> str:
        """The experiment's page, or that of its comparison with a baseline."""
        page = self._page_url("experiments", experiment_id)
        return f"{page}/comparison?baseline={url_path(baseline_id)[1:]}" if baseline_id else page
