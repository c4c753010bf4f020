import json
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from support.guarded import BLOCK, GuardedRun, blocked, figures_in, passed, send, unguarded
from support.projects import Project
from support.removal import settle

from browser.visit import rows, section

ODD = '<b>"pii" & 100%'


@pytest.fixture(scope="module")
def guarded(guarded_server):
    project = Project(guarded_server)
    runs = {
        "passed": GuardedRun().propose().check().check(ODD, target="output", **BLOCK).allow().execute(),
        "blocked": blocked(),
        "unguarded": unguarded().call("send_email"),
        "overridden": blocked().execute(),
        "old": passed("refunds", "1.0"),
    }
    admin = project.caller("admin")
    send(admin, *runs.values())
    settle(admin)
    return project, {name: run.trace_id for name, run in runs.items()}


def expect_to_open(page, figure, *trace_ids):
    figure.click()
    expect(rows(page, "Runs")).to_have_count(len(trace_ids))
    for trace_id in trace_ids:
        expect(rows(page, "Runs").locator(f"a[href*='{trace_id}']").first).to_be_attached()
    page.go_back()


def expect_a_link_for_each_figure(page, report):
    links = page.locator("a.figure").evaluate_all("all => all.map((one) => [one.href, one.title])")
    stated = {parse_qs(urlsplit(href).query)["filter"][0]: int(title.split()[1]) for href, title in links}
    counted = {figure["filter"]: figure["runs"] for figure in figures_in(report) if figure["count"]}
    assert {condition: runs for condition, runs in stated.items() if runs} == counted


def test_an_auditor_follows_the_figures_to_their_runs_and_keeps_the_files(guarded, page_of, tmp_path):
    project, ids = guarded
    page = page_of(project.caller("auditor"))
    page.goto("/safety-case")
    totals, claims = page.get_by_role("list", name="Totals"), rows(page, "Claims")
    expect(totals).to_contain_text("5 Runs")
    page.get_by_label("Release").select_option("2.0")
    expect(totals).to_contain_text("4 Runs")
    for statement, status in (("No write that", "Contradicted"), ("its manifest", "Unsupported")):
        expect(claims.filter(has_text=statement)).to_contain_text(status)

    for format in "JSON", "HTML":
        with page.expect_download() as download:
            page.get_by_role("link", name=format).click()
        download.value.save_as(tmp_path / format)
        assert "-2.0-20" in download.value.suggested_filename
    expect_a_link_for_each_figure(page, json.loads((tmp_path / "JSON").read_text()))
    for total, run in {
        "1 Passed a guardrail": "passed",
        "2 Passed no guardrail": "unguarded",
        "1 Blocked": "blocked",
        "1 Blocked, but ran": "overridden",
    }.items():
        expect_to_open(page, totals.get_by_role("link", name=total, exact=True), ids[run])

    page.goto("about:blank")
    page.set_content((tmp_path / "HTML").read_text())
    expect(page.locator("#blocks_held")).to_contain_text("Contradicted")
    page.get_by_role("row").filter(has_text=ODD).get_by_role("link", name="1 time").click()
    expect(rows(page, "Runs").locator(f"a[href*='{ids['passed']}']").first).to_be_attached()
    expect(rows(page, "Runs")).to_have_count(1)


def test_a_viewer_sees_what_guardrails_did_but_no_reason_and_no_export(guarded, page_of):
    project, ids = guarded
    viewer = project.caller("viewer")
    page = page_of(viewer)
    page.goto("/guardrails")
    limit = rows(page, "Guardrails").filter(has_text="limit")
    expect_to_open(page, limit.get_by_role("link", name="2 blocked"), ids["blocked"], ids["overridden"])
    expect(rows(page, "Activations")).to_have_count(5)
    expect_a_link_for_each_figure(page, viewer.get("/guardrails"))

    section(page, "Activations").get_by_label("Guardrail", exact=True).select_option("limit")
    section(page, "Activations").get_by_role("button", name="Failed").click()
    expect(rows(page, "Activations")).to_contain_text(["Blocked", "Blocked"])
    expect(rows(page, "Activations")).to_have_count(2)
    expect(section(page, "Activations")).not_to_contain_text("stranger")
    rows(page, "Activations").last.get_by_role("link").first.click()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("limit")
    assert ids["blocked"] in page.url

    page.get_by_role("link", name="Safety case").click()
    expect(section(page, "Claims")).to_contain_text("right to export or to audit")
    expect(page.get_by_role("link", name="HTML")).to_have_count(0)
