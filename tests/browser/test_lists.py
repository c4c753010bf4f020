import re
from urllib.parse import urlencode

from playwright.sync_api import expect
from support.spans import TestSpan, agent, unique

from browser.visit import rows, visit


def total(page, name):
    return page.locator(".figures > div", has=page.get_by_text(name, exact=True)).locator("dd")


def test_list_and_totals_follow_the_filter_in_the_url(page, server, shop):
    server.settle()
    page.goto(f"/runs?{urlencode({'filter': shop.filter})}")
    expect(rows(page, "Runs")).to_have_count(8)
    expect(total(page, "Tokens")).to_have_text("8,800")
    expect(total(page, "Failed")).to_have_text("2")  # one ended in an error, one paid the wrong amount

    page.get_by_role("combobox").fill(f"{shop.filter} and status = error")
    page.keyboard.press("Enter")
    expect(total(page, "Runs")).to_have_text("1")
    rows(page, "Runs").get_by_text(f"Please refund order {shop.failed.order}").click()
    page.get_by_role("main").get_by_role("link", name="Runs", exact=True).click()
    page.reload()
    expect(rows(page, "Runs")).to_have_count(1)


def test_the_filter_completes_fields_operators_and_values(page, shop):
    page.goto("/runs")
    box = page.get_by_role("combobox")
    box.press_sequentially("workf")
    expect(page.get_by_role("option")).to_have_count(1)
    box.press("Tab")
    page.get_by_role("option", name="= is", exact=True).click()
    box.press_sequentially(shop.workflow[:-2])
    expect(page.get_by_role("option")).to_have_text([shop.workflow])
    for key in "ArrowDown", "Enter", "Enter":
        box.press(key)
    expect(box).to_have_value(shop.filter)
    expect(rows(page, "Runs")).to_have_count(8)


def test_a_mistake_in_a_filter_is_pointed_at(page, shop):
    page.goto("/runs?" + urlencode({"filter": 'user = "😀😀" and stauts = error'}))
    expect(page.get_by_role("alert").locator("mark")).to_have_text("stauts")
    expect(page.get_by_role("combobox")).to_have_attribute("aria-invalid", "true")


def test_time_range_histogram_order_and_paging(page, server):
    workflow, day_ns = unique("daily"), 86_400 * 10**9
    now_ns = TestSpan("now").start_ns
    server.send(
        *(
            TestSpan("run", agent(workflow, f"{days} days ago"), start_ns=now_ns - days * day_ns)
            for days in range(60)
        )
    )
    page.goto("/runs?" + urlencode({"filter": f"workflow = {workflow}"}))
    expect(rows(page, "Runs")).to_have_count(50)
    page.locator("main .scroll").evaluate("list => list.scrollTop = list.scrollHeight")
    expect(rows(page, "Runs")).to_have_count(60)

    page.get_by_role("button", name="Time range").click()
    page.get_by_role("button", name="Last 7 days").click()
    expect(total(page, "Runs")).to_have_text("7")
    page.get_by_role("button", name="Started").click()
    expect(rows(page, "Runs").first).to_contain_text("6 days ago")

    chart = page.locator(".u-over").bounding_box()
    page.mouse.move(chart["x"] + chart["width"] * 0.6, chart["y"] + 20)
    page.mouse.down()
    page.mouse.move(chart["x"] + chart["width"] - 1, chart["y"] + 20, steps=4)
    page.mouse.up()
    expect(page).to_have_url(re.compile("since=.*until="))
    expect(rows(page, "Runs").first).not_to_contain_text("6 days ago")
    expect(rows(page, "Runs").last).to_contain_text("0 days ago")


def test_a_user_leads_to_a_session_and_its_runs_in_order(page, shop):
    page.goto(f"/users?{urlencode({'filter': shop.filter})}")
    expect(rows(page, "Users")).to_contain_text([shop.user])
    page.get_by_role("link", name="1 session").click()
    page.get_by_role("link", name=shop.session).click()
    page.reload()
    expect(page.get_by_role("article")).to_contain_text(
        [run.order for run in (*shop.good, shop.wrong, shop.failed)]
    )
    first = page.get_by_role("article").first
    first.get_by_role("button", name="Show every message").click()
    expect(first).to_contain_text("total: 20")


def test_an_empty_server_says_how_to_fill_it_and_reports_when_it_stops(chromium, own_server):
    with visit(chromium, own_server) as page:
        advised = {"/playground": "BUTFOR_PROVIDER_URL=https", "/sessions": "session.id", "/users": "user.id"}
        for path, advice in (advised | {"/runs": own_server.url}).items():
            page.goto(path)
            page.get_by_role("button", name="Copy the snippet").nth(1 if path == "/runs" else 0).click()
            assert advice in page.evaluate("navigator.clipboard.readText()")

        own_server.send(TestSpan("run", agent("first", "Hello")))
        expect(rows(page, "Runs")).to_contain_text(["Hello"])

        own_server.kill()
        rows(page, "Runs").click()
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")


def test_what_does_not_exist_says_so(page):
    nothing = unique("nothing")
    for path, heading in (
        (f"/runs/{'e' * 32}", "Not found"),
        ("/nowhere", "no such page"),
        (f"/?q={nothing}", nothing),
    ):
        page.goto(path)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
