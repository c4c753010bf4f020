import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from browser.shop import Shop
from browser.visit import visit

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def chromium():
    executable = shutil.which("chromium")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(chromium, server):
    with visit(chromium, server) as opened:
        yield opened


@pytest.fixture(scope="package")
def shop(server):
    """Shared by the tests that change nothing in it."""
    return Shop(server)
