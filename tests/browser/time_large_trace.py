"""How long a 10,000-span trace takes to open and scroll: `cd tests && python -m browser.time_large_trace`."""

import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from support.server import RunningServer
from support.spans import TestSpan, agent, chat, say, tool

from browser.visit import LAPTOP

NOTE_WHEN_ROWS_ARE_PAINTED = """
new MutationObserver((_, observer) => {
  if (!document.querySelector("[role=treeitem]")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.paintedAt = performance.now())));
}).observe(document, { childList: true, subtree: true });
"""
SCROLL_AND_TIME_FRAMES = """async (tree) => {
  const frames = [];
  while (frames.length < 240) {
    const start = performance.now();
    tree.scrollTop += 100;
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - start);
  }
  return frames;
}"""


def large_trace():
    root = TestSpan("batch", agent("batch"), duration_ms=100_000)
    yield root
    for number in range(99):
        step = root.child(f"step {number}", agent("worker"), duration_ms=1000)
        yield step
        for item in range(50):
            order = f"O-{number}-{item}"
            yield step.child("chat", chat([say("user", order + " words" * 150)], tokens=(900, 40)))
            yield step.child("get_order", tool("get_order", {"order": order}, {"total": item}))


def main():
    spans = list(large_trace())
    with tempfile.TemporaryDirectory() as folder, RunningServer(Path(folder)) as server:
        server.send(*spans)
        server.get("/runs")
        with sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            openings = []
            for _ in range(5):
                page = chromium.new_page(viewport=LAPTOP)
                page.add_init_script(NOTE_WHEN_ROWS_ARE_PAINTED)
                page.goto(f"{server.url}/runs/{spans[0].trace_id}")
                openings.append(page.wait_for_function("() => window.paintedAt").json_value())
                page.get_by_role("region", name="Span").wait_for()
            frames = page.get_by_role("tree").evaluate(SCROLL_AND_TIME_FRAMES)
    print(f"opens in {statistics.median(openings):.0f} ms (median of 5, slowest {max(openings):.0f})")
    p95 = statistics.quantiles(frames, n=20)[-1]
    print(f"frame: median {statistics.median(frames):.0f} ms, p95 {p95:.0f} ms")


if __name__ == "__main__":
    main()
