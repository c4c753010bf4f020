import sqlite3
from contextlib import closing

from ledger.commands import butfor
from playwright.sync_api import expect
from support.projects import Project
from support.refund import Refund

from browser.visit import rows, section

SCRIPT = "<img src=x onerror=alert(1)>"


def saved(page, control, path):
    with page.expect_download() as download:
        control.click()
    download.value.save_as(path)
    return path


def test_an_auditor_saves_a_bundle_that_verifies_and_finds_an_edit(guarded_server, page_of, tmp_path):
    project = Project(guarded_server)
    admin = project.caller("admin")
    refund = Refund().record(admin)
    admin.put(f"/traces/{refund.trace_id}/review", {"outcome": "bad"})
    page = page_of(project.caller("auditor"))

    page.goto(f"/runs/{refund.trace_id}")
    bundle = saved(page, page.get_by_role("link", name="Bundle"), tmp_path / "bundle.zip")
    page.goto("/audit")
    key = saved(page, page.get_by_role("link", name="Save key"), tmp_path / "ledger.key")
    checkpoint = saved(page, page.get_by_role("link", name="Save checkpoint"), tmp_path / "checkpoint.txt")
    assert "5 records" in butfor("verify", bundle, "--key", key).stdout
    butfor("audit", "--checkpoint", checkpoint, caller=admin)

    page.get_by_role("button", name="Audit now").click()
    expect(section(page, "Audit")).to_contain_text("Nothing was altered")
    with closing(
        sqlite3.connect(guarded_server.data_dir / "records.sqlite", isolation_level=None)
    ) as records:
        records.execute("UPDATE reviews SET outcome = ? WHERE project = ?", (SCRIPT, project.id))
    page.get_by_role("button", name="Audit now").click()
    expect(rows(page, "Discrepancies")).to_contain_text(
        [f"The review is stored as “{SCRIPT}”, and was “bad”."]
    )
