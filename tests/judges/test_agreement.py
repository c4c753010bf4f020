from datetime import UTC, date, datetime

import pytest

from butfor.server.evaluation.calibration import report
from butfor.server.evaluation.calibration.agreement import agreement, kappa, majority, weighted_kappa
from butfor.server.evaluation.calibration.labels import CalibrationLabel
from butfor.server.evaluation.judges.spec import read_spec


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[20, 5], [10, 15]], 0.4),  # observed 0.7, by chance 0.5
        ([[45, 15], [25, 15]], 0.06 / 0.46),  # 0.6 and 0.54
        ([[3, 1, 0], [1, 2, 1], [0, 0, 2]], 0.36 / 0.66),  # 0.7 and 0.34
        ([[3, 0], [0, 2]], 1),
        ([[0, 4], [4, 0]], -1),
        ([[9, 0], [1, 0]], 0),  # a judge that passes everything
        ([[0, 5], [0, 0]], 0),
    ],
)
def test_kappa(matrix, expected):
    assert kappa(matrix) == pytest.approx(expected)


def test_kappa_is_undefined_where_chance_explains_everything():
    assert kappa([[7, 0], [0, 0]]) is kappa([[0, 0], [0, 0]]) is weighted_kappa([[0, 0], [0, 3]]) is None


def test_weighted_kappa():
    # Three misses by one point. The rows sum to 4, 4, 2 and the columns to 4, 3, 3,
    # so chance gives (12 + 16 + 12 + 6 + 4 * (12 + 8)) / 10 = 12.6.
    assert weighted_kappa([[3, 1, 0], [1, 2, 1], [0, 0, 2]]) == pytest.approx(1 - 3 / 12.6)


def test_the_interval_is_wilsons():
    found = agreement(8, 10)
    assert (found.share, round(found.low, 4), round(found.high, 4)) == (0.8, 0.4902, 0.9433)
    assert agreement(0, 0).share is None


def test_a_tie_is_no_majority():
    assert list(map(majority, ("a", "aba", "ab", "abcc", "aabbc"))) == ["a", "a", None, "c", None]


def test_the_trend_goes_by_the_week_in_which_a_run_was_first_labelled():
    def label(trace_id, day):
        return CalibrationLabel(trace_id, None, "pass", "", "", "", datetime(2026, 6, day, tzinfo=UTC))

    labels = [label("a", 1), label("a", 30), label("b", 7), label("c", 8)]  # the 1st and 8th are Mondays
    said = {"a": "pass", "b": "fail", "c": "pass"}
    answers = {(run, None): report.JudgeAnswer(1, choice, "", None) for run, choice in said.items()}
    spec = read_spec({"rubric": "Fine?"})
    runs = report.labelled_runs(spec, report.by_subject(labels), answers)
    trend = report.version_calibration(
        1, labels[0].created_at, spec, runs, report.trend_period(labels), 0
    ).trend
    assert [(point.start, point.agreement.share) for point in trend] == [
        (date(2026, 6, 1), 0.5),
        (date(2026, 6, 8), 1),
    ]
