import re

import pytest
from judges.bench import Bench
from judges.test_providers import until
from playwright.sync_api import expect
from support.judge import MODEL, OTHER_MODEL
from support.spans import TestSpan, chat, say, tool, unique

from browser.visit import rows, section


@pytest.fixture
def bench(guarded_server):
    made = Bench(guarded_server)
    with made.client:
        yield made


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_two_models_are_compared_and_the_edit_is_saved_and_run_over_a_dataset(bench, page_of, judge):
    bench.client.prompts.save("support", text="Answer {{question}}")
    bench.client.datasets.add(
        "tickets", [{"input": {"question": "Hi"}, "expected": f"{MODEL} heard: Say Hi"}]
    )
    bench.admin.put(f"/prices/{MODEL}", {"input": 2, "output": 10})
    page, mark = page_of(bench.admin), unique("mark")
    small, large = section(page, MODEL), section(page, OTHER_MODEL)
    page.goto("/playground?prompt=support&version=1")
    page.get_by_role("textbox", name="Text").fill("Say {{question}}")
    press(page, "Compare")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_have_text("No value was given for the variable “question”.")

    question = page.get_by_label("Value of question")
    question.fill(f"<b>{mark}</b> model:hold@{OTHER_MODEL}")
    page.reload()
    press(page, "Run")
    expect(small).to_contain_text(f"{MODEL} heard: Say <b>{mark}</b>")
    expect(small).to_contain_text(re.compile(r"1,000 in, 100 out.*\$0.0030.*First token"))
    expect(large.locator(".prose")).to_have_text(OTHER_MODEL)
    press(page, "Stop")
    expect(large).to_contain_text("Stopped")
    until(lambda: any(stream.was_hung_up_on for stream in judge.streams_about(mark)))

    press(small, "Pin beside the next runs")
    question.fill(f"model:refuse@{OTHER_MODEL}")
    question.press("Control+Enter")
    expect(large.get_by_role("alert")).to_have_text(
        f"{OTHER_MODEL} (provider default): "
        "The model endpoint refused the request (400): “The context window is 8 tokens.”"
    )
    expect(small).to_contain_text("heard: Say model:refuse")
    expect(section(page, f"Pinned: {MODEL}").locator(".prose").first).to_contain_text(mark)

    press(small, "Save with this model")
    expect(page.get_by_role("dialog")).to_contain_text("Changes from version 1")
    press(page, "Save")
    expect(page.get_by_role("link", name="version 2 of support")).to_be_visible()
    saved = bench.client.prompts.version("support")
    assert (saved["text"], saved["model"]) == ("Say {{question}}", MODEL)

    page.get_by_label("Version", exact=True).select_option("2")
    expect(page).to_have_url(re.compile("version=2"))
    expect(section(page, f"Pinned: {MODEL}")).to_be_visible()
    press(page, "Over a dataset")
    expect(page.get_by_text("1 case: 2 calls to models. The cases fill “question”.")).to_be_visible()
    press(page, "Run over the dataset")
    expect(small).to_contain_text("1 of 1 passed")
    expect(large).to_contain_text("1 failed")
    expect(rows(page, "Answers by case").get_by_role("cell")).to_contain_text(
        ["Hi", f"Passed{MODEL} heard: Say Hi", f"Failed{OTHER_MODEL} heard: Say Hi"]
    )
    page.get_by_role("link", name=f"Compare with {MODEL}").click()
    expect(page.get_by_role("main")).to_contain_text(f"support@2 on {OTHER_MODEL}")
    expect(page.get_by_role("button", name="Broken 1")).to_be_visible()


def test_a_recorded_call_is_edited_saved_and_run_again_and_leaving_hangs_up(bench, page_of, judge):
    asked = {"type": "tool_call", "id": "1", "name": "find_order", "arguments": {"order": "A-1"}}
    bench.client.prompts.save("desk", messages=[{"role": "system", "content": "Be {{tone}} now"}])
    sent = [say("system", "Be kind now\nAnn is a regular"), say("user", "call:find_order")]
    stamp = {"butfor.artifact.prompt.desk": "1"}
    call = TestSpan("chat", chat(sent, [{"role": "assistant", "parts": [asked]}]) | stamp)
    bench.admin.send(call, call.child("find_order", tool("find_order", {"order": "A-1"}, "a kettle")))
    page, mark = page_of(bench.admin), unique("mark")
    page.goto(f"/runs/{call.trace_id}?span={call.span_id}")
    page.get_by_role("link", name="Open in playground").click()
    expect(section(page, "Recorded")).to_contain_text(re.compile("find_order.*A-1"))
    expect(page.get_by_text("This server does not offer gpt-4o-mini.")).to_be_visible()
    expect(page.get_by_text("The application added part of message 1 and message 2")).to_be_visible()
    page.get_by_label("Message 1", exact=True).fill("Be {{tone}} always\nAnn is a regular")
    press(page, "Save as a new version")
    press(page, "Save")
    expect(page.get_by_role("link", name="version 2 of desk")).to_be_visible()
    saved = bench.client.prompts.version("desk")
    assert saved["messages"] == [{"role": "system", "content": "Be {{tone}} always"}]
    assert (saved["model"], saved["tools"]) == (None, [])

    press(page, "Run")
    expect(page.get_by_label("Result of find_order")).to_have_value("a kettle")
    press(page, "Continue")
    expect(section(page, MODEL)).to_contain_text("heard: a kettle")

    page.get_by_label("Say more").fill(f"{mark} model:hold")
    page.keyboard.press("Control+Enter")
    until(lambda: judge.streams_about(mark))
    [stream] = judge.streams_about(mark)
    system, *others = stream.request["messages"]
    assert system["content"] == "Be kind always\nAnn is a regular"
    assert [one["role"] for one in others] == ["user", "assistant", "tool", "assistant", "user"]
    page.close()
    until(lambda: stream.was_hung_up_on)
