"""The scripts in examples/actions: real frameworks and the SDK, with a server and its reconciler."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.server import RunningServer

from butfor import Client

EXAMPLES = Path(__file__).parents[2] / "examples/actions"
SERVICES = {
    "with_openai_agents.py": "refund-desk",
    "with_pydantic_ai.py": "pydantic-ai",
    "with_langgraph.py": "refund-graph",
    "with_mcp.py": "mcp-agent",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("examples") / "actions")


@pytest.fixture(scope="module")
def client(folder):
    with (
        RunningServer(folder, reconcilers=folder / "reconcilers.toml") as server,
        Client(server.url) as client,
    ):
        yield client


def recorded(client, service, order_id):
    (run,) = client.runs(f"service = {service} and key.order = {order_id}")
    trace_id, deadline = run["trace_id"], time.monotonic() + 60
    while True:
        explanation = client.explanation(trace_id)
        (action,) = explanation["actions"]
        if action["final_state"] == "confirmed" or not action["attempts"] or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    spans = [client.span(trace_id, span["span_id"]) for span in client.trace(trace_id)["spans"]]
    return SimpleNamespace(run=run, explanation=explanation, action=action, spans=spans)


@pytest.fixture(scope="module", params=SERVICES)
def live(request, folder, client, run_script):
    script, payments = request.param, folder / "payments.sqlite"
    payments.unlink(missing_ok=True)
    output = run_script(folder / script, BUTFOR_URL=client.url, BUTFOR_SPOOL_DIR=str(folder / "spool"))
    with closing(sqlite3.connect(payments)) as database:
        rows = database.execute("SELECT id, order_id, cents, key FROM refunds").fetchall()
    return SimpleNamespace(
        script=script,
        answers=output.splitlines(),
        rows=rows,
        paid=recorded(client, SERVICES[script], "B-2001"),
        denied=recorded(client, SERVICES[script], "B-2002"),
    )


def counted(task, kind):
    return [span for span in task.spans if span["kind"] == kind and not span["duplicate_of"]]


def test_the_refund_passes_all_five_stages(live):
    action = live.paid.action
    ((refund_id, *row),) = live.rows
    assert row == ["B-2001", 5990, "refund/B-2001"]
    assert action["proposed"] == {"order_id": "B-2001", "amount": 59.9}
    assert action["arguments"] == {"order_id": "B-2001", "cents": 5990}
    (decision,), (attempt,) = action["decisions"], action["attempts"]
    assert (decision["outcome"], decision["digest"]) == ("allow", attempt["digest"])
    assert (attempt["idempotency_key"], attempt["receipt"]) == ("refund/B-2001", refund_id)
    assert action["final_state"] == "confirmed"
    assert action["observations"][-1]["records"] == [{"id": refund_id, "order_id": "B-2001", "cents": 5990}]
    assert live.paid.explanation["root_cause"] is None


def test_the_stages_lie_in_the_action_and_the_action_in_the_frameworks_tool_call(live):
    by_id = {span["span_id"]: span for span in live.paid.spans}
    assert [span["parent_id"] for span in by_id.values() if span["parent_id"] not in by_id] == [None]
    whole, *stages = counted(live.paid, "action")
    assert [(stage["name"].split()[0], stage["parent_id"]) for stage in stages] == [
        (name, whole["span_id"]) for name in ("propose", "normalize", "authorize", "intent", "execute")
    ]
    caller = by_id[whole["parent_id"]]
    assert (caller["kind"], caller["tool"]["name"]) == ("tool", "issue_refund")


def test_no_call_counts_twice(live):
    tools = sorted(span["tool"]["name"] for span in counted(live.paid, "tool"))
    assert tools == ["issue_refund", "lookup_order", "read_policy"]
    assert [span["usage"]["input_tokens"] for span in counted(live.paid, "llm")] == [1200, 1350, 1450]
    assert live.paid.run["usage"]["input_tokens"] == 4000
    (write,) = live.paid.explanation["writes"]
    origins = {argument["path"]: argument["origin"] for argument in write["arguments"]}
    assert (write["name"], origins) == ("issue_refund", {"order_id": "user", "amount": "tool_result"})


def test_a_denial_stops_the_refund_and_reaches_the_model(live):
    action = live.denied.action
    assert [(one["outcome"], one["reason"]) for one in action["decisions"]] == [("deny", "over the limit")]
    assert action["attempts"] == []
    assert live.answers[1] == "I am not allowed to refund $480.00 for order B-2002."
    assert live.denied.explanation["root_cause"] is None


def test_what_the_user_was_told_is_on_record(live):
    claims = [
        (one["outcome"], one["text"]) for task in (live.paid, live.denied) for one in task.action["claims"]
    ]
    told = list(zip(("succeeded", "failed"), live.answers, strict=True))
    # An MCP server does not hear what its client says to the user.
    assert claims == ([] if live.script == "with_mcp.py" else told)
    assert live.paid.run["output_preview"] == live.answers[0] == "I have refunded $59.90 for order B-2001."
