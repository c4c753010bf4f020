import csv

from playwright.sync_api import expect
from support.people import Member
from support.projects import Caller, Project, server_admin
from support.spans import TestSpan, agent, unique

from browser.visit import rows, section


def test_a_key_is_made_shown_once_and_revoked(guarded_server, page_of):
    page = page_of(Member(Project(guarded_server), "admin", name="Grace"))
    page.goto("/settings/keys")
    form = page.get_by_role("form", name="Make a key")
    form.get_by_label("Name").fill("Support desk")
    form.get_by_label("Role").select_option("developer")
    form.get_by_label("Tenant").fill("acme")
    form.get_by_label("Expires").select_option("In 30 days")
    form.get_by_label("Without content").check()
    form.get_by_role("button", name="Make key").click()
    section(page, "The new key").get_by_role("button", name="Copy the key").click()
    holder = Caller(guarded_server, page.evaluate("navigator.clipboard.readText()"))
    me = holder.get("/me")
    assert (me["role"], me["tenant"], "content" in me["rights"]) == ("developer", "acme", False)

    page.get_by_role("button", name="Done").click()
    expect(rows(page, "Keys")).to_contain_text(["by Grace"])
    expect(page.locator("body")).not_to_contain_text(holder.key)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke Support desk").click()
    expect(page.get_by_text("No key is in force")).to_be_visible()
    assert holder.request("GET", "/me").status_code == 401
    page.get_by_role("button", name="All", exact=True).click()
    expect(rows(page, "Keys")).to_contain_text(["revoked"])


def test_a_project_is_made_renamed_and_opened(guarded_server, page_of):
    page, name = page_of(server_admin(guarded_server)), unique("shop")
    page.goto("/settings/projects")
    page.get_by_label("New project").fill(name)
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Rename {name}").click()
    page.get_by_label(f"New name of {name}").fill("default")
    page.keyboard.press("Enter")
    expect(page.get_by_text("already has that name")).to_be_visible()
    page.get_by_label(f"New name of {name}").fill(f"Our {name}")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=f"Open Our {name}").click()
    expect(page.get_by_text(f"A key works only in Our {name}")).to_be_visible()


def test_an_auditor_finds_who_opened_a_persons_run(guarded_server, page_of):
    project, user = Project(guarded_server), unique("user")
    span = TestSpan("agent", agent("helper", "Where is my parcel?") | {"user.id": user})
    project.caller("ingest", name="Agent").send(span)
    Member(project, "developer", name="Grace").get(span.path)
    project.caller("viewer", name="Wallboard").request("GET", f"/traces/{span.trace_id}/conversation")

    page = page_of(project.caller("auditor"))
    page.goto("/audit/access-log")
    expect(rows(page, "Access log").first).to_be_visible()
    page.get_by_label("Identifier").fill(user)
    page.keyboard.press("Enter")
    expect(rows(page, "Access log")).to_contain_text(["Wallboard", "Grace"])
    page.get_by_role("button", name="Refusals").click()
    expect(rows(page, "Access log")).to_have_count(1)
    expect(rows(page, "Access log")).to_contain_text("takes the right “content”")

    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    exported = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["action"] for row in exported] == ["get_conversation"]
    rows(page, "Access log").get_by_role("link").click()
    expect(page.get_by_role("treeitem")).to_contain_text("agent")


def test_the_pages_say_why_they_are_closed(guarded_server, page_of, page):
    confined = page_of(Project(guarded_server).caller("admin", tenant="acme"))
    for path in ("/settings/keys", "/audit/access-log"):
        confined.goto(path)
        expect(confined.get_by_text("confined to the tenant “acme”")).to_be_visible()
    confined.goto("/settings")
    expect(confined.get_by_role("button", name="Save")).to_be_disabled()
    confined.get_by_role("link", name="Runs").click()
    confined.get_by_role("button", name="OpenTelemetry").click()
    expect(confined.get_by_text("OTEL_EXPORTER_OTLP_HEADERS=Authorization")).to_be_visible()
    page.goto("/settings/keys")
    expect(page.get_by_text("This server is open")).to_be_visible()
