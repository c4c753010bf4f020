import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from feedback.store import Store, until
from feedback.test_tokens import token
from playwright.sync_api import expect

from browser.visit import rows, section

MANUAL = (Path(__file__).parents[2] / "docs" / "feedback.md").read_text()


@contextmanager
def site(folder, html):
    (folder / "index.html").write_text(html)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://localhost:{server.server_port}/"
        server.shutdown()


def test_the_manuals_snippet_rates_a_run_from_another_site(chromium, guarded_server, tmp_path):
    store = Store(guarded_server)
    [span] = store.runs(1)
    snippet = re.search(r"```html\n(.*?)```", MANUAL, re.S)[1]
    html = snippet.replace("BUTFOR_URL", guarded_server.url).replace("TOKEN", token(store.app.key, span))
    with site(tmp_path, html) as url, chromium.new_context() as context:
        page = context.new_page()
        page.goto(url)
        for name, rating in ("Helpful", 1.0), ("Not helpful", 0.0):
            page.get_by_role("button", name=name, exact=True).click()
            until(lambda rating=rating: store.said() == [("rating", rating)])
        assert "from 0 to 1" in page.evaluate("tell({ rating: 5 }).then((reply) => reply.text())")
        as_json = """fetch(address, { method: "POST", headers: { "Content-Type": "application/json" },
            body: JSON.stringify({ token: answer.dataset.token, kind: "retry" }) })
            .then((reply) => reply.status)"""
        assert page.evaluate(as_json) == 204
        reading = "fetch(address.replace('/browser', '')).then(() => 'read', () => 'refused')"
        assert page.evaluate(reading) == "refused"


def test_feedback_and_a_failed_evaluation_lead_from_the_lists_to_the_run(guarded_server, page_of):
    store = Store(guarded_server)
    _, span = store.runs(2, session="chat-1")
    store.tell(span, user_id="ann", rating="bad", comment="<b>Wrong</b> order")
    store.score(span, "tone", "fail", reason="It is curt", evaluator_version="3")
    store.settle()
    page = page_of(store.admin)

    page.goto("/evaluation/feedback")
    page.get_by_label("Kind").select_option("Comments")
    expect(page.get_by_role("list", name="Feedback").get_by_role("listitem")).to_have_text(
        [re.compile("<b>Wrong</b>")]
    )
    page.get_by_role("link", name="helpdesk").click()
    feedback = section(page, "Feedback")
    feedback.get_by_role("button", name="Add feedback").click()
    feedback.get_by_label("What the answer should have been").fill("It ships on Monday.")
    feedback.get_by_role("button", name="Save").click()
    expect(feedback.get_by_role("listitem")).to_have_count(3)

    page.goto("/sessions?id=chat-1")
    expect(page.get_by_role("list", name="Feedback on the run")).to_contain_text("It ships on Monday.")

    page.goto("/runs")
    box = page.get_by_role("combobox", name="Filter")
    box.fill("score.t")
    page.get_by_role("option", name="score.tone").click()
    box.press_sequentially("= f")
    page.get_by_role("option", name="fail").click()
    box.press("Enter")
    expect(rows(page, "Runs")).to_have_count(1)
    expect(rows(page, "Runs").get_by_role("img", name="Failed an evaluation")).to_be_visible()

    page.goto("/")
    page.get_by_role("link", name="The evaluation “tone” failed").click()
    expect(section(page, "The latest")).to_contain_text("It is curt")
    page.get_by_role("link", name="Open its explanation").click()
    expect(section(page, "Failed evaluations")).to_contain_text(re.compile("tone.*version 3.*It is curt"))
