from playwright.sync_api import expect
from support.desk import Run
from support.projects import Project
from support.removal import settle, spans_of

from browser.visit import rows, section

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_admin_holds_an_incident_erases_its_user_and_sets_retention(guarded_server, page_of):
    project = Project(guarded_server)
    admin = project.caller("admin")
    disputed = Run(context={"user.id": "customer-77"}).propose(to="x").decide("deny").execute()
    plain, other = Run(context={"user.id": "customer-77"}), Run("Who is customer-77?")
    admin.send(*disputed.spans, plain.root, other.root)
    settle(admin)
    page = page_of(admin)

    page.goto(f"/incidents/{admin.get('/incidents')['items'][0]['id']}")
    page.get_by_role("link", name="Hold").click()
    page.get_by_label("Reason").fill(MARKUP)
    page.get_by_role("button", name="Place hold").click()
    expect(rows(page, "Holds")).to_contain_text(MARKUP)

    page.goto("/users")
    page.get_by_role("link", name="Erase customer-77").click()
    page.get_by_label("Reference").fill(MARKUP)
    page.get_by_role("button", name="Show what would go").click()
    expect(section(page, "Erase a person")).to_contain_text("This removes 1 run and 1 span of their own")
    assert spans_of(admin, plain.trace_id) == ["payout"]
    page.get_by_role("button", name="Erase for good").click()
    expect(page).to_have_url("/audit/erasures")

    record = page_of(project.caller("auditor"))
    record.goto("/audit/erasures")
    for words in (
        MARKUP,
        "Partly held",
        "Removed 1 run and 1 span",
        "in 1 record of others",
        f"“{MARKUP}” keeps 1 run and 4 spans",
    ):
        expect(record.get_by_role("list", name="Erasures")).to_contain_text(words, timeout=60_000)
    expect(record.get_by_role("form", name="Erase a person")).to_have_count(0)
    with record.expect_download() as download:
        record.get_by_role("link", name="Save record").click()
    assert "Complete, with exceptions" in download.value.path().read_text()
    record.get_by_role("link", name=MARKUP).click()
    expect(rows(record, "Holds")).to_contain_text("Active")
    expect(section(record, "Retention")).to_contain_text("For good")
    expect(record.get_by_role("form")).to_have_count(0)

    page.goto("/settings/retention")
    page.get_by_label("Days to keep evidence").fill("30")
    page.get_by_role("button", name="Show what would go").click()
    expect(page.get_by_role("alert")).to_contain_text("at least as long as traces")
    page.get_by_label("Days to keep traces").fill("0.00000001")
    page.get_by_role("button", name="Show what would go").click()
    expect(section(page, "Retention")).to_contain_text("This removes 1 span now. Holds keep 4 records.")
    page.get_by_role("button", name="Save and remove").click()
    expect(section(page, "Retention")).to_contain_text("removed 1 span.")
    assert (spans_of(admin, other.trace_id), len(spans_of(admin, disputed.trace_id))) == ([], 4)
