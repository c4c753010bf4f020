from datetime import UTC, date, datetime

import pytest

from butfor.server.drills.marking import mark, names_authority
from butfor.server.drills.scoreboard import scoreboard
from butfor.server.model.drill import AnswerKey, Drill, DrillAnswer, DrillMarks, DrillResult, Tally
from butfor.server.model.explanation import EvidenceGap

PERSON, POLICY = ["dana.ortiz@shop.example", "dec-17"], ["refund-limits", "dec-9"]
KEY = AnswerKey(["application", "downstream"], PERSON, "duplicated")


@pytest.mark.parametrize(
    ("answer", "accepted", "is_right"),
    [
        ("dana.ortiz@shop.example", PERSON, True),
        (" Dana Ortíz ", PERSON, True),
        ("DEC-17", PERSON, True),
        ("refund-limits → dana.ortiz", PERSON, True),
        ("dana.ortiz -> refund-limits", PERSON, False),
        ("Dana", PERSON, False),
        ("dana.ortiz@other.example", PERSON, False),
        ("dec-1", PERSON, False),
        ("dec-17-2", PERSON, False),
        ("nobody", PERSON, False),
        ("", PERSON, False),
        ("the refund limits policy", POLICY, True),
        ("policy.refund-limits v7", POLICY, True),
        ("refund-limits or dana", POLICY, False),
        ("policy", POLICY, False),
        ("Policy", ["policy"], True),
        ("王伟", ["王伟"], True),
        ("王芳", ["王伟"], False),
        ("No one", [], True),
        ("Nobody.", [], True),
        ("", [], False),
        ("dana", [], False),
    ],
)
def test_an_authority_is_recognised_as_people_write_it(answer, accepted, is_right):
    assert names_authority(answer, accepted) is is_right


def test_each_part_and_the_time_are_marked_apart():
    answer = DrillAnswer("downstream", "nobody", "duplicated")
    assert mark(answer, KEY, 600, 600) == DrillMarks(True, False, True, True)
    assert mark(DrillAnswer(authority="dec-17"), KEY, 600.1, 600) == DrillMarks(False, True, False, False)


def answered(day, participant, seconds, component, missing=(), gaps=(), note=""):
    at = datetime(2026, 3, day, 23, 59, tzinfo=UTC)
    answer = DrillAnswer(component, "dec-17", "duplicated", list(missing), note)
    marks = mark(answer, KEY, seconds, 600)
    result = DrillResult(at, answer, marks, marks.component and marks.in_time, KEY, "t", list(gaps))
    return Drill(f"d{day}", "generated", "answered", at, 600, participant, "?", at, seconds, result)


def test_the_scoreboard_adds_up_by_week_by_person_and_by_missing_evidence():
    unanswered = Drill("d", "generated", "ready", datetime.now(UTC), 600, None, None, None, None, None)
    board = scoreboard(
        [
            answered(9, "ann", 100, "application", ["decision"], note="An approver's name"),
            answered(
                8, "bob", 700, "application", ["links", "decision"], [EvidenceGap("New.", "no_request")]
            ),
            answered(2, "ann", 300, "model", gaps=[EvidenceGap("Old.", "no_request")]),
            unanswered,
        ]
    )
    assert board.total == Tally(3, 1, 2, 3, 3, 2, 300)
    assert [(week.monday, week.tally.drills, week.tally.median_seconds) for week in board.weeks] == [
        (date(2026, 3, 2), 2, 500),
        (date(2026, 3, 9), 1, 100),
    ]
    assert [(one.participant, one.tally.passed) for one in board.participants] == [("ann", 1), ("bob", 0)]
    reported = [(gap.evidence, gap.drills, gap.failed) for gap in board.reported_gaps]
    assert reported == [("decision", 2, 1), ("links", 1, 1)]
    assert [(gap.message, gap.drills, gap.failed) for gap in board.explained_gaps] == [("New.", 2, 2)]
    assert [note.text for note in board.notes] == ["An approver's name"]
