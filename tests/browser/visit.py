"""A browser tab on a laptop that fails its test if the page throws or turns to another host."""

from contextlib import contextmanager

LAPTOP = {"width": 1366, "height": 680}
# What these set up would reach into the next test.
_LASTING = [
    "add_init_script",
    "add_locator_handler",
    "emulate_media",
    "expose_binding",
    "expose_function",
    "fast_forward",
    "install",
    "on",
    "once",
    "pause_at",
    "route",
    "set_default_timeout",
    "set_extra_http_headers",
    "set_fixed_time",
    "set_offline",
    "set_system_time",
    "set_viewport_size",
]


class Tab:
    def __init__(self, chromium, url):
        self.url, self.faults, self._is_altered = url, [], False
        self.context = chromium.new_context(base_url=url, viewport=LAPTOP, timezone_id="Asia/Kolkata")
        self.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.context.on("request", self._on_request)  # a route would turn the cache off
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on("console", self._on_console)
        for owner in (self.context, self.page, self.page.clock):
            for name in filter(lambda name: hasattr(owner, name), _LASTING):
                setattr(owner, name, self._altering(getattr(owner, name)))

    def _on_request(self, request):
        if not request.url.startswith((f"{self.url}/", "data:", "blob:")):
            self.faults.append(f"a request to {request.url}")

    def _on_console(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _altering(self, method):
        def call(*arguments, **options):
            self._is_altered = True
            return method(*arguments, **options)

        return call

    @property
    def can_serve_again(self):
        return not self._is_altered and not self.faults and self.context.pages == [self.page]

    def wipe(self):
        self.page.goto("/favicon.svg")  # the app's origin, without the app
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.goto("about:blank")
        self.page.mouse.move(0, 0)
        self.context.clear_cookies()


@contextmanager
def visit(chromium, server, spare=None):
    """`spare` keeps the tab for the next visit. It has the app compiled, which halves a short test's cost."""
    tab = spare.pop() if spare else Tab(chromium, server.url)
    try:
        yield tab.page
    finally:
        if spare is not None and tab.can_serve_again:
            tab.wipe()
            spare.append(tab)
        else:
            tab.context.close()
    assert tab.faults == []


def rows(page, table):
    return page.get_by_role("table", name=table).locator("tbody tr")


def section(page, name):
    return page.get_by_role("region", name=name, exact=True)


def selected_span(page):
    return page.get_by_role("treeitem", selected=True)
