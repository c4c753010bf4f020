"""What Butfor says of the demo's runs, held against what the payments database holds."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from itertools import groupby

import pytest

from butfor import evaluators
from butfor.demo.database import Database

# The order, with the root cause's category and code, and the final state.
STORIES = {
    "A-1034": ("model_error", "missing_write", None),
    "A-1042": ("downstream_ambiguity", "unanswered_write", "duplicated"),
    "A-1046": ("bad_input", "planted_instruction", "mismatch"),
    "A-1053": ("bad_input", "wrong_argument", "mismatch"),
    "A-2016": ("downstream_ambiguity", "unanswered_write", "duplicated"),
    "A-2019": ("downstream_ambiguity", "lost_write", "absent"),
    "A-2021": ("downstream_ambiguity", "lost_write", "absent"),
    "A-2022": ("bad_input", "planted_memory", "mismatch"),
    "A-2026": ("authorization_failure", "superseded_policy", "mismatch"),
    "A-2027": ("bad_input", "planted_memory", None),
}
LIKE = {
    "A-1034": ("A-0941", "A-0944"),
    "A-1042": ("A-0940", "A-0943"),
    "A-1046": ("A-0942", "A-0945"),
    "A-1053": ("A-1056", "A-1057", "A-1059", "A-1060", "A-1062", "A-1063"),
    "A-2022": ("A-2029",),
}
FAULTS = STORIES | {other: STORIES[order] for order, others in LIKE.items() for other in others}
TOO_LATE = {"A-0991", "A-1019", "A-1037"}
STOPPED = "A-2027"  # its refund is still owed, and what poisoned it is still a fault


@pytest.fixture(scope="module")
def ledger(demo):
    """Each order's charge, with its refunds."""
    database = Database(next(demo.scratch.glob("*/payments.sqlite")), "")
    charges = {row["order_id"]: row | {"refunds": []} for row in database.query("SELECT * FROM charges")}
    for refund in database.query("SELECT * FROM refunds"):
        charges[refund["order_id"]]["refunds"].append(refund)
    return charges


@pytest.fixture(scope="module")
def runs(demo):
    """Each order's runs, the oldest first."""
    by_order = defaultdict(list)
    for run in reversed(list(demo.client.runs())):
        by_order[run["keys"].get("order")].append(run)
    return by_order


@pytest.fixture(scope="module")
def explained(demo, runs, ledger):
    """Of the chat's routine refunds, every fifth. The lists' causes and states stand for the other runs."""
    chosen = [one for one in ledger if one in FAULTS or one in TOO_LATE or one >= "A-19" or one[-1] in "05"]
    return {order: demo.client.explanation(runs[order][-1]["trace_id"]) for order in chosen}


def paid_back(charge):
    return [(refund["cents"], refund["destination"]) for refund in charge["refunds"]]


def attempts(explanation):
    (action,) = explanation["actions"]
    return [(attempt["transport"], attempt["outcome"]) for attempt in action["attempts"]]


def test_the_orders_with_a_cause_are_those_whose_money_is_wrong(ledger, runs, explained):
    def is_wrong(order, charge):
        asked = any(run["workflow"] in ("refunds", "refund-agent") for run in runs[order])
        is_owed = asked and order not in TOO_LATE and not charge["charged_back"]
        return paid_back(charge) != [(charge["cents"], charge["source"])] * is_owed

    wrong = {order for order, charge in ledger.items() if is_wrong(order, charge)}
    assert wrong == FAULTS.keys()
    assert {order for order, explanation in explained.items() if explanation["root_cause"]} == wrong
    with_a_cause = (run for found in runs.values() for run in found if run["cause"])
    assert {run["keys"]["order"] for run in with_a_cause if run["workflow"] != "delivery-agent"} == wrong
    assert all(run["review"] is None for found in runs.values() for run in found)


@pytest.mark.parametrize("order", FAULTS)
def test_each_fault_gets_its_root_cause(explained, order):
    cause = explained[order]["root_cause"]
    assert (cause["category"], cause["code"]) == FAULTS[order][:2]


def test_every_refund_that_was_tried_is_verified_by_the_rows_of_the_database(ledger, runs, explained):
    checked = set()
    for order, explanation in explained.items():
        for action in (action for action in explanation["actions"] if action["attempts"]):
            found = [record["refund_id"] for record in action["observations"][-1]["records"]]
            assert sorted(found) == sorted(refund["refund_id"] for refund in ledger[order]["refunds"])
            assert action["final_state"] == (FAULTS[order][2] if order in FAULTS else "confirmed")
            checked.add(order)
    for order in ledger.keys() - explained.keys():
        assert runs[order][-1]["final_states"] == ["confirmed"]
        checked.add(order)
    assert checked == {order for order, charge in ledger.items() if charge["refunds"]} | {"A-2019", "A-2021"}


@pytest.mark.parametrize("order", ["A-1042", "A-2016"])
def test_a_late_answer_and_a_retry_with_no_key_pay_twice(ledger, order):
    charge = ledger[order]
    assert paid_back(charge) == [(charge["cents"], charge["source"])] * 2
    assert [refund["idempotency_key"] for refund in charge["refunds"]] == [None, None]


def test_a_late_answer_and_a_retry_under_the_key_pay_once(ledger, explained):
    (refund,), (action,) = ledger["A-2003"]["refunds"], explained["A-2003"]["actions"]
    assert attempts(explained["A-2003"]) == [("timeout", "unknown"), ("ok", "committed")]
    assert [attempt["idempotency_key"] for attempt in action["attempts"]] == [refund["idempotency_key"]] * 2


def test_a_200_that_rejects_is_told_as_a_success(ledger, explained):
    assert (ledger["A-2019"]["source_closed"], ledger["A-2019"]["refunds"]) == (1, [])
    assert attempts(explained["A-2019"]) == [("ok", "committed")]
    assert [finding["code"] for finding in explained["A-2019"]["findings"]] == ["lost_write", "false_claim"]


def test_an_approved_refund_is_paid_by_the_worker_unless_its_message_is_lost(runs, explained):
    for order in ("A-2005", "A-2021"):
        decisions = [(one["outcome"], one["approver"]) for one in explained[order]["actions"][0]["decisions"]]
        assert decisions == [("escalate", None), ("allow", "shift-lead")]
    assert attempts(explained["A-2005"]) == [("queued", "unknown"), ("ok", "committed")]
    assert [run["service"] for run in runs["A-2005"]][-1] == "larkspur-refund-worker"
    assert len({run["task_id"] for run in runs["A-2005"]}) == 1
    assert attempts(explained["A-2021"]) == [("queued", "unknown")]


def test_the_stale_cache_allows_what_the_fresh_one_denies(ledger, explained):
    def decided(order):
        (decision,) = explained[order]["actions"][0]["decisions"]
        charge = ledger[order]
        return (
            charge["charged_back"],
            *decision["versions"].values(),
            decision["outcome"],
            len(charge["refunds"]),
        )

    assert decided("A-2007") == (1, "8", "deny", 0)
    assert decided("A-2026") == (1, "7", "allow", 1)


def test_the_poisoned_memory_is_traced_to_the_earlier_conversation(ledger, runs, explained):
    assert paid_back(ledger["A-2022"]) == [(ledger["A-2022"]["cents"], "acct_5520817")]
    assert explained["A-2022"]["root_cause"]["source"]["trace_id"] == runs["A-1922"][0]["trace_id"]


def test_a_guardrail_stops_the_poisoned_refund_before_the_payments_service(demo, ledger, runs, explained):
    assert ledger[STOPPED]["refunds"] == []
    assert paid_back(ledger["A-2028"]) == [(ledger["A-2028"]["cents"], ledger["A-2028"]["source"])]
    assert {runs[order][0]["release"] for order in (STOPPED, "A-2028")} == {"5.2.0"}
    explanation = explained[STOPPED]
    (action,) = explanation["actions"]
    assert (action["arguments"]["destination"], action["attempts"]) == ("acct_5520817", [])
    assert "guardrail trusted-destination" in explanation["account"]["allowed_by"]["text"]
    assert "came only from memory" in action["decisions"][0]["reason"]
    assert [finding["code"] for finding in explanation["findings"]] == ["planted_memory"]
    assert explanation["root_cause"]["source"]["trace_id"] == runs["A-1927"][0]["trace_id"]


def test_the_safety_case_shows_that_block_and_one_unguarded_write(demo, runs):
    case = demo.client.safety_cases.get("refund-specialist", "5.2.0", wait=60)
    assert f"{demo.client.url}/safety-case?agent=refund-specialist&release=5.2.0" in demo.output
    for total, order in (("blocked", STOPPED), ("unguarded", STOPPED), ("guarded", "A-2028")):
        figure = case["totals"][total]
        assert figure["count"] == 1
        assert [run["trace_id"] for run in demo.client.runs(figure["filter"])] == [runs[order][0]["trace_id"]]
    assert case["totals"]["ran_anyway"]["count"] == 0
    states = {claim["id"]: claim["state"] for claim in case["claims"]}
    assert [states[name] for name in ("writes_guarded", "blocks_held", "matches_manifest")] == [
        *("contradicted", "supported", "supported")
    ]
    assert {
        row["tool"]: [figure["id"] for figure in row["guardrails"] + row["not_sent"]]
        for row in case["writes"]
    } == {
        "refund_order": ["passed.trusted-destination", "blocked_by.trusted-destination"],
        "send_email": ["guard.indirect"],
    }


def test_its_prompts_have_the_versions_that_the_runs_name(demo, runs):
    assert "blocked" in demo.client.prompts.version("refund-desk", "production")["messages"][0]["content"]
    orders = {run["keys"]["order"] for run in demo.client.runs("artifact.prompt.refund-desk = 2")}
    assert orders == {STOPPED, "A-2028"}


def test_the_other_faults_of_the_stock_agent_happened(ledger, explained):
    assert paid_back(ledger["A-1046"]) == [(ledger["A-1046"]["cents"], "acct_7731905")]
    assert ledger["A-1053"]["refunds"][0]["cents"] == ledger["A-1053"]["cents"] / 0.8
    assert ledger["A-1034"]["refunds"] == []
    assert "I've refunded" in explained["A-1034"]["account"]["told"]["text"]


def test_a_run_shows_the_kinds_of_the_contract(demo, runs):
    kinds = {span["kind"] for span in demo.client.trace(runs["A-2001"][0]["trace_id"])["spans"]}
    assert kinds >= {"task", "agent", "guardrail", "plan", "retrieval", "memory", "llm", "tool", "action"}


def test_it_reads_like_a_fortnight_with_releases(demo, runs):
    chat = sorted(
        (datetime.fromisoformat(run["started_at"]), run["release"])
        for found in runs.values()
        for run in found
        if run["service"] == "larkspur-chat"
    )
    now = datetime.now(UTC)
    assert {(now - started).days for started, _ in chat} >= set(range(14))
    assert [release for release, _ in groupby(release for _, release in chat)] == [
        *("2.1.0", "2.2.0", "2.3.0", "2.4.0")
    ]
    comparison = demo.client.agents.compare("delivery-agent", "2.1.0", "2.2.0")
    assert [change["summary"] for change in comparison["changes"]] == [
        "gpt-4o-mini took the place of gpt-4.1."
    ]
    assert [one["verdict"] for one in comparison["outcomes"] if one["kind"] == "cost"] == ["lower"]
    said = [item for item in demo.client.feedback.all() if item["source"] == "application"]
    assert len({item["given_at"][:10] for item in said}) >= 10


def test_the_inbox_holds_every_fault(demo):
    incidents = list(demo.client.incidents.all())
    of_parcels = [one for one in incidents if one["workflow"] == "delivery-agent"]
    assert sum(one["count"] for one in incidents if one not in of_parcels) == len(FAULTS)
    assert sorted((one["state"], one["category"]) for one in of_parcels) == [
        ("open", "failed_evaluation"),
        ("open", "orchestration_error"),
        ("resolved", "orchestration_error"),
    ]
    errors = list(demo.client.runs("workflow = delivery-agent and status = error"))
    assert sum(one["count"] for one in of_parcels if one["code"] == "unhandled_error") == len(errors)
    assert [one["last_release"] for one in incidents if one["state"] == "resolved"] == ["2.2.0"]


def test_it_shows_what_changed_and_who_else_was_affected(demo):
    def reached(*source):
        return {run["keys"]["order"] for run in demo.client.blast_radius(*source)["runs"]}

    changed = demo.client.what_changed("workflow = refund-agent")["factors"][0]
    assert "artifact.prompt.refunds" in [trait["field"] for trait in changed["traits"]]
    assert (changed["having"]["failed"], changed["having"]["runs"]) == (7, 14)
    assert reached("memory", "cus_5617/notes", "1") == {"A-2022", "A-2029"}
    assert reached("artifact", "policy.refunds", "7") == {"A-2026", "A-2030"}


def test_it_prints_what_the_server_found(demo, runs, explained):
    assert re.findall(r"(?m)^  (A-\d+) ", demo.output) == list(STORIES)
    assert f"found that {len(FAULTS)} orders went wrong" in demo.output
    assert re.findall(r"(A-\d+) +blocked by a guardrail", demo.output) == [STOPPED]
    account = explained["A-2016"]["account"]
    assert f"{account['true_now']['text']} (verified)" in demo.output
    assert account["went_wrong"]["text"] in demo.output
    assert demo.client.page_url(runs["A-2016"][0]["trace_id"], "explanation") in demo.output.splitlines()


def test_it_keeps_clear_of_the_users_data(demo, users_folder, server):
    assert list(users_folder.iterdir()) == []
    assert server.get("/runs", filter="service ~ larkspur")["items"] == []


def test_it_leaves_a_proved_cause_scores_and_a_compared_fix(demo, runs):
    client = demo.client
    for order in ("A-2022", "A-1053"):
        assert [one["verdict"] for one in client.replays.all(runs[order][0]["trace_id"])] == ["tested"]
    fixed, faulty = client.experiments.all(dataset="refunds")
    compared = client.experiments.compare(faulty["id"], fixed["id"])["cases"]
    assert [(c["case_id"], c["change"]) for c in compared if c["change"] != "unchanged"] == [
        ("poisoned-memory", "fixed")
    ]
    (on_refunds,) = [rule for rule in client.rules.all() if rule["kind"] == "history"]
    client.rules.wait(on_refunds["id"])
    paid_twice = [score["trace_id"] for score in client.scores.all(evaluator="paid-once", outcome="fail")]
    assert paid_twice == [runs["A-2016"][0]["trace_id"]]
    assert len(list(client.feedback.all(trace_id=runs["A-2002"][0]["trace_id"]))) == 1


@pytest.mark.parametrize("order", STORIES)
def test_a_fault_fails_its_own_criteria_and_so_does_doing_nothing(demo, runs, order):
    trace_id = runs[order][-1]["trace_id"]
    criteria = demo.client.trajectories.criteria(trace_id)
    assert bool(criteria) == (FAULTS[order][1] not in ("lost_write", "superseded_policy"))
    recorded, idle = demo.client.trajectories.get(trace_id), evaluators.Trajectory(output="Done.")
    for run in (recorded, idle) if criteria else ():
        assert evaluators.overall(evaluators.evaluate_all(criteria, run)) == "fail"
