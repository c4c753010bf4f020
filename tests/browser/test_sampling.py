import json

from playwright.sync_api import expect
from support.evaluated import client_of
from support.mixed_traffic import MixedTraffic
from support.projects import Project
from support.removal import settle, until
from typer.testing import CliRunner

from browser.visit import rows, section
from butfor.cli import app


def test_an_admin_previews_a_policy_turns_it_on_and_sees_why_runs_were_kept(guarded_server, page_of):
    project, traffic = Project(guarded_server), MixedTraffic()
    admin = project.caller("admin")
    *ordinary, of_acme, write = (traffic.task(kind, "orders") for kind in [*["ordinary"] * 9, "stock_write"])
    of_acme.spans[0].attributes["butfor.tenant"] = "acme"
    for task in *ordinary, of_acme, write:
        task.spans[0].duration_ms, task.spans[0].resource["service.version"] = 100, "1.0"
    admin.send(*(span for task in (*ordinary, of_acme, write) for span in task.spans))
    settle(admin)

    def butfor(*arguments, status=0, key=admin.key):
        settings = {"BUTFOR_URL": guarded_server.url, "BUTFOR_KEY": key, "COLUMNS": None}
        result = CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    asked = butfor("sampling", "on", "--rate", "0%", "--good-runs", "3", "--include-stored", status=2)
    assert "Would drop  6 runs (60%)" in asked and "Add --yes" in asked
    assert "no period" in butfor("sampling", "on", "--grace", "3", status=2)
    assert "rule “Vip”: " in butfor("sampling", "set-rule", "Vip", "--filter", "tenant acme", status=3)
    assert "off, so every run is kept" in butfor("sampling")

    page = page_of(admin)
    page.goto("/settings/sampling")
    page.get_by_label("Ordinary tasks, in %").fill("0")
    page.get_by_label("Grace period", exact=True).fill("1")
    page.get_by_label("Grace period: unit").select_option("seconds")
    page.get_by_label("Good runs, in runs").fill("3")
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_label("Rule's name").fill("Key account")
    page.get_by_role("combobox", name="Rule's filter").fill("tenant = acme")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("status", name="Preview")).to_contain_text("5 of 10 runs")
    page.get_by_label("Also thin the runs that are stored already").check()
    page.get_by_role("button", name="Turn on and thin stored runs").click()
    expect(section(page, "Sampling")).to_contain_text("For all stored runs.")
    with client_of(admin) as client:
        until(client.sampling.get, lambda state: state["dropped_bytes"], pause=0.5)

    page.reload()
    expect(page.get_by_label("Grace period", exact=True)).to_have_value("1")
    expect(page.get_by_label("Grace period: unit")).to_have_value("second")
    rows(page, "Reasons").get_by_role("link", name="It writes").click()
    expect(rows(page, "Kept runs")).to_have_count(1)
    rows(page, "Kept runs").get_by_role("link").click()
    expect(page.locator(".run-header")).to_contain_text("Kept by sampling. It writes: cancel_order.")

    assert "A rule keeps it: Key account." in butfor("show", of_acme.trace_id)
    assert "Kept by" not in butfor("show", of_acme.trace_id, key=project.key("viewer", without=["evidence"]))
    assert write.trace_id in butfor("sampling", "kept", "--reason", "write")
    assert "already thinned" in butfor("sampling", "remove-rule", "Key account", "--dry-run")
    state = json.loads(butfor("sampling", "off", "--json"))
    assert (state["enabled"], state["kept_runs"], state["dropped_runs"]) == (False, 5, 5)
    assert state["rules"] == [{"name": "Key account", "filter": "tenant = acme", "rate": 1}]
    assert project.caller("auditor", without=["content"]).get("/sampling")["rules"][0]["filter"] == ""
