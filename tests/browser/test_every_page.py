"""What holds for every route. A new one needs an address in `Planted.pages`."""

import re

from playwright.sync_api import expect
from support.people import Member
from support.projects import Project

from browser.inspection import enter, go, layout_faults, load_axe, routes, violations
from browser.planted import as_shown

NOT_IN_THE_NAVIGATION = {"/sign-in", "/sign-in/link", "/alerts/new"}
RETRY_AT_ONCE = """() => {
    const later = setTimeout;
    window.setTimeout = (act, ms) => later(act, ms === 1000 ? 0 : ms);
}"""


def navigation_links(page):
    links = page.locator(".sidebar a, .place-tabs a")
    return set(links.evaluate_all("(links) => links.map((link) => link.pathname)"))


def assert_none(faults):
    report = "\n".join(f"{address}: {fault}" for address, found in faults.items() for fault in found)
    assert not report, report


def test_it_is_accessible_fits_a_laptop_and_shows_users_text_as_text(planted, page_of):
    page = page_of(planted.admin)
    enter(page)
    load_axe(page)
    signed_out = {"/sign-in": None, f"/sign-in/link#{planted.invitation}": None}
    faults, visited, linked = {}, set(), set()
    for address, name in (planted.pages() | signed_out).items():
        visited.add(go(page, address))
        if name:
            expect(page.get_by_role("main"), address).to_contain_text(as_shown(name))
        faults[address] = layout_faults(page) + violations(page)
        faults[address] += page.locator("#planted, [role=alert]:has(.empty)").evaluate_all(
            "(found) => found.map((one) => one.outerHTML)"
        )
        linked |= navigation_links(page)
    assert_none(faults)
    assert visited == routes(page)
    assert linked == {route for route in visited if "$" not in route} - NOT_IN_THE_NAVIGATION


def test_it_says_when_the_server_fails_and_offers_to_try_again(planted, page_of):
    page, data = page_of(planted.admin), re.compile(r"/api/v1/(?!me$)")
    page.route(data, lambda route: route.fulfill(status=500, json={"detail": "The store is down."}))
    enter(page)
    page.evaluate(RETRY_AT_ONCE)
    faults = {}
    for address in planted.pages():
        go(page, address)
        faults[address] = layout_faults(page)
        failures = page.get_by_role("alert").filter(has_text="The store is down.")
        if not failures.get_by_role("button", name="Try again").count():
            faults[address].append("no failure is shown")
        faults[address] += page.locator(":not([role=alert]) > .empty").all_inner_texts()
    assert_none(faults)

    go(page, "/runs")
    page.unroute(data)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("table", name="Runs")).to_be_visible()

    page.route("**/api/v1/**", lambda route: route.abort())
    go(page, "/users")
    lost = page.get_by_role("status").filter(has_text="No connection to the server")
    expect(lost).to_be_visible()
    page.unroute("**/api/v1/**")
    expect(page.get_by_role("table", name="Users")).to_be_visible()
    expect(lost).to_be_hidden()


def test_a_new_project_shows_the_way_to_its_first_trace(guarded_server, page_of):
    page = page_of(Member(Project(guarded_server), "admin"))
    enter(page)
    page.get_by_role("link", name="Send a first trace").click()
    expect(page.get_by_role("heading", name="Waiting for the first run")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text(guarded_server.url)


def test_what_does_not_exist_has_a_title_and_a_way_back(page):
    enter(page)
    for listed in ("incidents", "runs", "drills", "alerts", "datasets", "experiments", "prompts", "agents"):
        go(page, f"/{listed}/{'e' * 32}")
        expect(page.get_by_role("alert")).to_contain_text("Not found")
        expect(page.locator(".page-header a").first).to_be_visible()
        assert layout_faults(page) == [], listed


def test_dialogs_and_menus_are_accessible_and_give_the_focus_back(planted, page_of):
    page = page_of(planted.admin)
    enter(page)
    load_axe(page)
    go(page, "/dashboards?utm_source=mail")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the page")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_be_focused()

    dialog = page.get_by_role("dialog")
    for name, item in ("Go to", None), ("Dashboard actions", None), ("Dashboard actions", "New dashboard"):
        opener = page.get_by_role("button", name=name)
        opener.press("Enter")
        if item:
            dialog.get_by_role("button", name=item).press("Enter")
            expect(page.get_by_role("heading", name=item)).to_be_visible()
        expect(dialog).to_have_count(1)
        assert violations(page, "[role=dialog]") == []
        page.keyboard.press("Shift+Tab")
        expect(dialog.locator(":focus")).to_have_count(1)
        page.keyboard.press("Escape")
        expect(opener).to_be_focused()
