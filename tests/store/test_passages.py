"""Resent histories, against the real engine in this process."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.json import encode
from support.conversations import FORMS, prose, turns
from support.parts import opened_stores, preparer_for
from support.spans import TestSpan, chat, say, trace_request, unique

from butfor.server import otlp
from butfor.server.ledger.documents import SEALED_COLUMNS
from butfor.server.model.filter import Condition, field_named
from butfor.server.model.raw import Event, Origin, RawLog
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.remapping.rereading import Rereader
from butfor.server.remapping.stored import Stored
from butfor.server.store import histories, passage_search, passages
from butfor.server.store.alterations import Alterations, RowChanges
from butfor.server.store.cutting import uncut_piece
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.store.stored_rows import StoredRows

OURS = Scope("default", "admin")
TEXTS = [prose(turn, 3000) for turn in range(6)]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    with opened_stores(tmp_path_factory.mktemp("passages")) as stores:
        yield stores


@pytest.fixture
def stores(opened):
    for table in "spans", "passages":
        opened.engine.command(f"TRUNCATE TABLE {table}", {})
    return opened


def decoded(spans):
    return otlp.decode_traces(json.dumps(trace_request(spans)).encode(), otlp.Encoding.JSON).records


def send(stores, spans, scope=OURS):
    stores.writer.write(scope, preparer_for(stores).span_rows(scope, decoded(spans))).result()


def one(stores, sql):
    return stores.engine.rows(sql, {})[0][0]


def stored_bytes(stores):
    return one(stores, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active")


def assert_read_back(stores, spans):
    read = stores.spans.raw_spans(OURS, {span.trace_id for span in spans})
    assert read == {SpanRef(raw.trace_id, raw.span_id): raw for raw in decoded(spans)}


def remove(stores, spans):
    found = stores.engine.rows("SELECT received_ns, span_id FROM spans", {})
    gone = {span.span_id for span in spans}
    changes = RowChanges(removed=[received_ns for received_ns, span_id in found if span_id in gone])
    Alterations(stores.engine).change_spans(OURS, changes)


@pytest.mark.parametrize("form", FORMS)
def test_the_second_hundred_turns_take_about_as_much_as_the_first(stores, form):
    spans = turns(form, [prose(turn, 400) for turn in range(200)], {"session.id": unique("session")})
    send(stores, spans[:100])
    first = stored_bytes(stores)
    send(stores, spans[100:])
    assert stored_bytes(stores) - first < 1.5 * first  # three times as much is sent
    assert stored_bytes(stores) < 200 * 3500
    assert_read_back(stores, spans[::40] + spans[-1:])


def test_a_history_is_shared_within_one_person_session_or_trace_and_no_further(stores):
    def conversations_after(*spans, scope=OURS):
        send(stores, spans, scope)
        return one(stores, "SELECT uniqExact(conversation) FROM passages")

    def call(**ids):
        return turns("json", TEXTS, {name.replace("_", "."): value for name, value in ids.items()})[-1]

    assert conversations_after(call(user_id="ann"), call(user_id="ann")) == 1
    root = TestSpan("turn", {"user.id": "ann"})
    assert conversations_after(root.child("chat", call().attributes), root) == 1
    assert conversations_after(call(user_id="bob")) == 2
    assert conversations_after(call(user_id="ann", butfor_tenant="acme")) == 3
    assert conversations_after(call(user_id="ann"), scope=replace(OURS, tenant="bolt")) == 4
    assert conversations_after(call(session_id="s"), call(session_id="s")) == 5
    assert conversations_after(call(session_id="s", user_id="cy"), call(session_id="s", user_id="di")) == 7
    nobody = call()
    assert conversations_after(nobody, nobody.child("again", nobody.attributes), call()) == 9
    assert conversations_after(call(user_id="eve", butfor_action_id="sealed")) == 9
    assert conversations_after(TestSpan("chat", chat([say("user", "".join(TEXTS))]))) == 9
    assert one(stores, "SELECT count() - uniqExact(id) FROM passages") == 0


def test_messages_that_are_logged_one_by_one_join_the_conversation_of_their_span(stores):
    calls = [TestSpan("chat", {"session.id": "logged"}) for _ in TEXTS]
    send(stores, calls)

    def events(length):
        return [Event("gen_ai.user.message", at + 1, {}, {"content": TEXTS[at]}) for at in range(length)]

    logs = [
        RawLog(call.trace_id, call.span_id, event, Origin())
        for length, call in enumerate(calls, 1)
        for event in events(length)
    ]
    stores.writer.write(OURS, preparer_for(stores).log_rows(OURS, logs)).result()
    assert one(stores, "SELECT sum(length(text)) FROM passages") == sum(
        len(encode([event.body])) + 1 for event in events(6)
    )
    (read,) = stores.spans.raw_spans(OURS, [calls[-1].trace_id]).values()
    assert read.events == events(6)


@pytest.mark.parametrize("most_listed", [2000, 0])
def test_search_finds_every_turn_that_holds_the_terms(stores, monkeypatch, most_listed):
    monkeypatch.setattr(passage_search, "_MAX_LISTED_GROUPS", most_listed)
    texts = [prose("first", 9000), "Order A-1042 возврат", *TEXTS[:2], "a broken kettle"]
    spans = turns("flattened", texts, {"session.id": unique("session"), "app.shop": "northwind"})
    send(stores, spans)

    def found(text):
        hits = {hit.trace_id for hit in stores.search.traces(OURS, text, None, 9)}
        return [turn for turn, span in enumerate(spans) if span.trace_id in hits]

    assert found("a-1042") == found("ВОЗВРАТ northwind") == [1, 2, 3, 4]
    assert found('"broken kettle" A-1042') == [4]
    assert found('"kettle broken"') == found("A-104") == found("input_messages") == []
    text, ahead = stores.engine.rows("SELECT text, ahead FROM passages WHERE ahead LIKE ' % % %'", {})[0]
    assert 4 in found(f'"{text.split()[-1]} {" ".join(ahead.split()[:2])}"')
    assert found(texts[2][:400]) == [2, 3, 4]


@pytest.mark.parametrize("crashes", [False, True])
def test_a_passage_that_is_put_during_a_collection_stays_and_unused_ones_go(stores, monkeypatch, crashes):
    monkeypatch.setattr(passages, "_PASSAGES_A_LOOK", 20)
    ids = {"session.id": unique("session")}
    send(stores, first := turns("json", TEXTS, ids))
    remove(stores, first)
    again, alter = turns("json", TEXTS[:4], ids), stores.engine.alter

    def just_too_late(*statement):
        send(stores, again)
        alter(*statement)
        if crashes:
            raise InterruptedError

    with monkeypatch.context() as patch:
        patch.setattr(stores.engine, "alter", just_too_late)
        with pytest.raises(InterruptedError) if crashes else monkeypatch.context():
            stores.passages.delete_unused(OURS, stores.writer.drain)
    assert_read_back(stores, again)
    assert one(stores, f"SELECT count() FROM passages WHERE position(text, '{TEXTS[5][:15]}')") == 0

    remove(stores, again)
    stores.passages.delete_unused(OURS, stores.writer.drain)
    assert one(stores, "SELECT count() FROM passages") == 0


def test_a_span_whose_passages_are_lost_shows_where_they_stood(stores):
    send(stores, [span := turns("json", TEXTS, {})[-1]])
    stores.engine.command("TRUNCATE TABLE passages", {})
    (read,) = stores.spans.raw_spans(OURS, [span.trace_id]).values()
    assert read.attributes == span.attributes | {"gen_ai.input.messages": "ButforHistory"}


def test_a_part_of_passages_that_was_put_aside_is_reported_and_kept(stores):
    send(stores, [span := turns("json", TEXTS, {})[-1]])
    part = one(stores, "SELECT name FROM system.parts WHERE table = 'passages' AND active AND rows > 0")
    stores.engine.command(f"ALTER TABLE passages DETACH PART '{part}'", {})
    stores.engine.drop_spare_copies()
    assert stores.engine.detached_parts() == [part]
    stores.engine.command(f"ALTER TABLE passages ATTACH PART '{part}'", {})
    assert_read_back(stores, [span])


def test_what_stands_in_for_a_history_is_found_by_no_search_or_filter(stores):
    send(stores, turns("json", ["a broken kettle " * 600] * 6, {})[-1:])
    assert stores.search.traces(OURS, "kettle history", None, 9) == []
    assert StoredRows(stores.engine).blobs_in_use(OURS) == set()

    def spans_with(text):
        query = Query(stores.engine, OURS)
        chosen = Condition(field_named("attr."), "gen_ai.input.messages", "~", (text,))
        return query.rows(f"SELECT count() {query.spans(condition(query, chosen))}")[0][0]

    assert (spans_with("kettle"), spans_with("story")) == (1, 0)


def test_a_remapping_that_sorts_attributes_anew_keeps_the_history(stores):
    send(stores, [span := turns("json", TEXTS, {})[-1]])
    (row,) = stores.engine.rows(f"SELECT {', '.join(SEALED_COLUMNS)}, expired FROM spans", {})
    whole = Stored(stores, OURS).with_history(dict(zip((*SEALED_COLUMNS, "expired"), row, strict=True)))
    rereader = Rereader(lambda _: None, lambda _: "")
    assert rereader.reread(whole).columns == {}

    metadata, measures, content = json.loads(whole["attribute_names"])
    older = {"attribute_names": [[], metadata + measures, content], "metadata": []}
    older["measures"] = json.loads(whole["metadata"]) + json.loads(whole["measures"])
    changed = rereader.reread(whole | {name: json.dumps(value) for name, value in older.items()}).columns
    Alterations(stores.engine).change_spans(OURS, RowChanges(rewritten={whole["received_ns"]: changed}))
    stores.passages.delete_unused(OURS, stores.writer.drain)
    assert one(stores, "SELECT count() FROM passages") == 0
    assert_read_back(stores, [span])


_texts = st.builds(
    lambda text, times: text * times, st.text(' ,\\n\n"é退a', max_size=9), st.integers(0, 1500)
)
_values = _texts | st.integers() | st.lists(_texts, max_size=2)
_names = st.sampled_from(["", "a", "b", "m.0.role", "m.0.text", "m.1.text", "m.2", "n.0.text"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(_names, _values),
    st.lists(
        st.tuples(st.sampled_from(["said", "gen_ai.evaluation.result"]), st.integers(0, 2**63), _values)
    ),
    st.sampled_from([None, "", "gen_ai.user.message"]),
)
def test_any_row_is_joined_to_the_bytes_that_it_was_split_from(content, events, log_name):
    events = ["status", *events] if log_name is None else [events]
    whole = histories.Columns(encode([["x"], [], list(content)]), encode([*content.values()]), encode(events))
    left, references = (splitter := histories.Splitter()).split(7, log_name, whole)
    groups = [splitter.passages[key] for key in histories.referred_to(references)]
    pieces = [splitter.passages[7, member] for group in groups for member in group.members]
    assert (histories.joined(left, pieces) if references else left) == whole
    assert all((passage.text + passage.ahead + passage.names).decode() for passage in pieces)


def test_an_identifier_is_sought_by_a_piece_that_no_cut_divides():
    sought = ["ann@shop.example", "Lovelace, Ada", "EU\\nancy"]
    assert list(map(uncut_piece, sought)) == ["ann@shop.example", "Lovelace", "nancy"]
