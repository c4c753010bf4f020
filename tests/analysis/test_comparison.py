from analysis.runs import Run
from hypothesis import given
from hypothesis import strategies as st

from butfor.server.analysis.alignment import WINDOW, align


def noticed(comparison):
    return [
        (step.name, step.change) for step in comparison.steps if step.change != "same" and not step.expected
    ]


def test_what_differs_between_good_runs_anyway_is_marked_expected(good):
    comparison = Run().as_usual().compared(good)
    assert [step.name for step in comparison.steps if step.change == "changed"] == ["get_claim", "pay_claim"]
    assert noticed(comparison) == []
    assert not any(step.first_divergence for step in comparison.steps)


def test_a_wrong_argument_stands_out_although_that_argument_always_varies(good):
    run = Run()
    run.look_up()
    payment = run.pay(sum=77777.77)
    run.reply()
    (step,) = [step for step in run.compared(good).steps if step.first_divergence]
    assert step.run.span == payment
    assert [(d.field, d.value) for d in step.differences if not d.expected] == [("arguments.sum", 77777.77)]


def test_a_missing_write_is_marked_where_it_should_have_been(good):
    run = Run()
    run.look_up()
    run.reply()
    comparison = run.compared(good)
    assert noticed(comparison) == [("pay_claim", "missing")]
    assert [step.first_divergence for step in comparison.steps] == [False, False, False, True, False]


def test_a_changed_version_is_a_difference_of_the_whole_run(good):
    (difference,) = Run(prompt="5").as_usual().compared(good).differences
    assert (difference.field, difference.value, difference.baseline_value) == ("prompt.claims", "5", "4")
    assert not difference.expected


def test_without_good_runs_the_steps_stand_alone():
    comparison = Run().as_usual().compared()
    assert (comparison.nearest, [step.baseline for step in comparison.steps]) == (None, [None] * 5)


@given(*[st.lists(st.sampled_from("abcdefg"), max_size=3 * WINDOW)] * 2)
def test_alignment_keeps_every_step_once_and_pairs_only_equals(own, other):
    pairs = list(align(own, other))
    assert [here for here, _ in pairs if here is not None] == list(range(len(own)))
    assert [there for _, there in pairs if there is not None] == list(range(len(other)))
    assert all(own[here] == other[there] for here, there in pairs if None not in (here, there))


def test_alignment_finds_one_insertion_in_a_long_run():
    steps = ["think", "call"] * 2000
    assert [pair for pair in align([*steps[:3001], "new", *steps[3001:]], steps) if None in pair] == [
        (3001, None)
    ]
