from analysis.runs import Run, StagedRun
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


def differing(comparison):
    return {summary.aspect: summary.text for summary in comparison.aspects if summary.differs}


def test_decisions_retries_and_postconditions_are_compared(good_staged):
    run = StagedRun()
    run.look_up()
    run.propose()
    run.decide("escalate")
    run.decide(policy="2")
    run.execute("timeout", "unknown", key="")
    run.execute(key="")
    run.tell()
    run.observe(2)
    comparison = run.compared(good_staged)
    assert {d.field: (d.value, d.baseline_value) for d in comparison.differences if not d.expected} == {
        "attempts.pay_claim": (2, 1),
        "decisions.pay_claim": ("escalate, then allow", "allow"),
        "final_state.pay_claim": ("duplicated", "confirmed"),
    }
    assert set(differing(comparison)) == {"steps", "decisions", "retries", "postconditions"}
    assert differing(StagedRun().as_usual().compared(good_staged)) == {}


def test_another_source_of_retrieval_stands_out_and_other_documents_do_not():
    def retrieving(source):
        run = Run()
        documents = f'[{{"id": "{run.claim}"}}]'
        found = {"gen_ai.data_source.id": source, "gen_ai.retrieval.documents": documents}
        run.step("search", {"gen_ai.operation.name": "retrieval"} | found)
        return run.as_usual()

    others = [retrieving("rules").task() for _ in range(4)]
    comparison = retrieving("drafts").compared(others)
    assert differing(comparison) == {"retrieval": "data_source"}
    assert {summary.aspect: summary.text for summary in comparison.aspects}["decisions"] == "Not recorded"
