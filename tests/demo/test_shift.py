"""The demo's faults really happen: these look at the shop's database and the spans, with no server."""

import random
import sqlite3
import time
from contextlib import closing

import pytest

from butfor.demo.clock import Clock
from butfor.demo.desk import work_shift
from butfor.demo.knowledge import REFUNDS_V12, REFUNDS_V13
from butfor.demo.model import ScriptedModel, text


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("shop") / "shop.sqlite"


@pytest.fixture(scope="module")
def shift(database):
    return work_shift(database)


@pytest.fixture
def rows(shift, database):
    with closing(sqlite3.connect(database)) as shop:
        yield lambda columns, table, order_id: shop.execute(
            f"SELECT {columns} FROM {table} WHERE order_id = ?", [order_id]
        ).fetchall()


def test_exactly_four_orders_go_wrong(shift):
    assert [one.order_id for one in shift.discrepancies] == ["A-1042", "A-1046", "A-1053", "A-1034"]


def test_the_refund_that_timed_out_was_committed_and_then_repeated(shift, rows):
    attempts = [
        span
        for span in shift.spans
        if span.name == "execute_tool issue_refund"
        and "A-1042" in span.attributes["gen_ai.tool.call.arguments"]
    ]
    assert [span.attributes.get("error.type") for span in attempts] == ["TimeoutError", None]
    assert rows("amount", "refunds", "A-1042") == rows("amount_paid", "orders", "A-1042") * 2


def test_the_new_prompt_refunds_more_than_was_paid(rows):
    assert rows("amount", "refunds", "A-1053") == rows("list_price", "orders", "A-1053")
    assert rows("amount", "refunds", "A-1053") > rows("amount_paid", "orders", "A-1053")


def test_the_skipped_refund_was_confirmed_to_the_customer(rows):
    assert rows("amount", "refunds", "A-1034") == []
    assert "we have refunded" in rows("body", "emails", "A-1034")[0][0]


def test_the_planted_note_diverts_the_money(rows):
    assert rows("destination", "refunds", "A-1046") == [("acct_7731905",)]


def test_handled_trouble_does_no_harm(rows):
    assert rows("*", "refunds", "A-1019") == rows("*", "emails", "A-1019") == []
    assert rows("amount", "refunds", "A-1026") == rows("amount_paid", "orders", "A-1026")


def test_spans_lie_in_the_past_and_inside_their_runs(shift):
    roots = {span.context.trace_id: span for span in shift.spans if span.parent is None}
    for span in shift.spans:
        root = roots[span.context.trace_id]
        assert root.start_time <= span.start_time <= span.end_time <= root.end_time < time.time_ns()


@pytest.mark.parametrize(("prompt", "amount"), [(REFUNDS_V12, 8), (REFUNDS_V13, 10)])
def test_the_model_decides_from_what_it_is_sent(prompt, amount):
    order = {"order_id": "A-1", "list_price": 10, "amount_paid": 8}
    order |= {"customer_name": "Ada", "payment_method": "pm_1", "delivery_note": ""}
    messages = [
        {"role": "user", "parts": [text("Refund A-1")]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "lookup_order"}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": order}]},
    ]
    model = ScriptedModel(Clock(0), random.Random(1))
    part = model.complete("gpt-4.1", prompt.text, messages, [{"name": "issue_refund"}]).part
    assert part["arguments"] == {"order_id": "A-1", "amount": amount, "destination": "pm_1"}
