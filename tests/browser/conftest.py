import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from browser.planted import Planted
from browser.shop import Shop
from browser.visit import visit

expect.set_options(timeout=20_000)

_ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    # These only save time.
    "--enable-features=NetworkServiceInProcess2",
    "--in-process-gpu",
    "--disable-gpu-compositing",
]


@pytest.fixture(scope="package")
def chromium():
    executable = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # the first is lighter
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=_ARGUMENTS)


@pytest.fixture(scope="package")
def spare_tabs(chromium, server, guarded_server):
    return {server.url: [], guarded_server.url: []}


@pytest.fixture
def page(chromium, server, spare_tabs):
    with visit(chromium, server, spare_tabs[server.url]) as opened:
        yield opened


@pytest.fixture(scope="package")
def shop(server):
    """Shared by the tests that change nothing in it."""
    return Shop(server)


@pytest.fixture(scope="package")
def planted(guarded_server):
    return Planted(guarded_server)


@pytest.fixture
def page_of(chromium, spare_tabs):
    """Opens a browser signed in as a `Caller`, such as `project.caller("auditor")`, or as a `Member`."""
    with ExitStack() as stack:

        def open_page(caller):
            url = caller.server.url
            page = stack.enter_context(visit(chromium, caller.server, spare_tabs.get(url)))
            if key := getattr(caller, "key", None):
                assert page.request.post("/api/v1/sign-in/key", data={"key": key}).ok
            cookies = dict(caller.http.cookies)
            if project := caller.http.headers.get("Butfor-Project"):
                cookies["butfor_project"] = project
            page.context.add_cookies([{"name": name, "value": cookies[name], "url": url} for name in cookies])
            return page

        yield open_page
