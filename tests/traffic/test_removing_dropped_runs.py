"""Erasure and retention reach the runs that no span leads to any more."""

import time
from contextlib import ExitStack

import pytest
from support.sampled import SampledShop
from support.traffic import NOON, Run

from butfor.server.model.metrics import Question
from butfor.server.privacy.eraser import Request
from butfor.server.privacy.retention import Periods
from butfor.server.settings import Settings
from butfor.server.store.stored_rows import StoredRows
from butfor.server.wiring import wire

A_MOMENT = 1e-9  # in days


@pytest.fixture(scope="module")
def services(stores, tmp_path_factory):
    with ExitStack() as stack:
        yield wire(Settings(data_dir=tmp_path_factory.mktemp("unused"), settle_seconds=0), stores, "", stack)


@pytest.fixture
def shop(services):
    shop = SampledShop(services)
    shop.turn_on()
    return shop


def seen(shop, runs):
    found = shop.stores.runs.seen(shop.scope, [run.trace_id for run in runs.values()])
    return {name: found[run.trace_id] for name, run in runs.items() if run.trace_id in found}


def remains(shop, pattern):
    """In any version of a run's row."""
    return StoredRows(shop.stores.engine).derived_matching(shop.scope, "runs", pattern)


def total(shop, metric):
    return shop.services.metrics.answer(shop.scope, Question(metric, since=NOON, bucket="whole")).total


def test_an_erasure_takes_a_persons_dropped_runs_and_what_hangs_on_them(shop):
    ann = "ann@example.com"
    runs = {
        "named": Run(0, user="Ann@Example.com", session="s-ann", order="A-ann"),
        "same session": Run(1, session="s-ann", task="t-ann"),
        "same task": Run(2, task="t-ann"),
        "write in the session": Run(3, session="s-ann").tool("cancel_order"),
        "own write": Run(4, user=ann, session="s-ann-2").tool("cancel_order"),
        "beside own write": Run(5, session="s-ann-2"),
        "added to later": Run(6, user=ann),
        "in a shared session": Run(7, user=ann, session="kiosk"),
        "another's": Run(8, user="bob", session="kiosk"),
        "nobody's": Run(9, session="kiosk"),
        "mentions": Run(10, user="bob", order=ann).chat("big", (7, 0)),
    }
    shop.record(*runs.values())
    shop.sweep()
    assert [name for name, row in seen(shop, runs).items() if not row.dropped] == [
        "write in the session",
        "own write",
    ]
    shop.send(runs["added to later"].tool("cancel_order").spans[-1])
    shop.run_jobs()

    eraser = shop.services.privacy.eraser
    assert eraser.preview(shop.scope, Request(ann)).removed.traces == 8
    erasure = eraser.request(shop.scope, Request(ann), "")
    list(eraser.work(shop.scope))
    assert eraser.records.get(shop.scope, erasure.id).outcome.removed.traces == 8
    left = seen(shop, runs)
    assert list(left) == ["another's", "nobody's", "mentions"]
    assert (left["mentions"].keys, total(shop, "tokens"), total(shop, "runs")) == (
        {"order": "[erased]"},
        7,
        3,
    )
    assert remains(shop, "(?i)ann") == {}
    shop.send(*runs["same task"].spans)
    assert [shop.rows(run) for run in runs.values()] == [0] * len(runs)


def test_retention_takes_the_ids_of_a_dropped_run_and_then_its_figures(shop):
    def sweep(**periods):
        shop.services.privacy.retention.set(shop.scope, Periods(**periods))
        time.sleep(0.001)
        list(shop.services.privacy.retention.work(shop.scope))

    [run] = shop.record(Run(0, user="ann", session="s-ann").chat("big", (7, 0)))
    shop.sweep()
    shop.rate(run, 1)
    sweep(content_days=A_MOMENT)
    assert (len(remains(shop, "ann")), total(shop, "ratings")) == (1, 1)
    sweep(traces_days=A_MOMENT)
    assert (remains(shop, "ann"), total(shop, "ratings"), total(shop, "tokens")) == ({}, 0, 7)
    assert shop.stores.signals.of(shop.scope, [run.trace_id]) == {}
    sweep(traces_days=A_MOMENT, metrics_days=A_MOMENT)
    assert total(shop, "runs") == 0
