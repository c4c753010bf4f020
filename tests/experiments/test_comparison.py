from xml.etree import ElementTree

import pytest
from experiments.clerks import experiment

from butfor.experiments import compare, gate, junit_xml


def changes(comparison):
    return {case.case_id: case.change for case in comparison.cases}


def test_cases_are_paired_by_id_and_only_like_ones_count():
    before = experiment(a="f", b="p", c="p", d="f", e="u", f="f", gone="p")
    after = experiment(new="f", f="p", e="p", d="f", c="p", b="f", a="p", digests={"f": "edited"})
    found = compare(before, after)
    assert list(changes(found).items()) == [
        *(("b", "broken"), ("a", "fixed"), ("e", "unscored"), ("f", "changed_case")),
        *(("new", "added"), ("gone", "removed"), ("d", "unchanged"), ("c", "unchanged")),
    ]
    assert (found.pass_rate.cases, found.pass_rate.difference, found.pass_rate.p_value) == (4, 0, 1)


def test_repeats_add_no_evidence_but_cases_do():
    one_case = compare(experiment(20, a="f" * 20), experiment(20, a="p" * 20))
    assert (one_case.pass_rate.p_value, one_case.pass_rate.exceeds_noise) == (1, False)
    assert "Too few cases" in one_case.conclusion
    six = compare(experiment(**dict.fromkeys("abcdef", "p")), experiment(**dict.fromkeys("abcdef", "f")))
    assert (six.pass_rate.p_value, six.conclusion) == (2 / 64, "The candidate is worse, by more than noise.")


def test_more_repeats_do_not_make_a_release_look_worse():
    found = compare(experiment(a="p"), experiment(3, a="ppf"))
    assert (changes(found), found.pass_rate.difference) == ({"a": "broken"}, 0)
    assert "only the first 1" in found.conclusion


def test_what_could_not_be_scored_is_in_no_rate_or_mean():
    before, after = experiment(a="p", b="u", cost=1), experiment(a="p", b="p", cost=3)
    assert before.totals.pass_rate == 1
    found = compare(before, after)
    assert (found.cost.cases, found.cost.baseline, found.cost.candidate, found.duration_ms) == (1, 1, 3, None)
    assert compare(experiment(a="u"), experiment(a="p")).pass_rate is None


@pytest.mark.parametrize(
    ("candidate", "options", "objection"),
    [
        (experiment(a="p", b="p"), {}, None),
        (experiment(a="p", b="f"), {}, "1 of 2 failed."),
        (experiment(3, a="ppf"), {}, "1 of 1 failed."),
        (experiment(), {"min_pass_rate": 0}, "There are no cases."),
        (experiment(a="p", not_run=1), {"min_pass_rate": 0}, "1 of 2 did not run."),
        (experiment(2, a="p"), {"min_pass_rate": 0}, "1 of 1 could not be scored."),
        (experiment(a="p", b="u"), {"min_pass_rate": 0.5}, "1 of 2 could not be scored."),
        (experiment(a="p", b="f"), {"min_pass_rate": 0.5}, None),
        (experiment(a="p", b="f"), {"min_pass_rate": 0.51}, "1 of 2 passed, which is under 51%."),
        (experiment(a="p", b="f"), {"baseline": experiment(a="f", b="f")}, None),
        (experiment(a="p", b="f"), {"baseline": experiment(a="f", b="p")}, "1 of 2 passed in the baseline"),
        (experiment(a="p", b="f"), {"baseline": experiment(a="p")}, "1 of 2 failed, with no like result"),
        (experiment(a="f"), {"baseline": experiment(a="u")}, "1 of 1 failed, with no like result"),
        (experiment(a="f"), {"baseline": experiment(a="f", digests={"a": "1"})}, "1 of 1 failed, with no"),
        (experiment(a="u"), {"baseline": experiment(a="u")}, "1 of 1 could not be scored."),
        (experiment(a="f"), {"min_pass_rate": float("nan")}, "A threshold is not a number."),
        (experiment(a="p", cost=0.02), {"max_cost": 0.02}, None),
        (experiment(a="p", cost=0.03), {"max_cost": 0.02}, "A run's mean cost is $0.03, over $0.02."),
        (experiment(a="p"), {"max_cost": 0.02}, "The cost of 1 of 1 runs is not known."),
    ],
)
def test_the_gate(candidate, options, objection):
    verdict = gate(candidate, **options)
    assert verdict.is_green == (objection is None)
    assert [said[: len(objection)] for said in verdict.objections] == [objection] * bool(objection)


@pytest.mark.parametrize(
    ("candidate", "options", "is_undecided"),
    [
        (experiment(a="p"), {}, False),
        (experiment(a="p", b="u"), {}, True),
        (experiment(a="p", not_run=1), {}, True),
        (experiment(a="f", b="u"), {}, False),
        (experiment(a="f", b="u"), {"baseline": experiment(a="f", b="p")}, True),
        (experiment(a="f", b="u"), {"min_pass_rate": 0.5}, True),
        (experiment(a="f", b="u"), {"min_pass_rate": 0.51}, False),
        (experiment(a="p"), {"max_cost": 0.02}, True),
        (experiment(a="p", b="u", cost=0.03), {"max_cost": 0.02}, False),
    ],
)
def test_a_gate_is_undecided_only_if_what_is_unknown_could_turn_it_green(candidate, options, is_undecided):
    assert gate(candidate, **options).is_undecided == is_undecided


def test_junit_tells_failures_from_errors_and_from_what_is_allowed():
    candidate = experiment(ok="p", known="f", broken="f", lost="u")
    candidate.trials[2].reason = "<b>\x1b[0m\x00 & \ud800"
    root = ElementTree.fromstring(
        junit_xml(candidate, gate(candidate, baseline=experiment(known="f", broken="p")))
    )
    marks = {test.get("name"): [mark.tag for mark in test] for test in root.iter("testcase")}
    assert marks == {
        "ok": [],
        "known": ["skipped"],
        "broken": ["failure"],
        "lost": ["error"],
        "gate": ["failure"],
    }
    assert [root[0].get(total) for total in ("tests", "failures", "errors", "skipped")] == [
        "5",
        "2",
        "1",
        "1",
    ]
    assert root.find(".//failure").get("message") == r"<b>\u001b[0m\u0000 & \ud800"
