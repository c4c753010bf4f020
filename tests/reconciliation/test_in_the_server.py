"""Reconcilers in a real server, reading a real SQLite file."""

import json
import time

import pytest
from support.server import RunningServer
from support.spans import TestSpan, tool, unique

from reconciliation.world import (
    Action,
    Shop,
    action_when,
    eventually,
    explanation,
    just_now,
    observed,
    reconciler,
    refund,
)

FILE = """
[sources.shop]
kind = "sql"
url = "sqlite:///shop.db"
timeout = 5

[sources.gone]
kind = "sql"
url = "sqlite:///later.db"

[actions.refund]
source = "shop"
query = "SELECT id, order_id, cents, reference FROM refunds WHERE order_id = :order_id"

[actions.live_refund]
source = "shop"
query = "SELECT order_id, cents FROM refunds WHERE order_id = :order"
parameters = { order = "{keys.order}" }
environments = ["production"]

[actions.revoke]
source = "shop"
query = "SELECT * FROM grants WHERE login = :login AND role = :role"

[actions.close_tickets]
source = "shop"
query = "SELECT * FROM tickets WHERE id IN :ids"

[actions.keyed_refund]
source = "shop"
query = "SELECT order_id, cents FROM refunds WHERE reference = :key"
parameters = { key = "{idempotency_key}" }

[actions.line_refund]
source = "shop"
query = "SELECT order_id, reference FROM refunds WHERE order_id IN :orders"
parameters = { orders = "{arguments.lines[*].order}" }
expected = { reference = "{arguments.email}" }

[actions.far_refund]
source = "gone"
query = "SELECT order_id, cents FROM refunds WHERE order_id = :order_id"

[tools.issue_refund]
source = "shop"
query = "SELECT order_id, cents / 100.0 AS amount, reference FROM refunds WHERE order_id = :order"
expected = { amount = "{arguments.amount}" }
deadline = 0
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop") / "shop.db")


def configured(shop):
    file = shop.path.with_name("reconcilers.toml")
    file.write_text(FILE)
    return file


@pytest.fixture(scope="module")
def server(shop):
    with RunningServer(shop.path.parent, reconcilers=configured(shop)) as running:
        yield running
        assert "stack=" not in running.log.read_text()


@pytest.mark.parametrize(
    ("rows", "state"),
    [([1250], "confirmed"), ([], "absent"), ([1250, 1250], "duplicated"), ([125], "mismatch")],
)
def test_the_database_decides_the_final_state(server, shop, rows, state):
    run = refund(order := unique("A"))
    for cents in rows:
        shop.refund(order, cents)
    server.send(*run.spans())
    action = observed(server, run)
    assert action["final_state"] == state
    assert [record["cents"] for record in action["observations"][0]["records"]] == rows
    wrong = [{"record": 0, "path": "cents", "expected": 1250, "found": 125}]
    assert action["differences"] == (wrong if state == "mismatch" else [])


def test_a_revocation_is_confirmed_by_absence(server, shop):
    gone, kept = (Action("revoke", {"login": unique("u"), "role": "admin"}, expected_count=0) for _ in "ab")
    shop.run(
        "INSERT INTO grants VALUES (?, 'admin')",
        json.loads(kept.described["butfor.action.arguments"])["login"],
    )
    server.send(*gone.spans(), *kept.spans())
    assert [observed(server, run)["final_state"] for run in (gone, kept)] == ["confirmed", "mismatch"]


def test_a_bulk_write_is_confirmed_when_all_its_records_are_there(server, shop):
    ids = [unique("t") for _ in range(120)]
    shop.run("INSERT INTO tickets SELECT value, 1 FROM json_each(?)", json.dumps(ids))
    stated = {"expected": {"closed": True}, "condition": "records.all(r, r.id in arguments.ids)"}
    whole = Action("close_tickets", {"ids": ids}, expected_count=120, **stated)
    partial = Action("close_tickets", {"ids": [*ids, "t-0"]}, expected_count=121, **stated)
    server.send(*whole.spans(), *partial.spans())
    assert observed(server, whole)["final_state"] == "confirmed"
    assert observed(server, partial)["reason"] == "shop holds 120 records, where there should be 121."


def test_a_lagging_replica_is_pending_and_then_confirmed(server, shop):
    run = refund(order := unique("A"), deadline=300)
    server.send(*run.spans(transport="queued", outcome="unknown"))
    assert observed(server, run)["final_state"] == "pending"
    shop.refund(order)
    action = action_when(server, run, lambda action: action["final_state"] != "pending")
    states = [observation["state"] for observation in action["observations"]]
    assert (action["final_state"], states[0], states[-1]) == ("confirmed", "pending", "confirmed")


def test_a_lost_message_is_polled_to_its_deadline_and_once_after(server):
    run = refund(unique("A"))
    del run.described["butfor.action.deadline"]
    server.send(*run.spans(transport="queued", outcome="unknown"))
    assert observed(server, run)["final_state"] == "pending"
    seconds = (time.time_ns() - run.root.start_ns) / 1e9 + 3  # however long the first poll took
    server.send(run.stage("", {"butfor.action.deadline": seconds}))
    action = action_when(server, run, lambda action: action["final_state"] == "absent")
    *before, last = [observation["state"] for observation in action["observations"]]
    assert (set(before), last) == ({"pending"}, "absent")
    assert explanation(server, run)["root_cause"]["code"] == "lost_write"


def test_a_new_attempt_starts_the_watch_again(server, shop):
    run = refund(order := unique("A"))
    shop.refund(order)
    server.send(*run.spans(transport="timeout", outcome="unknown"))
    assert observed(server, run)["final_state"] == "confirmed"
    shop.refund(order)
    server.send(run.intent("2"), run.execute("2"))
    action = action_when(server, run, lambda action: len(action["observations"]) > 1)
    assert [one["state"] for one in action["observations"]] == ["confirmed", "duplicated"]
    assert (action["final_state"], len(action["attempts"])) == ("duplicated", 2)
    assert [f["code"] for f in explanation(server, run)["findings"]] == ["unanswered_write", "unsafe_retry"]


@pytest.mark.parametrize("committed", [True, False])
def test_an_intent_that_is_the_only_span_gets_settled(server, shop, committed):
    run = refund(order := unique("A"))
    if committed:
        shop.refund(order)
    server.send(run.intent())
    action = observed(server, run)
    assert [(attempt["outcome"], attempt["transport"]) for attempt in action["attempts"]] == [
        ("unknown", None)
    ]
    assert action["final_state"] == ("confirmed" if committed else "absent")


def test_an_attempt_in_a_batch_workers_trace_is_looked_up_with_its_own_task(server, shop):
    runs = {order: refund(order, context={"butfor.task.id": order}) for order in (unique("A"), unique("A"))}
    shop.refund(min(runs))
    server.send(
        *(span for run in runs.values() for span in (run.root, run.stage("normalize", run.described)))
    )
    batch = TestSpan("batch", **just_now())
    inside = {"trace_id": batch.trace_id, "parent_id": batch.span_id}
    server.send(batch, *(run.stage("execute", run.context, **inside) for run in runs.values()))
    assert [observed(server, runs[order])["final_state"] for order in sorted(runs)] == ["confirmed", "absent"]


@pytest.mark.parametrize(
    ("arguments", "withheld", "why"),
    [
        ({"cents": 5}, ["order_id"], "withheld"),
        ({"order_id": "4111 1111 1111 1111"}, [], "masked"),
        ({"cents": 5}, [], "not recorded. The arguments are cents"),
    ],
)
def test_a_lookup_without_its_value_is_unverified_and_says_why(server, arguments, withheld, why):
    run = Action("refund", arguments, withheld=withheld)
    server.send(*run.spans())
    action = observed(server, run)
    reason = f"The lookup needs arguments.order_id, which was {why}."
    assert (action["final_state"], action["reason"]) == ("unverified", reason)


@pytest.mark.parametrize(
    ("name", "withheld", "path"),
    [
        ("keyed_refund", "idempotency_key", "idempotency_key"),
        ("line_refund", "lines", "arguments.lines[*].order"),
        ("line_refund", "lines.order", "arguments.lines[*].order"),
    ],
)
def test_what_stands_in_for_a_withheld_value_is_not_looked_up(server, name, withheld, path):
    run = Action(name, {"lines": [{"order": "someone's"}]}, withheld=[withheld])
    server.send(*run.spans(idempotency_key="sha256:5f1c"))
    action = observed(server, run)
    reason = f"The lookup needs {path}, which was withheld."
    assert (action["final_state"], action["reason"]) == ("unverified", reason)


def test_what_stands_in_for_a_withheld_value_is_not_expected(server, shop):
    shop.refund(order := unique("A"), reference="ada@example.com")
    arguments = {"lines": [{"order": order}], "email": "someone"}
    run = Action("line_refund", arguments, withheld=["email", "lines.note"])
    server.send(*run.spans())
    action = observed(server, run)
    assert (action["final_state"], action["unchecked_fields"]) == ("confirmed", ["reference"])


def test_a_source_that_is_down_gives_unverified_until_it_is_back(server, shop):
    run = refund(order := unique("A"), name="far_refund")
    server.send(*run.spans())
    action, reason = observed(server, run), "gone could not be read: unable to open database file."
    assert (action["final_state"], action["reason"]) == ("unverified", reason)
    health = eventually(lambda: reconciler(server, "far_refund"), lambda found: found["last_error"])
    assert (health["state"], health["last_error"], health["backlog"]) == ("failing", reason, 1)
    restored = Shop(shop.path.with_name("restored.db"))
    restored.refund(order)
    restored.path.rename(shop.path.with_name("later.db"))
    action = action_when(server, run, lambda action: action["final_state"] == "confirmed")
    assert [one["error"] for one in action["observations"]] == [reason, None]
    health = eventually(lambda: reconciler(server, "far_refund"), lambda found: found["last_success_at"])
    assert (health["state"], health["backlog"], health["kind"], health["runs_in"]) == (
        "ok",
        0,
        "sql",
        "server",
    )


def test_only_the_named_environments_are_looked_up(server):
    staging, production = (
        refund(
            "x", name="live_refund", context={"deployment.environment.name": name, "butfor.key.order": "K"}
        )
        for name in ("staging", "production")
    )
    server.send(*staging.spans(), *production.spans())
    assert observed(server, production)["final_state"] == "absent"
    assert explanation(server, staging)["actions"][0]["observations"] == []


def test_an_action_with_no_reconciler_is_named(server):
    writes = [
        Action("send_mail", {}),
        Action("send_mail", {}),
        refund("x"),
        Action("peek", {}, effect="read"),
    ]
    server.send(*(span for run in writes for span in run.spans()))
    assert [(one["name"], one["actions"]) for one in server.get("/reconcilers")["unreconciled"]] == [
        ("send_mail", 2)
    ]


def tool_run(*calls):
    root = TestSpan("agent", **just_now())
    spans = [
        root.child("call", tool("issue_refund", sent), error=error, **just_now()) for sent, error in calls
    ]
    return root, spans


def test_two_stock_tool_calls_that_both_committed_are_one_duplicated_action(server, shop):
    sent = {"order": (order := unique("A")), "amount": 12.5}
    root, calls = tool_run((sent | {"note": "late"}, "timed out"), (sent | {"note": "it was late"}, None))
    shop.refund(order), shop.refund(order, reference=(reference := unique("re")))
    server.send(root, *calls)
    action = observed(server, root)
    assert (action["name"], action["recorded_as"], action["final_state"]) == (
        "issue_refund",
        "tool",
        "duplicated",
    )
    assert [(one["transport"], one["outcome"]) for one in action["attempts"]] == [
        ("timeout", "unknown"),
        ("ok", "committed"),
    ]
    explained = explanation(server, root)
    assert [(finding["code"], finding["span_id"]) for finding in explained["findings"]] == [
        ("unanswered_write", calls[0].span_id),
        ("unsafe_retry", calls[1].span_id),
    ]
    assert explained["account"]["true_now"]["verified"]
    assert server.search(reference) == [root.trace_id]


@pytest.mark.parametrize(
    ("errors", "rows", "state", "codes"),
    [
        ([None], [1250], "confirmed", []),
        (["timed out"], [1250], "confirmed", []),
        (["timed out", None], [1250], "confirmed", []),
        (["declined"], [], "absent", []),
        (["declined"], [1250], "confirmed", []),
        (["declined", None], [1250, 1250], "duplicated", ["silent_commit"]),
        ([None], [], "absent", ["lost_write"]),
        ([None], [125], "mismatch", ["wrong_effect"]),
        ([None], [1250, 1250], "duplicated", ["duplicated"]),
        ([None, None], [1250, 1250], "duplicated", ["repeated_write"]),
    ],
)
def test_a_stock_tool_is_judged_by_what_the_database_holds(server, shop, errors, rows, state, codes):
    sent = {"order": unique("A"), "amount": 12.5}
    root, calls = tool_run(*((sent, error) for error in errors))
    for cents in rows:
        shop.refund(sent["order"], cents)
    server.send(root, *calls)
    assert observed(server, root)["final_state"] == state
    assert [finding["code"] for finding in explanation(server, root)["findings"]] == codes


def test_calls_for_different_records_are_different_actions(server, shop):
    paid, unpaid = unique("A"), unique("A")
    root, calls = tool_run(({"order": paid, "amount": 12.5}, None), ({"order": unpaid, "amount": 1}, None))
    shop.refund(paid)
    server.send(root, *calls)
    actions = eventually(lambda: explanation(server, root)["actions"], lambda found: len(found) == 2)
    assert [action["final_state"] for action in actions] == ["confirmed", "absent"]


@pytest.mark.embedded
def test_polling_goes_on_after_the_server_is_killed(tmp_path):
    shop = Shop(tmp_path / "shop.db")
    run = refund(order := unique("A"), deadline=600, context={"user.id": "ann-9921"})
    with RunningServer(tmp_path, reconcilers=configured(shop)) as server:
        server.send(*run.spans(transport="queued", outcome="unknown"))
        before = observed(server, run)["observations"]
        server.kill()
        kept = b"".join(path.read_bytes() for path in server.data_dir.rglob("records*") if path.is_file())
        assert run.trace_id.encode() in kept
        assert [
            text for text in (order, "ann-9921", "shop.db", "FROM refunds") if text.encode() in kept
        ] == []
        shop.refund(order)
        server.start()
        action = action_when(server, run, lambda action: action["final_state"] == "confirmed")
        assert action["observations"][: len(before)] == [one | {"decisive": False} for one in before]
        server.process.terminate()
        assert server.process.wait(60) == 0
