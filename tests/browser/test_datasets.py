import json

from playwright.sync_api import expect
from support.desk import Run
from support.projects import Project

from browser.visit import rows, section

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_file_becomes_a_dataset_whose_versions_stay_readable(guarded_server, page_of):
    project = Project(guarded_server)
    developer = project.caller("developer", name="Ada")
    page = page_of(developer)
    page.goto("/datasets")
    page.get_by_role("button", name="New dataset").click()
    page.get_by_label("Name").fill("faq")
    page.get_by_role("button", name="Create").click()
    page.get_by_role("link", name="Import a file").click()

    saved = f"Fragen\nNr;Frage;Answer\n1;Grüße {MARKUP};Hallo\n2;Wo?;\n".encode("cp1252")
    page.get_by_label("File of cases").set_input_files({"name": "faq.csv", "mimeType": "", "buffer": saved})
    expect(page.get_by_role("alert")).to_contain_text("Line 3: this is not UTF-8 text")
    page.get_by_label("Encoding").select_option("cp1252")
    expect(page.get_by_role("alert")).to_contain_text("No column has a name such as input")
    page.get_by_role("combobox", name="Frage").select_option("input")
    page.get_by_role("combobox", name="Nr").select_option("id")
    expect(rows(page, "Preview").first.locator("td")).to_have_text(["1", f"Grüße {MARKUP}", "Hallo"])
    assert developer.get("/datasets/faq")["cases"] == 0
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Show the cases").click()

    rows(page, "Cases").first.click()
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Expected answer").fill("Guten Tag")
    page.get_by_role("button", name="Save as a new version").click()
    expect(section(page, "Expected")).to_contain_text("Guten Tag")

    page.get_by_role("link", name="Versions").click()
    expect(rows(page, "Versions")).to_contain_text(["1 edited", "2 addedfaq.csvAda"])
    expect(section(page, "What version 2 changed")).to_contain_text("ExpectedHalloGuten Tag")
    rows(page, "Versions").last.click()
    expect(page.get_by_text("This is version 1 of 2")).to_be_visible()
    page.get_by_role("link", name="Export").click()
    expect(section(page, "In chat format")).to_contain_text("1 skipped. It has no expected answer.")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download JSON Lines").click()
    assert download.value.suggested_filename == "faq-v1.jsonl"
    assert json.loads(download.value.path().read_text("utf-8").splitlines()[0])["expected"] == "Hallo"


def test_a_button_makes_a_case_of_an_incident(guarded_server, page_of):
    project = Project(guarded_server)
    run = Run("Refund A-1").propose(order="A-1").decide("deny").execute()
    project.caller("ingest").send(*run.spans)
    reviewer = project.caller("evaluator")
    page = page_of(reviewer)
    page.goto(f"/runs/{run.trace_id}/explanation")
    page.get_by_role("button", name="Make a case").click()
    form = section(page, "Regression test")
    expect(form.get_by_role("group", name="Criteria")).to_contain_text("pay_out")
    form.get_by_label("Add a criterion").select_option("allowed_tools")
    form.get_by_role("textbox", name="Tools").first.fill("lookup_order")
    form.get_by_role("button", name="Keep this criterion").click()
    form.get_by_role("textbox", name="Id", exact=True).fill("denied")
    form.get_by_role("button", name="Save the case").click()
    expect(form).to_contain_text("This run is the case denied in the dataset regressions.")
    form.get_by_label("Entry").fill("app:answer")
    page.reload()
    expect(form).to_contain_text(f"butfor gate regressions --entry app:answer --url {guarded_server.url}")
    form.get_by_role("link", name="denied").click()

    expect(section(page, "Minimize")).to_contain_text("minimize regressions denied --entry app:answer")
    expect(section(page, "Recording")).to_contain_text("pay_out")
    criteria = reviewer.get("/datasets/regressions/cases/denied")["criteria"]
    assert (criteria[0]["type"], criteria[-1]) == (
        "policy",
        {"type": "allowed_tools", "tools": ["lookup_order"]},
    )
    assert reviewer.get(f"/traces/{run.trace_id}")["review"] == "bad"

    page.get_by_role("link", name="Add runs").click()
    page.get_by_label("Choose all that are shown").check()
    page.get_by_role("button", name="Add 1 run").click()
    expect(page.get_by_text("Nothing changed")).to_be_visible()
