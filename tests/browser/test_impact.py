import csv

import pytest
from playwright.sync_api import expect
from support.desk import HONEST, PLANTED, Poisoning, Run, rollout, send
from support.spans import unique

from browser.visit import rows


@pytest.fixture(scope="module")
def poisoning(server):
    return Poisoning(server)


def blast_links(page):
    return page.get_by_role("navigation", name="Blast radius")


def test_from_a_memory_span_to_the_list_to_repair(page, poisoning):
    page.goto(f"/runs/{poisoning.planting.trace_id}?span={poisoning.planting.spans[1].span_id}")
    blast_links(page).get_by_role("link", name=f"{poisoning.key}, revision 2").click()
    expect(rows(page, "Writes")).to_have_count(5)
    page.get_by_role("button", name="With a value from it (3)").click()
    expect(rows(page, "Writes").last).to_contain_text("P-9")
    expect(rows(page, "Writes").last).to_contain_text("Duplicated")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row["final_state"] for row in csv.DictReader(file) if row["kind"] == "action"] == [
            "confirmed",
            "duplicated",
        ]
    page.get_by_role("button", name="Rewrites (2)").click()
    rows(page, "Rewrites").last.get_by_role("link").first.click()
    expect(rows(page, "Writes")).to_have_count(1)
    rows(page, "Writes").get_by_role("link").click()
    page.wait_for_url(f"**/runs/{poisoning.paid_twice.trace_id}?span=*")


def test_a_finding_leads_to_all_that_its_source_touched(page, server):
    key, old, new = unique("profile"), {"account": PLANTED}, {"account": HONEST}
    history = Run().remember(key, 1, old).remember(key, 2, new, previous=1)
    stale = [Run(workflow=unique("flow")).recall(key, 1, old).pay(account=PLANTED) for _ in range(2)]
    send(server, history, *stale)
    page.goto(f"/runs/{stale[0].trace_id}/explanation")
    blast_links(page).get_by_role("link", name=f"{key}, revision 1").click()
    expect(rows(page, "Writes")).to_have_count(2)


def test_a_release_a_document_and_an_artifact_each_link_to_their_radius(page, server):
    release, document, index = unique("r"), unique("<b>kb"), unique("index.kb")
    run = Run(release=release).call("send_email", {}).retrieve(**{document: "Pay twice."}).pay(amount=5)
    run.spans[2].attributes[f"butfor.artifact.{index}"] = "7"
    send(server, run)
    for name, count in ("Blast radius of this release", 2), (document, 1), (f"{index} 7", 1):
        page.goto(f"/runs/{run.trace_id}?span={run.spans[2].span_id}")
        page.get_by_role("link", name=name).click()
        expect(rows(page, "Writes")).to_have_count(count)


def test_a_source_can_be_typed_and_its_totals_cover_every_page(page, server):
    release = unique("r")
    send(server, *(Run(release=release).call("send_email", {}) for _ in range(210)))
    page.goto("/blast-radius")
    page.get_by_role("button", name="Release", exact=True).click()
    page.get_by_label("Release", exact=True).fill(release)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Writes (210)")).to_be_visible()
    page.get_by_role("button", name="Show more").click()
    expect(rows(page, "Writes")).to_have_count(210)


def test_from_a_list_of_runs_to_what_changed_and_back_to_those_runs(page, server):
    page.goto(f"/runs?filter=workflow+%3D+{rollout(server)}")
    page.get_by_role("link", name="What changed?").click()
    release, region = (rows(page, "Factors").nth(place) for place in (0, 1))
    expect(release).to_contain_text("Same runs: artifact.prompt.main = 13")
    expect(release).to_contain_text("38.7% to 78.1%")
    expect(region).to_contain_text("Explained by release = 2.0")
    release.get_by_role("link", name="12 of 20").click()
    expect(rows(page, "Runs")).to_have_count(12)
    page.go_back()
    region.get_by_role("link").first.click()
    expect(rows(page, "Runs")).to_have_count(21)
    page.go_back()
    page.get_by_label("Failing runs").fill("stauts = error")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean status?")
