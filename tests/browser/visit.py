"""A browser tab on a laptop that fails its test if the page throws or turns to another host."""

from contextlib import contextmanager

LAPTOP = {"width": 1366, "height": 680}


@contextmanager
def visit(chromium, server):
    faults = []

    def on_request(request):
        if not request.url.startswith((f"{server.url}/", "data:", "blob:")):
            faults.append(f"a request to {request.url}")

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with chromium.new_context(base_url=server.url, viewport=LAPTOP, timezone_id="Asia/Kolkata") as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.on("request", on_request)  # a route would turn the cache off
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", on_console)
        yield page
    assert faults == []


def rows(page, table):
    return page.get_by_role("table", name=table).locator("tbody tr")


def section(page, name):
    return page.get_by_role("region", name=name, exact=True)


def selected_span(page):
    return page.get_by_role("treeitem", selected=True)
