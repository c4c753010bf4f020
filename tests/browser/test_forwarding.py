from playwright.sync_api import expect
from support.otlp_backend import OtlpBackend
from support.projects import Project, server_admin
from support.spans import TestSpan

MARKUP = "<img id=planted src=x>"


def test_a_backend_is_added_shows_its_trouble_and_is_mended(guarded_server, page_of):
    admin = server_admin(guarded_server, Project(guarded_server).id)
    refusal = 401, {"content-type": "text/plain"}, MARKUP.encode()
    with OtlpBackend(
        answer=lambda _, headers: None if headers["authorization"] == "right" else refusal
    ) as backend:
        page = page_of(admin)
        page.goto("/settings/forwarding")
        page.get_by_role("button", name="Add a backend").click()
        page.get_by_label("Name").fill("vendor")
        page.get_by_label("Address").fill(backend.url)
        page.get_by_label("Its value").fill("wrong")
        page.get_by_role("combobox", name="Runs").fill("colour = red")
        page.get_by_role("combobox", name="Runs").press("Enter")
        page.get_by_role("button", name="Add", exact=True).click()
        expect(page.locator("mark")).to_have_text("colour")
        page.get_by_role("button", name="Clear the filter").click()
        page.get_by_role("button", name="Add", exact=True).click()
        card = page.get_by_role("article", name="vendor")
        expect(card).to_contain_text("Up to date")

        admin.send(TestSpan("waits"))
        expect(card).to_contain_text(f"Check the key in its headers. It said: “{MARKUP}”")
        page.get_by_role("link", name="Status").click()
        expect(page.get_by_role("table", name="Forwarding")).to_contain_text("Failing")
        expect(page.locator("#planted")).to_have_count(0)

        page.get_by_role("link", name="vendor").click()
        card.get_by_role("button", name="Edit").click()
        page.get_by_role("button", name="Replace them").click()
        page.get_by_label("Its value").fill("right")
        page.get_by_role("button", name="Save").click()
        expect(card).to_contain_text("Up to date")
        card.get_by_role("button", name="Test").click()
        expect(card).to_contain_text("It accepted a test span.")
        assert backend.names == ["waits", "butfor forwarding test"]

        page.on("dialog", lambda dialog: dialog.accept())
        card.get_by_role("button", name="Remove").click()
        expect(page.get_by_role("main")).to_contain_text("Nothing is forwarded.")
