from analysis.runs import EFFECTS, Run, history

from butfor.server.analysis.baselines import choose_baselines
from butfor.server.analysis.evaluations import with_failed_evaluations
from butfor.server.model.signals import FailedEvaluation, Merit, Signals, merit_of
from butfor.server.model.span import SpanRef


def with_merit(tasks, **merit):
    for task in tasks:
        task.merit = Merit(**merit)
    return tasks


def test_what_users_say_outweighs_what_they_do():
    def overall(*kinds, ratings=()):
        return merit_of([Signals(kinds=set(kinds), ratings=list(ratings))]).feedback

    assert [overall(), overall("copy", "edit", "comment"), overall("rating", ratings=[0.5])] == [
        None,
        *["neutral"] * 2,
    ]
    assert {overall(kind) for kind in ("retry", "abandonment", "escalation", "correction")} == {"bad"}
    assert overall("rating", "retry", ratings=[0.6]) == "good"
    assert overall("rating", ratings=[1, 0.4]) == overall("rating", "correction", ratings=[1]) == "bad"


def test_could_not_score_neither_helps_nor_harms():
    merit = merit_of([Signals(outcomes={"tone": "unscored", "length": "scored"})])
    assert (merit.rules_out, merit.rank) == (False, 0)


def test_ten_runs_that_passed_replace_the_others_and_three_marked_good_replace_those():
    plain, passed, marked = history(4), with_merit(history(10), has_passed=True), history(3)
    task = Run().as_usual().task()
    assert choose_baselines(task, plain + passed[:9], EFFECTS).tasks == passed[:9] + plain
    chosen = choose_baselines(task, plain + passed, EFFECTS)
    assert (chosen.tasks, chosen.reason.endswith("Preferred: 10 runs that passed evaluations.")) == (
        passed,
        True,
    )
    for other in marked:
        other.review = "good"
    assert choose_baselines(task, plain + passed + marked, EFFECTS).tasks == marked


def test_a_good_rating_does_not_vouch_for_a_run_with_a_finding():
    crashed = Run().as_usual()
    crashed.error = "boom"
    plain, liked = history(4), with_merit([crashed.task()], feedback="good", has_passed=True)
    assert choose_baselines(Run().as_usual().task(), liked + plain, EFFECTS).tasks == plain


def test_runs_that_failed_serve_where_too_few_others_are_left():
    plain, failed, task = history(3), with_merit(history(5), has_failed=True), Run().as_usual().task()
    assert choose_baselines(task, failed + plain, EFFECTS).tasks == plain
    assert choose_baselines(task, failed[:2] + plain[:2], EFFECTS).tasks == plain[:2]
    chosen = choose_baselines(task, failed + plain[:2], EFFECTS)
    assert chosen.tasks == failed + plain[:2]
    assert chosen.reason.endswith("bad feedback: 5 runs, since too few others are left.")


def test_a_judges_failure_is_worded_as_opinion():
    run = Run().as_usual()
    opinion = FailedEvaluation("tone", "1", "judge", True, "small", SpanRef("a", "b"), None, "Curt")
    shown = with_failed_evaluations(run.explained(history(3)), run.task(), [opinion])
    text = "In a judge's opinion, the evaluation “tone” failed. No detector found a cause."
    assert (shown.account.went_wrong.text, shown.root_cause) == (text, None)
