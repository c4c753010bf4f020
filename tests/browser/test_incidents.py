from playwright.sync_api import expect
from support.server import RunningServer
from support.spans import TestSpan, agent, tool

from browser.visit import section, visit


def refund_run(order, refunds):
    root = TestSpan("agent", agent("refunds", f"Please refund order {order}", "Done"), duration_ms=100)
    calls = [tool("find_order", {"order": order}), *[tool("issue_refund", {"order": order})] * refunds]
    return [root, *(root.child("tool", call) for call in calls)]


def test_the_inbox_fills_by_itself_and_an_incident_is_assigned_and_resolved(chromium, tmp_path):
    with RunningServer(tmp_path, settle_seconds=0) as server, visit(chromium, server) as page:
        page.goto("/")
        expect(page.get_by_text("Waiting for the first run")).to_be_visible()
        expect(page.get_by_role("searchbox")).to_be_focused()
        server.send(*(span for n in range(12) for span in refund_run(f"A-{n}", 2 if n < 2 else 1)))
        row = page.get_by_role("table", name="Incidents").get_by_role("row").nth(1)
        expect(row.get_by_role("cell").nth(2)).to_have_text("2")
        row.get_by_role("link").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("issue_refund")
        expect(page.get_by_role("table", name="Runs").get_by_role("link")).to_have_count(2)
        page.get_by_role("link", name="Open its explanation").click()
        affected = section(page, "Who else was affected")
        expect(affected).to_contain_text("1 other task had the same cause")
        affected.get_by_role("link", name="Go to the incident").click()
        page.get_by_label("Owner").fill("<b>payments</b>")
        page.get_by_role("button", name="Resolve").click()
        expect(page.get_by_role("button", name="Reopen")).to_be_visible()
        page.get_by_role("main").get_by_role("link", name="Incidents").click()
        expect(page.get_by_text("No open incident")).to_be_visible()
        page.get_by_role("button", name="Resolved 1").click()
        expect(row).to_contain_text("<b>payments</b>")


def test_a_search_in_the_home_pages_address_leads_to_its_results(page, shop):
    page.goto(f"/?q={shop.user}")
    expect(page.get_by_role("table", name="Runs")).to_be_visible()
