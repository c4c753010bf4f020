import sqlite3
import time
from contextlib import closing

from playwright.sync_api import expect
from support.spans import TestSpan

from browser.visit import rows, section, visit

MARKUP = '<img id="planted" src=x onerror="throw 1">'


def attempt(name):
    stated = {
        "id": name,
        "name": name,
        "stage": "execute",
        "effect": "write",
        "arguments": '{"order": "A-1"}',
    }
    attributes = {f"butfor.action.{key}": value for key, value in stated.items()}
    return TestSpan("execute", attributes, start_ns=time.time_ns())


def fail_one_lookup(server):
    """As `butfor reconcile` would."""
    declared = {"target": "action", "name": "pay", "kind": "sql", "source": "ledger", "timeout": 1}
    claim = {"reconcilers": [declared | {"needs": ["arguments.order"]}]}
    deadline = time.monotonic() + 60
    while not (
        due := server.http.post("/api/v1/reconcilers/claims", json=claim)
        .raise_for_status()
        .json()["assignments"]
    ):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    readings = [{"ticket": due[0]["ticket"], "error": f"refused {MARKUP}"}]
    server.http.post("/api/v1/reconcilers/readings", json={"readings": readings}).raise_for_status()


def test_failing_silent_and_missing_reconcilers_show(chromium, own_server):
    payment = attempt("pay")
    own_server.send(payment, attempt(f"ship {MARKUP}"))
    with visit(chromium, own_server) as page:
        page.goto("/status")
        expect(section(page, "Reconcilers")).to_contain_text("None is declared.")

        fail_one_lookup(own_server)
        page.reload()
        cells = ["pay", "ledger", "Failing", "1", "Never", f"refused {MARKUP}"]
        expect(rows(page, "Reconcilers").locator("td")).to_contain_text(cells)
        expect(rows(page, "Actions with no reconciler")).to_contain_text([f"ship {MARKUP}"])
        expect(page.get_by_role("img", name="A reconciler is not working")).to_be_visible()

        with closing(sqlite3.connect(own_server.data_dir / "records.sqlite")) as records, records:
            records.execute("UPDATE reconcilers SET seen_ns = seen_ns - 600000000000")
        expect(rows(page, "Reconcilers")).to_contain_text("Silent")
        expect(page.get_by_role("alert")).to_contain_text("The reconciler for pay has not asked for work")
        expect(page.locator("#planted")).to_have_count(0)

        page.goto(f"/runs/{payment.trace_id}/explanation")
        expect(section(page, "Actions")).to_contain_text("Unverified")
        expect(section(page, "Actions").locator(".final-state")).to_contain_text(f"refused {MARKUP}")
        expect(section(page, "Actions").get_by_text("Verified", exact=True)).to_have_count(0)
        page.get_by_role("navigation", name="Views of the run").get_by_role("link", name="Trace").click()
        expect(page.get_by_role("treeitem")).to_contain_text("Unverified")
        expect(section(page, "Action")).to_contain_text("Final stateUnverified")
