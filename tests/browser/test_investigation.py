from playwright.sync_api import expect
from support.spans import TestSpan, agent, tool, unique

from browser.shop import Shop
from browser.visit import rows, section, selected_span


def answers(page):
    return page.get_by_role("list", name="The five answers").get_by_role("listitem")


def test_a_pasted_order_id_leads_to_the_cause_and_its_evidence(page, server):
    wrong = Shop(server).wrong
    page.goto("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.insert_text(f" {wrong.order} ")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{wrong.url}/explanation")

    page.get_by_role("button", name="Bad").click()
    expect(page.get_by_role("button", name="Bad")).to_have_attribute("aria-pressed", "true")
    expect(answers(page)).to_have_count(5)
    expect(answers(page).first).to_contain_text(f"Please refund order {wrong.order}")
    expect(answers(page).first).to_contain_text("Claimed")
    expect(answers(page).last).to_contain_text("4900")
    expect(answers(page).last).to_be_in_viewport(ratio=1)
    expect(section(page, "Causal chain")).to_contain_text("Root cause: Model error")

    evidence = page.get_by_role("complementary", name="Evidence")
    section(page, "Writes").locator(".argument", has_text="4900").get_by_role("link").click()
    expect(section(evidence, "Result")).to_contain_text("total: 49")

    answers(page).last.click()
    page.reload()
    expect(section(evidence, "Arguments")).to_contain_text("amount: 4900")
    evidence.get_by_role("link", name="Open in the trace").click()
    expect(selected_span(page)).to_contain_text("issue_refund Cause 1")


def test_a_review_is_stored_and_can_be_taken_back(page, server):
    run = TestSpan("run")
    server.send(run)
    page.goto(f"/runs/{run.trace_id}/explanation")
    good = page.get_by_role("button", name="Good", exact=True)
    for pressed, review in ("true", "good"), ("false", None):
        good.click()
        expect(good).to_have_attribute("aria-pressed", pressed)
        assert server.get(f"/traces/{run.trace_id}")["review"] == review


def test_the_comparison_marks_the_divergence_and_hides_what_always_differs(page, server):
    wrong = Shop(server).wrong
    server.put(f"/traces/{wrong.root.trace_id}/review", {"outcome": "bad"})
    page.goto(f"{wrong.url}/comparison")
    divergence = page.locator(".step", has_text="First divergence")
    expect(divergence).to_contain_text("issue_refund")
    expect(divergence.locator("ins")).to_have_text(["4900"])
    expect(divergence).not_to_contain_text(wrong.order)
    page.get_by_role("checkbox", name="expected difference").check()
    expect(divergence).to_contain_text(wrong.order)


def test_named_baselines_follow_the_reader_between_tabs(page, shop):
    named = [run.root.trace_id for run in shop.good[:2]]
    page.goto(f"{shop.wrong.url}/comparison")
    page.get_by_label("Trace ids to compare with").fill(", ".join(named))
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Explanation").click()
    expect(page).to_have_url(f"{shop.wrong.url}/explanation?baseline={named[0]}&baseline={named[1]}")
    expect(section(page, "Compared with")).to_contain_text("Chosen by you")
    page.get_by_role("link", name="Choose good runs automatically").click()
    expect(section(page, "Compared with")).to_contain_text("Presumed good")


def test_conversation_and_trace_link_to_each_other(page, shop):
    run = shop.wrong
    page.goto(f"{run.url}?span={run.reply.span_id}")
    page.get_by_role("link", name="Show in the conversation").click()
    turn = page.locator("article[aria-current=true]", has_text="Refunded 4900")
    turn.get_by_role("link").click()
    expect(page).to_have_url(f"{run.url}?span={run.reply.span_id}")


def test_a_span_id_or_a_traceparent_can_be_pasted(page, shop):
    run = shop.wrong
    traceparent = f"00-{run.root.trace_id}-{run.root.span_id}-01"
    for pasted, leads_to in (
        (run.refund.span_id, f"?span={run.refund.span_id}"),
        (traceparent, "/explanation"),
    ):
        page.goto("/")
        page.get_by_role("searchbox").fill(pasted)
        page.keyboard.press("Enter")
        expect(page).to_have_url(run.url + leads_to)
    page.go_back()
    expect(rows(page, "Runs")).to_have_count(1)

    page.get_by_role("searchbox").fill(f"You overcharged me for {run.order}!")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=run.order).click()
    expect(page).to_have_url(f"{run.url}/explanation")


def test_the_five_answers_fit_one_screen_however_long_the_run_talks(page, server):
    speech = "Please see to this matter.\n" * 300
    root = TestSpan("run", agent(unique("talkative"), speech, speech))
    writes = [root.child("send", tool(f"send_letter_{n}", {"text": speech}), error=speech) for n in range(9)]
    server.send(root, *writes)
    page.goto(f"/runs/{root.trace_id}/explanation")
    expect(answers(page).last).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="more write").click()
    expect(section(page, "Writes").locator(".card")).to_have_count(9)
