from playwright.sync_api import expect
from support.drills import bad_run, key_in

from browser.visit import rows, section


def test_a_generated_drill_goes_from_symptom_to_marks_and_explanation(page):
    page.goto("/drills")
    page.get_by_label("Your name").fill("<b>Ann</b>")
    page.get_by_role("button", name="Start the clock").click()
    bar = page.get_by_role("complementary", name="Drill")
    expect(bar.get_by_role("timer")).to_contain_text("of 10:00", timeout=60_000)
    page.goto(f"/runs?q={key_in(bar.inner_text())}")
    rows(page, "Runs").first.get_by_role("link").click()
    expect(page.get_by_text("It should leave 1 record")).to_be_visible()
    views = page.get_by_role("navigation", name="Views of the run")
    views.get_by_role("link", name="Trace").click()
    expect(page.get_by_role("treeitem").first).to_be_visible()
    expect(page.get_by_title("In the causal chain")).to_have_count(0)
    views.get_by_role("link", name="Comparison").click()
    expect(page.get_by_text("Hidden during the drill")).to_be_visible()

    bar.get_by_role("link", name="Answer").click()
    page.get_by_role("checkbox", name="Links between runs").check()
    page.reload()
    expect(page.get_by_role("checkbox", name="Links between runs")).to_be_checked()
    page.get_by_role("button", name="Hand in unfinished").click()
    expect(page.get_by_role("table", name="Marks").get_by_role("img", name="Wrong")).to_have_count(3)
    expect(section(page, "The explanation")).to_contain_text("Went wrong")
    expect(bar).to_be_hidden()

    page.get_by_role("button", name="Open the run").click()
    expect(views.get_by_title("A cause was found")).to_be_visible()
    bar.get_by_role("button", name="Leave").click()
    expect(rows(page, "By participant").filter(has_text="<b>Ann</b>")).to_contain_text("0 of 1")
    expect(section(page, "Evidence that people could not find")).to_contain_text("Links between runs")


def test_a_drill_set_on_a_bad_run_hides_causes_in_every_tab_until_it_is_passed(page, server):
    trace_id, order = bad_run(server)
    other_tab = page.context.new_page()
    other_tab.goto(f"/runs/{trace_id}/explanation")
    expect(other_tab.get_by_title("A cause was found")).to_be_visible()

    page.goto(f"/runs/{trace_id}")
    page.get_by_role("link", name="Set a drill").click()
    page.get_by_label("The symptom").fill(f"<i>{order}</i> was paid twice")
    page.get_by_label("Who or what allowed it").fill("Dana Ortiz; dec-4")
    page.get_by_role("button", name="Set the drill").click()
    page.get_by_role("button", name="Start the clock").click()
    bar = page.get_by_role("complementary", name="Drill")
    expect(bar).to_contain_text(f"<i>{order}</i> was paid twice")
    expect(other_tab.get_by_text("The explanation is hidden until you answer")).to_be_visible()
    expect(other_tab.get_by_title("A cause was found")).to_have_count(0)
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Incidents").click()
    expect(page.get_by_text("Hidden during the drill")).to_be_visible()

    bar.get_by_role("link", name="Answer").click()
    page.get_by_role("radio", name="Downstream system").check()
    page.get_by_label("Who or what allowed it?").fill("dana ortiz")
    page.get_by_role("radio", name="Unverified").check()
    page.get_by_role("button", name="Hand in", exact=True).click()
    expect(page.get_by_text("Passed", exact=True)).to_be_visible()
    expect(other_tab.get_by_title("A cause was found")).to_be_visible()
