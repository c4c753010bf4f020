from playwright.sync_api import expect

from browser.visit import rows, section, selected_span


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_from_a_list_to_a_span_without_the_mouse(page, shop):
    page.goto(f"/runs?q={shop.user}")
    expect(rows(page, "Runs")).to_have_count(8)
    press(page, "/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    press(page, "ArrowDown", "j", "j", "k", "Enter")
    expect(page).to_have_url(f"{shop.wrong.url}/explanation")

    expect(page.get_by_text("What was asked")).to_be_visible()
    press(page, "j", "Enter")
    expect(page.get_by_role("complementary")).to_contain_text(shop.wrong.order)
    press(page, "Escape")
    expect(page.get_by_role("complementary")).to_be_hidden()

    press(page, "2")
    expect(page.get_by_role("treeitem")).to_have_count(4)
    press(page, "j", "j", "j", "k")
    expect(selected_span(page)).to_contain_text("issue_refund")
    expect(section(page, "Arguments")).to_contain_text("4900")
    press(page, "h", "h")
    expect(page.get_by_role("treeitem")).to_have_count(1)

    opened = rows(page, "Runs").nth(1).get_by_role("link")
    press(page, "u")
    expect(opened).to_be_focused()
    press(page, "Enter")
    expect(page.get_by_text("What was asked")).to_be_visible()
    page.go_back()
    expect(opened).to_be_focused()


def test_e_steps_through_the_errors(page, shop):
    page.goto(shop.failed.url)
    expect(page.get_by_role("treeitem")).to_have_count(4)
    press(page, "e")
    expect(selected_span(page)).to_contain_text("issue_refund")


def test_the_palette_goes_to_pages_and_runs(page, shop):
    page.goto("/settings")
    for typed, leads_to in ("stat", "/status"), (shop.wrong.order, f"{shop.wrong.url}/explanation"):
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        press(page, "Control+k")
        expect(page.get_by_role("dialog").get_by_role("combobox")).to_be_focused()
        page.keyboard.type(typed)
        press(page, "Enter")
        expect(page).to_have_url(leads_to)


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/status")
    expect(page.get_by_role("main")).to_have_css("background-color", "rgb(22, 23, 27)")
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(page.get_by_role("main")).to_have_css("background-color", "rgb(255, 255, 255)")
