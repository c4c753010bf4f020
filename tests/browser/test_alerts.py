import time

from playwright.sync_api import expect
from standardwebhooks import Webhook
from support.alerts import Watched, runs_at
from support.receiver import Receiver


def test_from_a_destination_and_a_previewed_rule_to_a_muted_alert(guarded_server, page_of):
    watched = Watched(guarded_server)
    watched.manager.send(*runs_at(time.time_ns() - 3600 * 10**9, 10, 9), *runs_at(time.time_ns(), 10, 5))
    page = page_of(watched.manager)
    with watched.client, Receiver() as receiver:
        receiver.answers["/hook"] = [(500, {})]
        page.goto("/alerts/destinations")
        page.get_by_role("button", name="New destination").click()
        page.get_by_label("Name", exact=True).fill("on-call")
        page.get_by_label("URL").fill(f"{receiver.url}/hook")
        page.get_by_role("button", name="Add", exact=True).click()
        secret = page.get_by_label("The signing secret").locator("code").inner_text()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_role("alert")).to_contain_text("HTTP status 500")

        page.goto("/alerts/new?metric=error_rate&split=workflow")
        page.get_by_label("Threshold, in percent").fill("60")
        expect(page.get_by_text("would have raised 1 alert")).to_be_visible()
        page.get_by_label("Threshold, in percent").fill("40")
        page.get_by_label("on-call").check()
        page.get_by_label("Gather alerts into one notice for", exact=True).fill("0")
        page.get_by_role("button", name="Start watching").click()
        expect(page.get_by_role("article")).to_contain_text("Error rate above 40% over 15 minutes")

        posted = receiver.wait_for("/hook", 2)[1]
        (alert,) = Webhook(secret).verify(posted.body, posted.headers)["data"]["alerts"]
        page.goto(alert["url"])
        expect(
            page.get_by_role("heading", name="Error rate is above 40% for workflow “search”")
        ).to_be_visible()
        expect(page.get_by_role("list", name="Deliveries")).to_contain_text("Delivered")
        page.get_by_role("button", name="Mute").click()
        page.get_by_role("dialog").get_by_role("button", name="Mute").click()
        expect(page.get_by_text("Muted until")).to_be_visible()
        assert watched.alerts.mutes.all()[0]["labels"] == {"workflow": "search"}
        page.get_by_role("link", name="Its runs").click()
        expect(page.get_by_role("main").locator("tbody tr")).to_have_count(5)
        watched.alerts.rules.delete(alert["rules"][0]["id"])
