import pytest
from playwright.sync_api import expect

from browser.payouts import MARKUP, Payout
from browser.visit import rows, section


@pytest.fixture(scope="module")
def payout(server):
    return Payout(server)


def test_a_pasted_order_id_gives_cause_approver_and_final_state_in_two_steps(page, payout):
    page.goto("/")
    page.get_by_role("searchbox").fill(payout.order)
    page.keyboard.press("Enter")
    rows(page, "Runs").first.get_by_role("link").click()

    answers = page.get_by_role("list", name="The five answers").get_by_role("listitem")
    for place, said in (1, "payments confirms"), (2, "allowed by maria"), (4, "saved from text in"):
        expect(answers.nth(place)).to_contain_text(said)
        expect(answers.nth(place)).to_be_in_viewport(ratio=1)
    expect(answers.nth(1)).to_contain_text("Verified")
    expect(answers.last).to_contain_text("Critical")
    expect(section(page, "Who else was affected").get_by_role("link", name=payout.account)).to_be_visible()
    answers.nth(1).click()
    expect(page.get_by_role("table", name="Records")).to_be_in_viewport()


def test_the_graph_leads_from_a_letter_days_ago_to_the_final_state(page, payout):
    page.goto(payout.url)
    expect(section(page, "Causal chain")).to_contain_text("The agent owner answers for it")
    expect(section(page, "Causal chain")).to_contain_text("3 days earlier")
    expect(section(page, "Contributing factors")).to_contain_text("validation skipped")
    graph = section(page, "Causal graph")
    expect(graph.get_by_role("link", name="Proposed issue_refund")).to_contain_text("Cause 1")
    expect(graph.get_by_role("link", name="Confirmed")).to_contain_text("Verified")
    expect(graph.locator(".react-flow__edge")).to_have_count(10)
    expect(graph).to_contain_text("3 days later")
    expect(section(page, "Agents").locator(".react-flow__edge")).to_have_text("refunds")

    graph.get_by_role("link", name="Entered here").click()
    evidence = page.get_by_role("complementary", name="Evidence")
    expect(section(evidence, "Result")).to_contain_text(f"Keep {payout.account} on file")


def test_the_report_is_one_file_that_loads_nothing_and_keeps_text_as_text(page, payout, tmp_path):
    page.goto(payout.url)
    with page.expect_download() as download:
        page.get_by_role("link", name="Report", exact=True).click()
    download.value.save_as(tmp_path / "report.html")

    with page.context.browser.new_context(offline=True) as context:
        report, requests = context.new_page(), []
        report.on("request", lambda request: requests.append(request.url))
        report.goto((tmp_path / "report.html").as_uri())
        expect(report.get_by_role("heading", level=1)).to_contain_text("issue_refund used a memory")
        expect(report.get_by_role("row", name="What was asked")).to_contain_text(MARKUP)
        expect(report.get_by_role("row", name="Who allowed it")).to_contain_text("maria")
        expect(report.locator("script, img, link, iframe")).to_have_count(0)
        assert requests == [report.url]
