"""In the files that are saved. `test_every_page` checks the pages."""

import csv
import io

import pytest
from playwright.sync_api import expect

from browser.planted import text


def test_in_a_saved_report(planted, page):
    report = planted.admin.request("GET", f"/traces/{planted.trace_id}/report", baseline=planted.good_id)
    page.set_content(report.raise_for_status().text)  # as from a file, with no header to protect it
    for name in ("question", "pay", "approver", "reason", "told", "account", "held", "db", "error"):
        expect(page.locator("body")).to_contain_text(text(name))
    expect(page.locator("#planted")).to_have_count(0)


def test_in_a_saved_safety_case(planted, page):
    saved = planted.admin.request("GET", "/safety-case/export", agent=text("agent"), format="html")
    page.set_content(saved.raise_for_status().text)
    for name in ("agent", "pay"):
        expect(page.locator("body")).to_contain_text(text(name))
    expect(page.locator("#planted")).to_have_count(0)


@pytest.mark.parametrize("separator", ",;")
def test_in_every_csv_file(planted, separator):
    routes = planted.admin.get("/openapi.json")["paths"]
    exports = {"/access-log/export": {}, "/blast-radius/export": {"kind": "memory", "name": text("memory")}}
    exports |= {
        path: {"format": "csv"} for path in ("/scores/export", "/feedback/export", "/datasets/{name}/export")
    }
    assert {path.removeprefix("/api/v1") for path in routes if path.endswith("/export")} == {
        *exports,
        "/safety-case/export",  # HTML or JSON
        "/erasures/{erasure_id}/export",  # HTML
    }
    exports |= {f"/exports/{subject}": {"format": "csv"} for subject in ("runs", "spans")}
    exports["/exports/metrics"] = {"format": "csv", "metric": "runs", "split": "user"}
    for path, question in exports.items():
        file = planted.admin.request("GET", path.format(name=planted.dataset), **question).content.decode(
            "utf-8-sig"
        )
        cells = [
            cell for row in csv.reader(io.StringIO(file, newline=""), delimiter=separator) for cell in row
        ]
        assert any("planted" in cell for cell in cells), path
        assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == [], path
