"""Each kind's view, of what the SDK really sends. Every text of the agent ends in markup."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.spans import TestSpan, unique

from browser.visit import section

MARK = ' <img id="planted" src=x onerror="throw 1">'


def run_agent(server, folder, *purpose):
    command = [sys.executable, Path(__file__).with_name("every_kind.py"), server.url, MARK, *purpose]
    environment = os.environ | {"BUTFOR_SPOOL_DIR": str(folder)}
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


@pytest.fixture(scope="module")
def pages(server, tmp_path_factory):
    return run_agent(server, tmp_path_factory.mktemp("spool"), "testing")


@pytest.fixture(autouse=True)
def markup_stays_text(page):
    yield
    expect(page.locator("#planted")).to_have_count(0)


def says(place, *texts):
    for text in texts:
        expect(place).to_contain_text(text)


def test_each_simple_kind_reads_as_words(page, pages):
    views = [
        ("agent", "Agent", "Rolereviewer", f"GoalCheck the order{MARK}"),
        ("agent", "Delegation", f"support{MARK}auditor", "tools: fetch, review"),
        ("reasoning", "Reasoning", "Givendays: 12", f"R1: in time{MARK}", f"ConcludedIt is refundable{MARK}"),
        ("task", "Task", f"Get the order{MARK}", "Statuscached"),
        ("tool", "Tool", f"Version2{MARK}", "timeout: 5"),
        ("retrieval", "Search", f"Queryrefund window{MARK}", "language: en"),
        ("guardrail", "Guardrail", "arguments failed, and the guardrail let it through", f"An IBAN{MARK}"),
        ("evaluation", "Evaluation", "Claimed", "0.9 good", f"Polite{MARK}"),
        ("llm", "Call", "temperature: 0.2", "cut short", "40 for reasoning", f"llm.invalid/v1{MARK}"),
        ("llm", "Content", "Your own store holds it", f"https://files.invalid/p1{MARK}"),
    ]
    for kind, title, *texts in views:
        page.goto(pages[kind])
        says(section(page, title), *texts)
        expect(page.locator("#planted")).to_have_count(0)
    expect(section(page, "Content").get_by_role("link")).to_have_count(0)


def test_documents_are_ranked_with_bars(page, pages):
    page.goto(pages["retrieval"])
    says(section(page, "Documents"), f"1policy-7{MARK}score 0.8Refunds within 30 days.{MARK}2faq-2score 0.4")
    first, second = (bar.bounding_box()["width"] for bar in page.locator(".score > span").all())
    assert first == pytest.approx(2 * second)


def test_a_plan_stands_against_what_was_done(page, pages):
    page.goto(pages["plan"])
    says(section(page, "Plan"), f"Refund A-1042{MARK}", "At most 500")
    steps = section(page, "Planned and done").get_by_role("listitem")
    says(steps.nth(0), f"Find what was paid{MARK}", "Ran")
    says(steps.nth(1), f"check_fraud{MARK}Not run")
    says(steps.nth(2), f"Began before check_fraud{MARK} had run")
    says(steps.nth(3), "send_emailNot planned")
    steps.nth(3).get_by_role("link").click()
    expect(page).to_have_url(pages["extra"])


def test_a_workflow_is_a_graph_of_its_tasks(page, pages):
    page.goto(pages["workflow"])
    graph = page.get_by_role("figure", name="Task graph")
    nodes = graph.locator(".task-node")
    expect(nodes).to_have_text([f"fetch{MARK}cached", "scoreRan", "reviewFailed", "fileNot run"])
    expect(graph.locator("path[marker-end]")).to_have_count(4)
    fetch, score, review, file = (node.bounding_box()["y"] for node in nodes.all())
    assert fetch < score == review < file
    nodes.first.click()
    expect(page).to_have_url(pages["task"])


def test_tasks_that_wait_for_each_other_are_drawn(page, server):
    tasks = [{"name": "__proto__", "depends_on": ["b"]}, {"name": "b", "depends_on": ["__proto__", "b"]}]
    flow = TestSpan("loop", {"butfor.kind": "workflow", "butfor.workflow.tasks": json.dumps(tasks)})
    server.send(flow)
    page.goto(f"/runs/{flow.trace_id}")
    expect(page.locator(".task-node")).to_have_text(["__proto__Not run", "bNot run"])
    expect(page.locator("path[marker-end]")).to_have_count(2)


def test_a_stale_read_leads_to_the_write_and_its_changes(page, pages):
    page.goto(pages["read"])
    says(section(page, "Memory read"), "Revision 7 was no longer the latest", "Written inopen account", MARK)
    history = section(page, "History").get_by_role("link")
    expect(history).to_contain_text(["Read revision 7", "Wrote revision 8", "Wrote revision 7"])

    history.nth(1).click()
    expect(page).to_have_url(pages["write"])
    says(section(page, "Proposed against stored"), "admintrueremoved")
    expect(section(page, "Changes from revision 7").locator("mark")).to_have_text(["card", "wallet"])
    says(section(page, "Changes from revision 7"), MARK)
    page.get_by_role("button", name="Writes").click()
    expect(history).to_have_count(2)


def test_a_diff_misses_no_change_of_type_presence_or_digit(page, server):
    big = 2**53
    proposed = {"same": [1], "text": "49", "null": None, "deep": {"list": [1, big]}}
    stored = {"deep": {"list": [1, big + 1]}, "text": 49, "constructor": 1, "same": [1]}
    values = {"operation": "write", "proposed": json.dumps(proposed), "content": json.dumps(stored)}
    write = TestSpan("write", {f"butfor.memory.{name}": value for name, value in values.items()})
    server.send(write)
    page.goto(f"/runs/{write.trace_id}")
    expect(section(page, "Proposed against stored").get_by_role("listitem")).to_have_text(
        ["text49became49", "nullnullremoved", f"deep.list[1]{big}became{big + 1}", "constructoradded1"]
    )


def test_a_long_history_comes_in_pages_beside_the_explanation(page, server):
    root, use = TestSpan("chat"), {"butfor.memory.operation": "write", "butfor.memory.key": unique("key")}
    writes = [root.child("write", use | {"butfor.memory.revision": str(n)}) for n in range(25)]
    server.send(root, *writes)
    page.goto(f"/runs/{root.trace_id}/explanation?evidence={root.trace_id}-{writes[-1].span_id}")
    history = section(page, "History").get_by_role("link")
    expect(history).to_have_count(20)
    page.get_by_role("button", name="Show earlier").click()
    history.nth(24).click()
    expect(page).to_have_url(
        f"/runs/{root.trace_id}/explanation?evidence={root.trace_id}-{writes[0].span_id}"
    )


def test_with_content_off_digests_stand_in(page, server, tmp_path):
    pages = run_agent(server, tmp_path)
    for kind, title in [
        ("agent", "Agent"),
        ("retrieval", "Documents"),
        ("tool", "Content"),
        ("write", "Memory write"),
    ]:
        page.goto(pages[kind])
        says(section(page, title), "Not recorded, only its digest", "hmac-sha256:")
    says(section(page, "Changes from revision 7"), "The digests differ.")


def test_a_task_in_three_runs_shows_as_one(page, pages):
    page.goto(pages["plan"])
    runs = page.get_by_role("navigation", name="Runs of the task").get_by_role("link")
    expect(runs).to_contain_text([f"refund{MARK}", "resume issue_refund", "resume issue_refund"])
    runs.nth(2).click()
    expect(runs.nth(2)).to_have_attribute("data-this", "true")
    expect(page.get_by_role("tree")).to_contain_text("execute issue_refund")

    page.get_by_role("link", name="Explanation").click()
    runs.first.click()
    expect(page).to_have_url(f"{pages['plan'].partition('?')[0]}/explanation")


def test_a_batch_workers_run_opens_at_this_tasks_part(page, server):
    requests = [TestSpan("request", {"butfor.task.id": unique("task")}) for _ in range(2)]
    batch = TestSpan("drain queue")
    jobs = [batch.child("pay", links=[request]) for request in requests]
    server.send(*requests, batch, *jobs)
    page.goto(f"/runs/{requests[1].trace_id}/explanation")
    strip = page.get_by_role("navigation", name="Runs of the task")
    strip.get_by_role("link", name="in a batch").click()
    expect(page).to_have_url(f"/runs/{batch.trace_id}?span={jobs[1].span_id}")
    says(strip, "Serves several tasks, from 2 runs", requests[0].trace_id[:8])


def test_an_action_shows_its_stages_and_then_what_the_source_holds(page, server, pages):
    page.goto(f"{pages['plan'].partition('?')[0]}/explanation")
    action = section(page, "Actions").get_by_role("article")
    stage = {
        name: action.get_by_role("listitem", name=name)
        for name in ("Proposed", "Normalized", "Authorized", "Executed", "Reconciled", "Told the user")
    }
    says(action.get_by_role("heading", level=3), "Policy escalated", f"maria{MARK} allowed", "Unverified")
    says(stage["Proposed"], f"order: A-1042{MARK}")
    says(stage["Normalized"], "amount480.00removed", "centsadded48000")
    says(stage["Authorized"], f"Escalated by policy: over the limit{MARK}", f"limit{MARK}: 100")
    says(
        stage["Executed"],
        "Attempt 1Timed out, outcome unknown",
        f"in 5 s{MARK}",
        "keythe same",
        f"re_81{MARK}",
    )
    says(stage["Told the user"], f"I have refunded 480.00.{MARK}")
    says(stage["Reconciled"], "No source has been read.")
    expect(action.get_by_text("Verified", exact=True)).to_have_count(0)

    stage["Authorized"].get_by_role("link", name="Open the evidence").last.click()
    says(section(page, "Action"), f"Approvermaria{MARK}", "checked the photos")
    expect(section(page, "Action").locator("[aria-current=step]")).to_have_text("Authorized")

    records = [{"order": f"A-1042{MARK}", "cents": cents, f"note{MARK}": None} for cents in (48000, 4800)]
    observation = {"action_id": pages["action id"], "source": f"ledger{MARK}", "records": records}
    server.http.post("/api/v1/observations", json=observation).raise_for_status()
    page.reload()
    says(action.get_by_role("heading", level=3), "Duplicated", "Verified")
    says(stage["Reconciled"], f"ledger{MARK} held 2 records", "Record 2: cents is 4800, and should be 48000")
    expect(stage["Reconciled"].locator("[data-differs=true]")).to_have_text(["4800"])
    stored = (
        stage["Reconciled"].get_by_role("link", name="Open the stored observations").get_attribute("href")
    )
    assert server.http.get(stored).json()["items"][0]["records"] == records


def test_a_lone_intent_and_the_agents_own_check_verify_nothing(page, server):
    action = {"butfor.kind": "action", "butfor.action.id": unique("act"), "butfor.action.name": "pay"}
    intent = TestSpan(
        "intent", action | {"butfor.action.stage": "intent", "butfor.execution.attempt_id": "1"}
    )
    found = {"butfor.observation.source": "ledger", "butfor.observation.records": json.dumps([{"id": MARK}])}
    server.send(intent, intent.child("check", action | found | {"butfor.action.stage": "reconcile"}))

    page.goto(f"/runs/{intent.trace_id}/explanation")
    shown = section(page, "Actions")
    says(shown, "Unverified", "No decision was recorded.", "Only the intent was recorded.")
    says(shown, "The agent says that ledger held 1 record.", MARK)
    expect(shown.get_by_text("Verified", exact=True)).to_have_count(0)
