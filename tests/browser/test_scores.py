import re

from playwright.sync_api import expect
from scores.desk import Desk, run_of

from browser.visit import rows


def test_from_an_evaluators_form_through_a_rule_to_the_failed_run(guarded_server, page_of):
    desk = Desk(guarded_server)
    claiming = run_of("look_up", "<b>refund</b>")
    claiming[0].events = [("gen_ai.evaluation.result", {"gen_ai.evaluation.name": "self-check"})]
    _, bad, _ = desk.send(run_of("look_up"), claiming, run_of("refund", release="0.9"))
    page = page_of(desk.admin)

    page.goto("/evaluation/evaluators")
    page.get_by_role("link", name="New evaluator").click()
    page.get_by_label("Name", exact=True).fill("reads only")
    page.get_by_label(re.compile("^Tools")).fill("look_up\n\nsearch ")
    page.get_by_label("Run to try it on").fill(bad)
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("status", name="Result of the try")).to_contain_text("<b>refund</b>")
    page.get_by_role("button", name="Save").click()

    page.get_by_role("link", name="Run it by a rule").click()
    assert desk.evaluators.get("reads only")["spec"] == {
        "type": "allowed_tools",
        "tools": ["look_up", "search"],
    }
    page.get_by_role("button", name="History").click()
    page.get_by_role("combobox", name="Filter").fill("release = 1.0")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Start").click()
    rule = page.get_by_role("article", name="reads only")
    expect(rule).to_contain_text("2 of 2 runs")

    rule.get_by_role("link", name="1 failed").click()
    expect(rows(page, "Summary")).to_contain_text("50%")
    rows(page, "Scores").get_by_role("link").click()
    expect(page).to_have_url(re.compile(f"/runs/{bad}/explanation"))
    page.get_by_role("navigation", name="Views of the run").get_by_role("link", name="Scores").click()
    expect(page.get_by_role("listitem", name="self-check")).to_contain_text("Claimed")
    score = page.get_by_role("listitem", name="reads only")
    score.get_by_role("button", name="Run again").click()
    expect(score.get_by_role("status")).to_contain_text("It gives the same again.")
    score.get_by_role("link", name="<b>refund</b>").click()
    expect(page).to_have_url(re.compile(f"span={claiming[2].span_id}"))
