from urllib.parse import urlencode

from playwright.sync_api import expect
from support.spans import TestSpan, agent, chat, say, tool, unique

from browser.visit import rows, section


def test_markup_stays_text_on_every_page(page, server):
    word = unique("markup")
    markup = f'<img id="planted" src=x onerror="throw 1"> \\ {word}'
    context = {"user.id": markup, "session.id": markup, "butfor.key.order": markup}
    root = TestSpan(markup, agent(markup, markup, markup) | context, resource={"service.name": markup})
    write = root.child(markup, tool(f"send_{markup}", {markup: markup}, markup), error=markup)
    server.send(root, write, root.child("chat", chat([say("user", markup)], [say("assistant", markup)])))

    run, only = f"/runs/{root.trace_id}", urlencode({"filter": f"trace = {root.trace_id}"})
    places = {
        f"/?q={word}": "tbody",
        f"/runs?{only}": "tbody",
        f"{run}?span={write.span_id}": "[aria-label=Arguments]",
        f"{run}/explanation": ".account",
        f"{run}/conversation": ".conversation",
        f"{run}/comparison?baseline={root.trace_id}": "h1",
        f"/sessions?{urlencode({'id': markup})}": "article",
        "/settings": "[aria-label=Tools]",
        "/status": "[aria-label=Senders]",
        f"/users?{only}": "tbody",
    }
    for path, place in places.items():
        page.goto(path)
        expect(page.locator(place)).to_contain_text(markup)
        expect(page.locator("#planted")).to_have_count(0)

    rows(page, "Users").get_by_role("link").first.click()
    expect(rows(page, "Runs")).to_contain_text([markup])


def test_big_integers_stay_exact(page, server):
    account = 9_007_199_254_755_551
    arguments = {"account": account, "__proto__": {"rawJSON": "kept"}}
    span = TestSpan("pay", tool("send_payment", arguments) | {"ledger.row": account + 2})
    server.send(span)

    page.goto(f"/runs?q={account}")
    expect(page.get_by_role("searchbox")).to_have_value(str(account))
    rows(page, "Runs").click()
    expect(section(page, "Writes")).to_contain_text(str(account))

    page.get_by_role("link", name="Trace", exact=True).click()
    expect(section(page, "Arguments")).to_contain_text("rawJSON: kept")
    section(page, "Arguments").get_by_role("button", name="Copy the value").click()
    assert f'"account": {account},' in page.evaluate("navigator.clipboard.readText()")
    page.get_by_role("button", name="Attributes").click()
    expect(section(page, "Attributes")).to_contain_text(f"ledger.row: {account + 2}")
