import csv
import re
import time

from playwright.sync_api import expect
from support.projects import Project
from support.spans import TestSpan, agent

from browser.visit import rows

HOUR = 3600 * 10**9


def run(workflow, hours_ago, release, error=None):
    resource = {"service.name": "shop", "service.version": release}
    start_ns = time.time_ns() - hours_ago * HOUR
    return TestSpan("run", agent(workflow), start_ns=start_ns, resource=resource, error=error)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_from_a_point_to_its_runs_and_to_a_chart_of_ones_own(guarded_server, page_of):
    admin = Project(guarded_server).caller("admin")
    failed = run("refunds", 3, "2.0", "No answer")
    admin.send(run("faq", 30, "1.0"), run("faq", 12, "1.0"), run("faq", 3, "2.0"), failed)
    page = page_of(admin)
    page.goto("/dashboards")
    headline, volume = (page.get_by_role("figure", name="Runs", exact=True).nth(place) for place in (0, 1))
    expect(headline).to_contain_text(re.compile(r"3.*200% from 1"))
    expect(page.get_by_role("listitem").filter(has_text="Time to first token")).to_contain_text("streamed")

    volume.get_by_role("application").press("End")
    expect(volume.get_by_role("tooltip")).to_contain_text("Release 2.0 of shop")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(rows(page, "Runs")).to_have_count(1)
    page.get_by_role("button", name="Export").click()
    assert [row["trace_id"] for row in downloaded(page)] == [failed.trace_id]
    page.get_by_role("button", name="Saved filters").click()
    page.get_by_label("Name of the filter").fill("Refunds only")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Saved filters")).to_have_text("Refunds only")

    page.go_back()
    volume.get_by_role("button", name="faq 2").click()
    volume.get_by_role("button", name="Show as a table").click()
    expect(volume.get_by_role("columnheader")).to_have_text(["Period", "faq"])
    plot = page.get_by_role("figure", name="Error rate").get_by_role("application")
    plot.drag_to(plot, source_position={"x": 230, "y": 60}, target_position={"x": 330, "y": 60})
    expect(page).to_have_url(re.compile(r"/dashboards\?since=.*until="))
    page.go_back()
    page.get_by_role("combobox", name="Filter").click()
    page.get_by_role("option", name="Refunds only").click()
    expect(volume.get_by_role("list", name="Legend")).to_have_text("refunds1")

    for title in ("Errors", "Run latency"):
        page.get_by_role("button", name="Add chart").click()
        page.get_by_role("combobox", name="Metric", exact=True).select_option(label=title)
        expect(page.get_by_role("dialog").get_by_role("figure", name=title)).to_be_visible()
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("button", name="Actions for Run latency").click()
    page.get_by_role("button", name="Move earlier").click()
    expect(page.get_by_role("heading", level=3)).to_have_text(["Run latency", "Errors"])
    page.get_by_role("button", name="Actions for Errors").click()
    assert sum(float(row["value"]) for row in downloaded(page)) == 1
    assert [one["name"] for one in admin.get("/dashboards")["items"]] == ["Overview", "My charts"]
