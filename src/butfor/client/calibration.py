"""Calibration from Python, as `Client.calibration`."""

from collections.abc import Iterator
from typing import Literal, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.section import Section

Take = Literal["new", "second_look", "skipped"]
Showing = Literal["disagreements", "unscored", "tied", "all"]


class QueuedRun(TypedDict):
    trace_id: str
    span_id: str | None


class LabellingQueue(TypedDict):
    evaluator: str
    version: int
    rubric: str
    target: str
    choices: list[str]
    labelled: int
    skipped: int
    new: int
    second_look: int
    runs: list[QueuedRun]


class CalibrationLabel(TypedDict):
    trace_id: str
    span_id: str | None
    label: str | None
    note: str
    labeller: str
    actor: str
    created_at: str


class JudgeAnswer(TypedDict):
    version: int
    choice: str | None
    reasoning: str
    model: str | None


class Labelling(TypedDict):
    label: CalibrationLabel
    judge: JudgeAnswer | None


class LabelledRun(TypedDict):
    trace_id: str
    span_id: str | None
    people: str | None
    labels: list[CalibrationLabel]
    judge: JudgeAnswer | None


class Agreement(TypedDict):
    compared: int
    agreed: int
    share: float | None
    low: float | None
    high: float | None


class TrendPoint(TypedDict):
    start: str
    agreement: Agreement
    kappa: float | None


class VersionCalibration(TypedDict):
    version: int
    model: str | None
    created_at: str
    choices: list[str]
    agreement: Agreement
    unscored: int
    not_judged: int
    tied: int
    other_labels: int
    waiting: int
    kappa: float | None
    weighted_kappa: float | None
    matrix: list[list[int]]
    trend: list[TrendPoint]


class CalibrationReport(TypedDict):
    evaluator: str
    labelled: int
    labellers: int
    among_labellers: Agreement
    trend_period: Literal["day", "week"]
    versions: list[VersionCalibration]


class Calibration(Section):
    """`labeller` tells apart those who share a key, or have none. `span_id` is for a judge of steps."""

    def queue(
        self, evaluator: str, *, labeller: str | None = None, take: Take = "new", limit: int | None = None
    ) -> LabellingQueue:
        """The rubric and the next runs to label, without what the judge said of them."""
        asked = given(labeller=labeller, take=take, limit=limit)
        return cast(LabellingQueue, self._get("evaluators", evaluator, "queue", **asked))

    def label(
        self,
        evaluator: str,
        trace_id: str,
        label: str | int | None,
        *,
        note: str = "",
        labeller: str | None = None,
        span_id: str | None = None,
    ) -> Labelling:
        """Give or change your label. With None, skip the run."""
        body = given(note=note, labeller=labeller, span_id=span_id)
        body["label"] = None if label is None else str(label)
        return cast(Labelling, self._reply("PUT", "evaluators", evaluator, "labels", trace_id, json=body))

    def remove_label(
        self, evaluator: str, trace_id: str, *, labeller: str | None = None, span_id: str | None = None
    ) -> None:
        asked = given(labeller=labeller, span_id=span_id)
        self._reply("DELETE", "evaluators", evaluator, "labels", trace_id, params=asked)

    def labels(self, evaluator: str, *, limit: int | None = None) -> Iterator[CalibrationLabel]:
        """Newest first."""
        return self._items("evaluators", evaluator, "labels", limit=limit)

    def report(self, evaluator: str) -> CalibrationReport:
        return cast(CalibrationReport, self._get("evaluators", evaluator, "calibration"))

    def runs(
        self,
        evaluator: str,
        show: Showing = "disagreements",
        *,
        version: int | None = None,
        people: str | None = None,
        judge: str | None = None,
        limit: int | None = None,
    ) -> Iterator[LabelledRun]:
        """Labels beside the judge's answers. With `people` and `judge`, those of one cell of the matrix."""
        asked = {"show": show, "version": version, "people": people, "judge": judge}
        return self._items("evaluators", evaluator, "calibration", "runs", limit=limit, **asked)

    def judge_labelled(self, evaluator: str, version: int | None = None) -> int:
        """Queue the labelled runs that the version has no answer for. The report's `waiting` counts down."""
        path = ("evaluators", evaluator, "calibration", "judgements")
        return int(self._reply("POST", *path, params=given(version=version))["queued"])
