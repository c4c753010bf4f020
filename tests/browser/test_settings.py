import re

from playwright.sync_api import expect
from support.spans import TestSpan, chat, tool, unique

from browser.visit import rows, section
from butfor.server.backups.archive import Archive
from butfor.server.store.keyring import OperatorKeys


def test_a_tool_declared_to_write_appears_among_the_writes(page, server):
    name = unique("crm/get_token")
    span = TestSpan("call", tool(name, {"scope": "all"}))
    server.send(span)
    page.goto("/settings")
    row = rows(page, "Tools").filter(has_text=name)
    row.get_by_role("button", name="Writes").click()
    expect(row).to_contain_text("as declared")

    page.goto(f"/runs/{span.trace_id}/explanation")
    section(page, "Writes").get_by_role("link", name="A write, as declared").click()
    row.get_by_role("button", name="Undo").click()
    expect(row.get_by_role("button", name="Reads")).to_have_attribute("aria-pressed", "true")


def test_an_unpriced_model_leads_from_the_status_page_to_its_price(page, server):
    model = unique("acme/house-model")
    span = TestSpan("chat", chat(tokens=(1_000_000, 500_000), model=model))
    server.send(span)
    page.goto("/status")
    page.get_by_role("link", name=model).click()
    page.get_by_label("Input").fill("1.5")
    page.get_by_label("Output").fill("4")
    page.keyboard.press("Enter")
    expect(rows(page, "Prices").filter(has_text=model)).to_contain_text("$1.5$4")

    page.goto(f"/runs/{span.trace_id}")
    expect(page.get_by_role("treeitem")).to_contain_text("$3.50")

    page.goto("/settings")
    page.get_by_role("button", name=f"Remove the price of {model}").click()
    expect(rows(page, "Prices").filter(has_text=model)).to_have_count(0)


def test_the_status_page_shows_refusals_senders_jobs_and_limits(page, server):
    service = unique("sender")
    server.send(TestSpan("run", resource={"service.name": service}))
    refusal = server.http.post(
        "/v1/traces", content=b"{not json", headers={"content-type": "application/json"}
    )
    assert refusal.status_code == 400

    page.goto("/status")
    expect(section(page, "Refused")).to_contain_text("JSON")
    expect(section(page, "Senders")).to_contain_text(service)
    expect(section(page, "Background jobs")).to_contain_text("Seal evidence")
    expect(section(page, "Limits")).to_contain_text("MiB")
    expect(page.get_by_role("img", name="Data was refused in the last hour")).to_be_visible()


def test_a_backup_is_downloaded_from_the_status_page_and_then_shows_there(page, server):
    page.goto("/status")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a backup").click()
    with download.value.path().open("rb") as file:
        (archive := Archive(file)).check(OperatorKeys())
    expect(section(page, "Backups")).to_contain_text(archive.manifest["id"], timeout=30_000)


def test_a_refused_download_says_why_and_leaves_the_page(page):
    page.goto("/status")
    button = page.get_by_role("button", name="Download a backup")
    page.route("**/api/v1/backups", lambda route: route.continue_(url=f"{route.request.url}?colour=red"))
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as shown:
        button.click()
    assert re.fullmatch(r"Nothing was downloaded\. [^{]*colour[^{]*", shown.value.message)
    expect(button).to_be_visible()
