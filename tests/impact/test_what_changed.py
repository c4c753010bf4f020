import math
import random

import pytest
from support.desk import Run, rollout, send
from support.server import RunningServer
from support.spans import unique

from butfor import Client
from butfor.client import ButforError, FilterError
from butfor.server.analysis.proportions import Count, difference_interval, interval, log_chance
from butfor.server.analysis.separation import beyond_chance, splits
from butfor.server.model.traits import FeatureGroup, Tally


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, "") as connected:
        yield connected


def compared(server, client, build, count, **options):
    """`build` makes the run of each number."""
    workflow = unique("flow")
    send(server, *(build(number, workflow) for number in range(count)))
    return client.what_changed(f"workflow = {workflow}", **options)


def conditions(found):
    return [factor["condition"] for factor in found["factors"]]


def test_a_release_is_named_with_what_always_came_with_it_and_before_what_merely_overlaps(server, client):
    found = client.what_changed(f"workflow = {rollout(server)}")
    release, region = found["factors"]
    assert found["summary"] == "With release = 2.0, 12 of 20 runs failed, against 1 of the other 40."
    assert [(trait["field"], trait["value"]) for trait in release["traits"]] == [
        ("release", "2.0"),
        ("artifact.prompt.main", "13"),
    ]
    assert [release["having"][end] for end in ("low", "high")] == pytest.approx([0.3866, 0.7812], abs=1e-4)
    assert (region["condition"], region["explained_by"]) == ("attr.cloud.region = west", ["release = 2.0"])
    for factor in found["factors"]:
        opened = [client.overview(factor[name])["runs"] for name in ("filter", "failed_filter")]
        assert opened == [factor["having"]["runs"], factor["having"]["failed"]]


def test_two_causes_are_both_named_and_one_may_be_a_lack(server, client):
    awkward = 'a "b" \\ or (c)'

    def build(number, workflow):
        skips, is_odd = number % 5 == 0, number % 7 == 0
        context = {"queue name": awkward if is_odd else "plain"}
        run = Run(context=context, workflow=workflow, error="No" if skips or is_odd else None)
        return run if skips else run.call("check_stock", {})

    found = compared(server, client, build, 70)
    assert [(f["traits"][0], f["explained_by"]) for f in found["factors"]] == [
        ({"field": "tool", "value": "check_stock", "present": False}, []),
        ({"field": "attr.queue name", "value": awkward, "present": True}, []),
    ]
    assert [client.overview(factor["filter"])["runs"] for factor in found["factors"]] == [14, 10]


def test_what_only_tells_workflows_apart_is_no_factor(server, client):
    tenant, risky, calm = unique("tenant"), unique("risky"), [unique("calm"), unique("calm")]

    def run(workflow, prompt, release="1", error=None):
        context = {"butfor.tenant": tenant, f"butfor.artifact.prompt.{prompt}": "1"}
        return Run(context=context, workflow=workflow, release=release, error=error)

    runs = [run(risky, "pay", "2", "No") for _ in range(8)] + [run(risky, "pay") for _ in range(8)]
    runs += [run(calm[0], "pay") for _ in range(3)] + [run(calm[1], "track", "2") for _ in range(6)]
    send(server, *runs, *(run(calm[1], "track") for _ in range(24)))
    assert set(conditions(client.what_changed(f"tenant = {tenant}"))) == {
        "release = 2",
        f"workflow = {risky}",
    }


def test_a_small_sample_gives_no_factor(server, client):
    def build(number, workflow):
        return Run(release=str(number % 2), workflow=workflow, error="No" if number % 2 else None)

    found = compared(server, client, build, 4)
    assert (found["factors"], found["summary"][:22]) == ([], "There are too few runs")


def test_the_traces_of_one_task_are_one_piece_of_evidence(server, client):
    tasks = [unique("task") for _ in range(12)]

    def build(number, workflow):
        task = max(number - 18, 0)
        context = {"butfor.task.id": tasks[task], "zone": "a" if task < 2 else "b"}
        return Run(context=context, workflow=workflow, error=None if task else "No")

    found = compared(server, client, build, 30)
    assert (found["failed"], found["factors"]) == (19, [])


def test_failing_can_be_defined_and_its_own_field_is_no_factor(server, client):
    def build(number, workflow):
        context = {"rating": 1 if number < 10 else 5, "plan": "free" if number < 11 else "paid"}
        return Run(context=context, workflow=workflow)

    assert conditions(compared(server, client, build, 30, failing="attr.rating < 3")) == ["attr.plan = free"]
    assert compared(server, client, build, 3)["summary"] == "No run failed, so there is nothing to compare."


def test_a_bad_review_fails_a_run_and_the_record_of_an_error_is_no_factor(server, client):
    workflow = unique("flow")
    runs = [Run(context={"error.type": "Boom"}, workflow=workflow, error="Boom") for _ in range(10)]
    runs += [Run(workflow=workflow) for _ in range(10)]
    send(server, *runs)
    client.set_review(runs[-1].trace_id, "bad")
    found = client.what_changed(f"workflow = {workflow}")
    assert (found["failed"], found["factors"], "cause != none" in found["failing"]) == (11, [], True)


def test_a_root_cause_fails_a_run_that_ended_without_an_error(tmp_path):
    runs = [
        Run(release=release).propose(amount=5).decide(outcome).execute()
        for release, outcome in [("1", "allow"), ("2", "deny")] * 6
    ]
    with RunningServer(tmp_path, settle_seconds=0) as server:
        send(server, *runs)
        server.settle()
        summary = server.get("/what-changed")["summary"]
    assert summary == "With release = 2, 6 of 6 runs failed, against 0 of the other 6."


def test_a_mistake_says_which_filter_it_is_in(client):
    with pytest.raises(FilterError):
        client.what_changed("status =")
    with pytest.raises(ButforError, match="In the filter for failing runs"):
        client.what_changed(failing="status =")
    assert client.what_changed(f"workflow = {unique('none')}")["summary"] == "No run matches."


def test_the_intervals_and_the_test_give_known_values():
    assert difference_interval((56 / 70, 70), (48 / 80, 80)) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    # Of 70 ways to choose four cups of eight, 17 get three or more right.
    assert math.exp(log_chance(Count(4, 3), Count(8, 4))) == pytest.approx(17 / 70)


@pytest.mark.parametrize(("runs", "features"), [(12, 20), (60, 100), (200, 30)])
def test_where_nothing_bears_on_failure_at_most_one_reply_in_twenty_has_a_factor(runs, features):
    chance, alarms, trials = random.Random(runs), 0, 300

    def tally(members, failed):
        counts = members.bit_count(), (members & failed).bit_count()
        return Tally(*counts, *counts, members % 2**64)

    for _ in range(trials):
        failed = chance.getrandbits(runs) & chance.getrandbits(runs)
        subsets = {chance.getrandbits(runs) & chance.getrandbits(runs) for _ in range(features)} - {0}
        groups = [
            FeatureGroup([("attr.x", str(n))], tally(members, failed), 0) for n, members in enumerate(subsets)
        ]
        whole = tally(2**runs - 1, failed)
        alarms += bool(beyond_chance(splits(groups, whole), whole))
    assert alarms <= 0.05 * trials
