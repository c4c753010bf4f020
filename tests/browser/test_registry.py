from frameworks.conftest import ROOT, model_settings, run_script  # noqa: F401
from playwright.sync_api import expect
from support.releases import PROMPT, run
from support.spans import unique

from browser.visit import rows, section


def test_a_schemas_change_shows_from_stock_spans_alone(page, server, run_script):  # noqa: F811
    name = unique("refunds")
    script = ROOT / "tests/frameworks/two_releases_with_pydantic_ai.py"
    run_script(script, name, OTEL_EXPORTER_OTLP_ENDPOINT=server.url)

    found = server.get("/agent/comparison", name=name)
    [change] = found["changes"]
    assert (found["before"]["release"], found["after"]["release"], found["unchanged"]) == ("1.0", "1.1", 4)
    assert (change["type"], change["name"], change["change"]) == ("tool_schema", "issue_refund", "changed")
    assert change["details"][:2] == ["`amount` became required", "`amount` is now number, was number or null"]

    page.goto("/agents")
    rows(page, "Agents").filter(has_text=name).get_by_role("link", name="Compare").click()
    changes = section(page, "What changed")
    expect(changes).to_contain_text("issue_refund")
    expect(changes).to_contain_text("amount became required")
    expect(rows(page, "Outcomes").filter(has_text="Ended in an error")).to_contain_text("Too few to tell")
    changes.get_by_role("link", name="Runs in 1.1").click()
    expect(rows(page, "Runs")).to_have_count(1)


def test_an_agents_parts_texts_and_owners(page, server):
    name = unique("desk/<b>100%")
    server.send(*run(name), *run(name, "2", model="ft:gpt-4o-mini:acme::7p", prompt="Be brief."))
    page.goto("/agents")
    page.get_by_role("link", name=name).click()
    expect(rows(page, "Models")).to_contain_text("fine-tune of gpt-4o-mini")
    expect(rows(page, "Models")).to_contain_text("$0.3 in, $1.2 out")
    expect(rows(page, "Tools")).to_contain_text("Unowned")
    page.get_by_role("button", name="Change the owner of tool_schema.refund").click()
    page.get_by_label("Owner of tool_schema.refund").fill("payments")
    page.keyboard.press("Enter")
    expect(rows(page, "Tools")).to_contain_text("payments")

    page.get_by_label("Release").select_option("(none)")
    expect(page.get_by_text("These runs state no release")).to_be_visible()
    page.get_by_role("button", name="system", exact=True).click()
    expect(page.get_by_role("table", name="Prompts")).to_contain_text(PROMPT)
    page.get_by_role("link", name="Compare releases").click()
    expect(section(page, "What changed").locator("ins").last).to_contain_text("brief")
