import base64
import io
import json
import random
import secrets
import time
import wave

from playwright.sync_api import expect
from support.spans import TestSpan, agent, chat, say, tool

from browser.visit import rows, section, selected_span

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def test_ten_thousand_spans_draw_only_the_rows_in_view(page, server):
    root = TestSpan("batch", agent("batch"), duration_ms=100_000)
    spans = [root]
    for number in range(99):
        step = root.child(f"step {number}")
        spans += [step, *(step.child(f"item {number}.{item}") for item in range(100))]
    spans[7000].attributes = tool("fetch", {"parcel": "haystack-needle"})
    server.send(*spans)

    page.goto(f"/runs/{root.trace_id}?view=waterfall")
    drawn = page.get_by_role("treeitem")
    expect(drawn.first).to_contain_text("batch")
    expect(page.get_by_text("10,000", exact=True)).to_be_visible()
    page.get_by_role("tree").evaluate("tree => tree.scrollTop = tree.scrollHeight")
    expect(drawn.last).to_contain_text("item 98.99")
    assert drawn.count() < 60

    page.get_by_role("button", name="Collapse all").click()
    page.keyboard.press("/")
    page.keyboard.type("haystack-needle")
    expect(selected_span(page)).to_contain_text(spans[7000].name)
    expect(selected_span(page)).to_be_in_viewport()
    expect(section(page, "Arguments").locator("mark")).to_have_text("haystack-needle")


def test_the_list_stays_at_hand_beside_a_run(page, server):
    workflow = f"stepping-{secrets.token_hex(4)}"
    runs = [TestSpan("run", agent(workflow), start_ns=time.time_ns() - age * 10**9) for age in (1, 2, 3)]
    server.send(*runs)
    page.goto(f"/runs?filter=workflow%3D{workflow}")
    rows(page, "Runs").first.get_by_role("link").click()
    page.get_by_role("link", name="Conversation").click()
    expect(page.get_by_role("button", name="Previous run")).to_be_disabled()
    expect(page.get_by_text("This run recorded no messages")).to_be_visible()
    page.keyboard.press("J")
    expect(page).to_have_url(f"/runs/{runs[1].trace_id}/conversation")
    page.get_by_role("button", name="Show the list").click()
    page.get_by_role("navigation", name="Runs of the list").get_by_role("link").last.click()
    expect(page).to_have_url(f"/runs/{runs[2].trace_id}/conversation")
    expect(page.get_by_role("button", name="Next run")).to_be_disabled()


def test_links_lead_both_ways_between_runs(page, server):
    asked = TestSpan("ask for approval")
    approved = TestSpan("approve", links=(asked,))
    server.send(asked, approved)
    page.goto(f"/runs/{asked.trace_id}")
    expect(section(page, "Links")).to_contain_text("Linked from")
    section(page, "Links").get_by_role("link", name="approve").click()
    expect(selected_span(page)).to_contain_text("approve")
    section(page, "Links").get_by_role("link", name="ask for approval").click()
    expect(page).to_have_url(f"/runs/{asked.trace_id}?span={asked.span_id}")


def test_a_call_recorded_twice_is_folded(page, server):
    call = chat([say("user", "Hi")], [say("assistant", "Hello")], tokens=(12, 3)) | {
        "gen_ai.response.id": "r-77"
    }
    root = TestSpan("run", agent("twice"), duration_ms=90)
    outer = root.child("chat", call, duration_ms=50, scope="framework")
    server.send(root, outer, outer.child("chat", call, scope="client"))
    page.goto(f"/runs/{root.trace_id}")
    expect(page.get_by_role("treeitem")).to_contain_text(["15 tok", "×2"])
    expect(page.get_by_role("treeitem")).to_have_count(2)
    page.get_by_role("button", name="Show 1 duplicate span").click()
    expect(page.get_by_role("treeitem")).to_have_count(3)


def test_a_span_shows_its_documents_events_and_error(page, server):
    retrieval = {
        "openinference.span.kind": "RETRIEVER",
        "retrieval.documents.0.document.id": "policy-7",
        "retrieval.documents.0.document.score": 0.91,
        "retrieval.documents.0.document.content": "Refunds within 30 days.",
    }
    events = ("retry", {"attempt": 2}), ("exception", {"exception.stacktrace": "frame\n" * 300 + "the last"})
    span = TestSpan("search", retrieval, error="index is stale", events=events)
    server.send(span)
    page.goto(f"/runs/{span.trace_id}")
    expect(page.get_by_role("alert")).to_have_text("index is stale")
    expect(section(page, "Documents")).to_contain_text("policy-7score 0.91Refunds within 30 days.")
    expect(section(page, "Events")).to_contain_text("attempt: 2")
    expect(section(page, "Events")).to_contain_text("frame the last")
    page.get_by_role("button", name="Resource").click()
    expect(section(page, "Resource")).to_contain_text("service.name: shop")


def second_of_noise():
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(random.Random(0).randbytes(8000))
    return sound.getvalue()


def test_stored_media_is_shown_and_other_hosts_are_not_asked(page, server):
    picture = base64.b64encode(PIXEL + bytes(5000)).decode()
    sound = base64.b64encode(second_of_noise()).decode()
    parts = [
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": picture},
        {"type": "text", "content": f"Listen: data:audio/wav;base64,{sound}"},
        {"type": "uri", "modality": "image", "uri": "https://pictures.invalid/receipt.png"},
    ]
    span = TestSpan("chat", chat([{"role": "user", "parts": parts}]))
    server.send(span)
    assert "butfor-media:" in json.dumps(server.get(span.path)["messages"])

    page.goto(f"/runs/{span.trace_id}")
    messages = section(page, "Input messages")
    expect(messages.locator("audio")).to_have_js_property("duration", 1)
    expect(messages.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(messages).to_contain_text("https://pictures.invalid/receipt.png")


def test_a_run_in_progress_fills_in(page, server):
    root = TestSpan("run", agent("live"), start_ns=time.time_ns())
    server.send(root.child("first", chat([say("user", "Still there?")]), start_ns=root.start_ns))
    page.goto(f"/runs/{root.trace_id}/conversation")
    expect(page.get_by_role("article")).to_contain_text(["Still there?"])
    server.send(root, root.child("second", chat(outputs=[say("assistant", "Done")]), start_ns=root.end_ns))
    expect(page.get_by_role("article")).to_contain_text(["Still there?", "Done"])


def test_an_id_that_only_looks_like_a_span_id_is_found_in_the_trace(page, server):
    receipt = f"f{secrets.token_hex(8)[1:]}"
    root = TestSpan("run")
    server.send(root, root.child("charge", tool("charge", {"receipt": receipt})))
    page.goto(f"/runs?q={receipt}")
    rows(page, "Runs").click()
    expect(section(page, "Arguments").locator("mark")).to_have_text(receipt)
