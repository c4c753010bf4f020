"""Moves about the app without loading it anew, and finds the faults that no page may have."""

import os
from pathlib import Path

import pytest

_AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"

_COUNT_REQUESTS = """() => {
    const send = fetch;
    window.awaited = 0;
    window.fetch = (...request) => (awaited++, send(...request).finally(() => awaited--));
}"""
_SETTLE = """async () => {
    for (let quiet = 0, turns = 0; quiet < 3; turns++) {
        if (turns > 1500) throw new Error(`${location.pathname} is still loading`);
        await new Promise((resume) => setTimeout(resume, 20));
        quiet = awaited || document.querySelector(".loading, [aria-busy=true]") ? 0 : quiet + 1;
    }
}"""
_VIOLATIONS = """async ([within, options]) => {
    const briefly = { resultTypes: ["violations"], selectors: false };
    const { violations } = await axe.run(within ?? document, { ...briefly, ...options });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}"""
_LAYOUT_FAULTS = """() => {
    const faults = [], titles = document.querySelectorAll("h1").length;
    if (titles !== 1) faults.push(`${titles} h1 headings`);
    if (document.title === "Butfor") faults.push("no title of its own");
    for (const box of document.querySelectorAll("html, main, main .scroll, .page-header, .tabs"))
        if (box.scrollWidth > box.clientWidth + 1) faults.push(`${box.className || box.tagName} is too wide`);
    for (const bar of document.querySelectorAll(".sidebar"))
        if (bar.scrollHeight > bar.clientHeight) faults.push("the sidebar is too tall");
    return faults;
}"""


def enter(page):
    page.goto("/nowhere")
    page.get_by_text("There is no such page").wait_for()
    page.evaluate(_COUNT_REQUESTS)


def load_axe(page):
    if not _AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is missing: run `npm ci` in web")
    page.evaluate(_AXE.read_text())
    # Otherwise a refresh that happened to begin would dim the text while its contrast is measured.
    page.add_style_tag(content="[aria-busy=true] > * { opacity: 1 }")


def go(page, address):
    """Gives the id of the route that the address has, once its page has loaded."""
    page.evaluate("(address) => __TSR_ROUTER__.history.push(address)", address)
    page.evaluate(_SETTLE)
    return page.evaluate("__TSR_ROUTER__.state.matches.at(-1).routeId")


def routes(page):
    """The ids of those that are not only the frame of others."""
    return set(
        page.evaluate("Object.values(__TSR_ROUTER__.routesById).filter((r) => !r.children).map((r) => r.id)")
    )


def layout_faults(page):
    return page.evaluate(_LAYOUT_FAULTS)


def violations(page, within=None):
    """Those that axe calls serious or critical. Only colours differ in the dark theme."""
    found = page.evaluate(_VIOLATIONS, [within, {}])
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    in_the_dark = page.evaluate(_VIOLATIONS, [within, {"runOnly": ["color-contrast"]}])
    page.evaluate("document.documentElement.dataset.theme = 'light'")
    return found + [f"dark {fault}" for fault in in_the_dark]
