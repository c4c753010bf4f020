import logging

import pytest
from feedback.test_tokens import post
from opentelemetry.sdk.trace import TracerProvider
from support.server import free_port

import butfor


@pytest.fixture
def start(store, tmp_path):
    def init(**options):
        settings = {"url": store.server.url, "key": store.app.key, "spool_dir": tmp_path} | options
        butfor.init("shop", tracer_provider=TracerProvider(shutdown_on_exit=False), **settings)

    yield init
    butfor.shutdown()


def test_feedback_inside_a_task_is_its_users_and_is_masked(store, start):
    start(
        content_purpose="support",
        mask=lambda name, value: value.replace("Ann", "X") if "feedback" in name else value,
    )
    with butfor.task("helpdesk", user="u-1", session="chat-1"):
        butfor.feedback(rating=True, comment="Ann here, card 4111 1111 1111 1111")
        butfor.feedback(session="chat-1", kind="retry")
        token = butfor.feedback_token()
    butfor.feedback(session="chat-1", kind="escalation")
    assert butfor.flush()
    items = {item["kind"]: item for item in store.items()}
    assert [
        (items[kind]["user_id"], items[kind]["target"]) for kind in ("rating", "retry", "escalation")
    ] == [
        ("u-1", "trace"),
        ("u-1", "session"),
        (None, "session"),
    ]
    assert items["comment"]["text"].startswith("X here") and "4111 1111" not in items["comment"]["text"]
    assert post(store.server, token, rating="bad", correction="Monday").status_code == 204
    assert store.said(kind="rating") + store.said(kind="correction") == [
        ("rating", 0.0),
        ("correction", "Monday"),
    ]


def test_with_content_off_no_text_leaves_and_what_could_not_be_sent_goes_with_the_next_process(
    store, start, tmp_path
):
    [span] = store.runs(1)
    start(url=f"http://127.0.0.1:{free_port()}")
    butfor.feedback(int(span.trace_id, 16), span_id=span.span_id, rating=0.25, correction="Private words")
    assert not butfor.flush()
    [spooled] = (tmp_path / "feedback").iterdir()
    assert not butfor.shutdown()
    assert b"Private" not in spooled.read_bytes()
    start()
    assert butfor.flush()
    assert (store.said(), spooled.exists()) == ([("correction", None), ("rating", 0.25)], False)


def test_a_mistake_is_logged_and_costs_no_other_feedback(store, start, caplog):
    caplog.set_level(logging.DEBUG, "butfor")
    [span] = store.runs(1)
    start(content_purpose="support")
    butfor.feedback(rating="good")
    butfor.feedback("A-1042", rating="good")
    butfor.feedback(span.trace_id, rating=5)
    butfor.feedback(span.trace_id, kind="like")
    butfor.feedback(span.trace_id, comment="\ud83d" + "x" * 20_000, user=7)
    assert butfor.feedback_token() == ""
    assert butfor.flush()
    for cause in "No trace is running", "32 hexadecimal digits", "from 0 to 1", "Its kind is one of":
        assert cause in caplog.text
    assert [(len(item["text"]), item["user_id"]) for item in store.items()] == [(10_000, "7")]
    with butfor.record_spans():
        butfor.feedback(span.trace_id, rating="bad")
    assert butfor.flush() and store.items(kind="rating") == []
