import pytest

from butfor.server.evaluation.replays.verdict import arm_of, summary_of, verdict_of
from butfor.server.model.replay import ReplayTrial

OUTCOMES = {"F": "fail", ".": "pass", "?": "unscored"}


def arm(marks, label=""):
    return arm_of([ReplayTrial("recorded", OUTCOMES[mark]) for mark in marks], "recorded", label)


@pytest.mark.parametrize(
    ("recorded", "changed", "verdict", "words"),
    [
        ("FFFFFFFFFF", "..........", "tested", "goes away"),
        ("FFFFF", ".....", "tested", "goes away"),
        ("FFFFF.....", "..........", "tested", "goes away"),  # Fisher: 252 / 15504 = 0.016
        ("FFFF......", "..........", "inconclusive", "More repeats"),  # 210 / 4845 = 0.043
        ("FFFFFFFFFF", "FFF.......", "tested", "The rest have another cause"),
        ("FFFFFFFFFF", "FFFFFFFFFF", "refuted", "stays"),
        ("FFFFF", "FFFFF", "refuted", "stays"),
        ("FFFFFFFFFF", "FFFFFFF...", "inconclusive", "More repeats"),
        ("FFFFF.....", "FFFFF.....", "inconclusive", "More repeats"),
        ("F" * 100, "F" * 80 + "." * 20, "inconclusive", "rarer"),
        ("FFFF", "....", "inconclusive", "at least 5"),
        ("FFFF", "FFFF", "inconclusive", "at least 5"),
        ("..........", "..........", "inconclusive", "did not come back"),
        ("..........", "FFFFFFFFFF", "inconclusive", "did not come back"),
        ("FFFFFFFFFF", "??????????", "inconclusive", "with the change could be scored"),
        ("??????????", "..........", "inconclusive", "as it was could be scored"),
        ("FFFFFFFFF?", ".........?", "tested", "goes away"),
        ("FFFFF?????", ".....?????", "inconclusive", "might have turned"),
        ("FFFFFFFFFF", "FFFFF?????", "inconclusive", "might have turned"),
    ],
)
def test_the_rule(recorded, changed, verdict, words):
    found, reason = verdict_of(arm(recorded), arm(changed))
    assert (found, words in reason) == (verdict, True)


def test_counts_leave_out_what_could_not_be_scored():
    recorded, changed = arm("F" * 10, "with revision 7"), arm("." * 10 + "?", "without")
    # Wilson's bound for 10 of 10 is 10 / (10 + 1.96²).
    assert (recorded.low, recorded.high, changed.low, changed.high) == (0.7225, 1, 0, 0.2775)
    assert (
        summary_of(recorded, changed)
        == "fails 10 of 10 with revision 7, 0 of 10 without; 1 could not be scored"
    )
    assert (arm("?").low, arm("?").high) == (None, None)
