import json
import secrets

import pytest
from support.server import RunningServer
from support.spans import TestSpan, chat, say, tool, unique

TEXTS = {
    "english": "Please refund\nthe broken\tKettle, order (A-1042). Mail ann.lee@shop.example",
    "lookalike": "A-10425, XA-1042 and A-1042-B. Mail lee@shop.example about the broken lid of a kettle",
    "typography": "I don’t want the toaster—return it. Café crème, STRASSE 🙂thanks",
    "chinese": "请问我的退款什么时候到账？订单号是B-77的那个",
    "japanese": "返金はいつですか。キャンセルしたい",
    "korean": "환불을 원합니다",
    "thai": "ฉันต้องการคืนเงิน",
    "russian": "Когда будет ВОЗВРАТ денег?",
    "arabic": "أريد اِسترداد المبلغ",
    "hindi": "मुझे धनवापसी चाहिए",
    "hostile": "it's 100% {p0:String} \\N ') OR 1=1 -- C:\\users\\x",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Each text twice: as JSON with escapes, as most emitters send it, and as it is."""
    with RunningServer(tmp_path_factory.mktemp("search")) as server:
        names = {}
        for name, text in TEXTS.items():
            for span in TestSpan("call", chat([say("user", text)])), TestSpan("call", {"input.value": text}):
                names[span.trace_id] = name
                server.send(span)
        yield lambda query: sorted(names[trace_id] for trace_id in server.search(query))


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("refund", ["english"]),
        ("THE", ["english", "lookalike", "typography"]),
        ("kettle broken", ["english", "lookalike"]),
        ('"broken kettle"', ["english"]),
        ("kett", []),
        ("A-1042", ["english"]),
        (" #a-1042, ", ["english"]),
        ("A‑1042", ["english"]),
        ("A-1042-B", ["lookalike"]),
        ("A-104", []),
        ("1042", []),
        ("lee@shop.example", ["lookalike"]),
        ("ann.lee@shop.example", ["english"]),
        ("don't", ["typography"]),
        ("toaster", ["typography"]),
        ("cafe CRÈME", ["typography"]),
        ("straße thanks", ["typography"]),
        ("退款", ["chinese"]),
        ("款退", []),
        ("b-77", ["chinese"]),
        ("返金", ["japanese"]),
        ("キャンセル", ["japanese"]),
        ("환불", ["korean"]),
        ("คืนเงิน", ["thai"]),
        ("возврат", ["russian"]),
        ("استرداد", ["arabic"]),
        ("धनवापसी", ["hindi"]),
        ("{p0:String}", ["hostile"]),
        ("') OR 1=1 --", ["hostile"]),
        ("\\", []),
        ("%", []),
        ("\0", []),
        (".*", []),
        ("", []),
    ],
)
def test_words_and_identifiers(library, query, found):
    assert library(query) == sorted(found * 2)


@pytest.mark.parametrize(
    "attribute",
    [
        *(
            "butfor.task.id",
            "session.id",
            "user.id",
            "butfor.tenant",
            "butfor.key.order",
            "butfor.decision.id",
        ),
        *("butfor.execution.receipt", "butfor.execution.correlation_id", "gen_ai.response.id", "shop.basket"),
    ],
)
def test_any_id(server, attribute):
    value = unique("Id/with space")
    server.send(span := TestSpan("work", {attribute: value}), TestSpan("work", {attribute: value + "0"}))
    assert server.search(value) == [span.trace_id]


def test_ids_on_the_resource_and_of_the_spans_themselves(server):
    root = TestSpan("work", resource={"session.id": (session := unique("s"))})
    server.send(root, child := root.child("step"))
    for query in (session, root.trace_id.upper(), child.span_id):
        assert server.search(query) == [root.trace_id]


def test_a_number_finds_an_argument_and_not_a_token_count(server):
    number = 10**9 + secrets.randbelow(10**8)
    wanted = TestSpan("tool", tool("find_order", {"id": number}))
    server.send(wanted, TestSpan("chat", chat(tokens=(number, 1))))
    assert server.search(str(number)) == [wanted.trace_id]


def test_a_body_too_large_for_its_row_is_still_searched(server):
    order = unique("order")
    rows = [{"n": n, "note": "x y " * 20} for n in range(2000)] + [{"id": order, "note": "Überweisung"}]
    server.send(span := TestSpan("tool", tool("export_orders", {}, json.dumps(rows))))
    assert server.search(f"{order} überweisung") == [span.trace_id]


def test_pages_are_newest_first_and_miss_nothing(server):
    order = unique("order")
    spans = [TestSpan("tool", tool("find_order", {"id": order}), start_ns=10**18 + n // 2) for n in range(7)]
    server.send(*spans)
    found, cursor = [], ""
    while cursor is not None:
        page = server.get("/search", q=order, limit=3, cursor=cursor)
        found += [run["trace_id"] for run in page["items"]]
        cursor = page["next_cursor"]
    assert found == [
        span.trace_id for span in sorted(spans, key=lambda s: (s.start_ns, s.trace_id), reverse=True)
    ]


def test_matches_within_a_trace(server):
    root = TestSpan("agent")
    hit, miss = (
        root.child("tool", tool("find", {"id": "Z-9"})),
        root.child("tool", tool("find", {"id": "Z-90"})),
    )
    server.send(root, hit, miss)
    assert server.get(f"/traces/{root.trace_id}/matches", q="z-9")["items"] == [hit.span_id]


def test_a_long_paste_is_searched_and_a_longer_one_refused(server):
    words = " ".join(unique("w") for _ in range(150))
    server.send(span := TestSpan("chat", chat([say("user", words)])))
    assert server.search(words) == [span.trace_id]
    refusal = server.http.get("/api/v1/search", params={"q": "x" * 2001})
    assert (refusal.status_code, "2000 characters" in refusal.json()["detail"]) == (400, True)


@pytest.mark.parametrize("padding", ["", " x" * 40_000], ids=["in the row", "outside it"])
@pytest.mark.parametrize(
    ("sent", "query"),
    [
        (r'{"html": "\u003cb\u003eID\u003c/b\u003e"}', "ID"),
        (r'{"body": "{\u0022order\u0022:\u0022ID\u0022}"}', "ID"),
        (r'{"invoice": "INV\/2024\/ID"}', "INV/2024/ID"),
        ("end of page\fID", "ID"),
        (r"C:\temp\ID.pdf", "ID.pdf"),
        (json.dumps({"path": r"C:\Program Files\tools\ID.pdf"}), r"C:\Program Files\tools\ID.pdf"),
    ],
)
def test_an_identifier_beside_an_escape(server, sent, query, padding):
    order = unique("report")
    wanted, other = (
        TestSpan("read", {"note": sent.replace("ID", id) + padding}) for id in (order, order + "0")
    )
    server.send(wanted, other)
    assert server.search(query.replace("ID", order)) == [wanted.trace_id]


def test_a_name_that_only_looks_like_a_measure_is_searched(server):
    centre, number = unique("CC"), 10**9 + secrets.randbelow(10**8)
    server.send(
        text := TestSpan("work", {"cost_center": centre}),
        portfolio := TestSpan("work", {"app.portfolio": number}),
        entry := TestSpan("work", {"time_entry_id": number}),
        TestSpan("work", {"usage": f"Usage(total={number})", "llm.usage": json.dumps({"total": number})}),
    )
    assert server.search(centre) == [text.trace_id]
    assert server.search(str(number)) == [entry.trace_id, portfolio.trace_id]


def test_empty_quotation_marks_find_nothing(server):
    action = unique("action")
    server.send(span := TestSpan("refund", {"butfor.action.id": action}))
    observation = {"action_id": action, "source": "payments", "records": [{"id": (refund := unique("re"))}]}
    server.http.post("/api/v1/observations", json=observation).raise_for_status()
    assert (server.search(refund), server.search('""')) == ([span.trace_id], [])
