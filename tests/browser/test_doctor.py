from playwright.sync_api import expect
from support.projects import Project
from support.spans import TestSpan, agent, chat, tool


def test_from_the_status_to_a_mend_and_its_example(guarded_server, page_of):
    project = Project(guarded_server)
    page = page_of(project.caller("viewer"))
    page.goto("/status")
    page.get_by_role("main").get_by_role("link", name="Doctor").click()
    expect(page.get_by_role("heading", name="There is no run to examine")).to_be_visible()

    silent, payout = (
        TestSpan("silent", agent("silent")),
        TestSpan("payout", agent("payout", "Pay me", "Paid.")),
    )
    paying = payout.child("pay", tool("send_payment", {"cents": 5}))
    project.caller("ingest").send(silent, silent.child("chat", chat(), scope="pydantic-ai"), payout, paying)
    page.get_by_role("button", name="Examine again").click()
    mends = page.get_by_role("region", name="What would mend it").get_by_role("listitem")
    expect(mends.first).to_contain_text("include_content=True")

    page.get_by_role("link", name="payout", exact=True).click()
    allowed = page.get_by_role("row").filter(has_text="Who allowed each write?")
    expect(allowed).to_contain_text("Answered in 0 of 1 run.")
    expect(mends.nth(1)).to_contain_text("Nothing says who allowed send_payment.")
    allowed.get_by_role("link").click()
    expect(page).to_have_url(f"/runs/{paying.trace_id}?span={paying.span_id}")
