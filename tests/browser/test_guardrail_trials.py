import re

from playwright.sync_api import expect
from scores.desk import Desk
from support.trials import refund_to


def test_from_a_guardrails_form_to_its_false_alarm_and_its_snippet(guarded_server, page_of):
    desk = Desk(guarded_server)
    poisoned = refund_to("acct_5520817")
    bad, good = desk.send(poisoned, refund_to("pm_98133"))
    desk.client.set_review(bad, "bad")
    desk.client.set_review(good, "good")
    page = page_of(desk.admin)
    false_alarms = page.get_by_role("region", name="In runs known to be good")
    stopped = page.get_by_role("region", name="In runs known to be bad")

    page.goto("/guardrails/try")
    page.get_by_role("button", name="Try it").click()
    expect(false_alarms).to_contain_text("pm_98133")
    expect(page.get_by_text("It would act in 1 of 1 run known to be good. So far")).to_be_in_viewport()

    page.get_by_label(re.compile("^Trusted")).fill("look_up.payment_method")
    page.get_by_role("button", name="Try it").click()
    snippet = page.get_by_role("region", name="Switch it on in shadow mode")
    expect(snippet).to_contain_text('trusted=["look_up.payment_method"]')
    expect(false_alarms).to_have_count(0)
    expect(stopped).to_contain_text("Would be blocked")

    stopped.get_by_role("link", name="refund", exact=True).click()
    expect(page).to_have_url(re.compile(f"/runs/{bad}.*span={poisoned[2].span_id}"))
    page.go_back()
    expect(page.get_by_label(re.compile("^Trusted"))).to_have_value("look_up.payment_method")
