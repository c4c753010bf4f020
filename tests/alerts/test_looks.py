"""When the rules about runs look, on real stores with no job running and a clock that the test moves."""

import json
import time
from contextlib import ExitStack
from unittest import mock

import pytest
from support.parts import opened_stores
from support.spans import unique

from butfor.server.alerts import glances
from butfor.server.alerts.conditions import CONDITIONS
from butfor.server.investigation import verdict_index
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.settings import Settings
from butfor.server.store import tables
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.verdicts import VerdictRow
from butfor.server.wiring import wire


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looks")
    with opened_stores(folder) as stores, ExitStack() as stack:
        yield wire(Settings(data_dir=folder), stores, "", stack)


class Shop:
    def __init__(self, services, *kinds):
        self.services, self.stores, self.alerts = services, services.stores, services.alerts
        self.project = Scope(services.access.projects.add(unique("shop")).id, "admin")
        for kind in kinds:
            self.alerts.rules.create(self.project, CONDITIONS.validate_python({"kind": kind}), {"name": ""})
        self.now_ns = time.time_ns()
        self.alerts._watcher._clock = lambda: self.now_ns

    def _insert(self, table, **row):
        self.stores.engine.insert(
            table, ["project", *row], json.dumps([self.project.project, *row.values()]).encode()
        )

    def run(self, incident="", ahead_seconds=0, final_states=(), fails=None):
        self.now_ns += 1
        trace_id, start_ns = unique("run"), self.now_ns + ahead_seconds * SECOND
        self._insert("runs", trace_id=trace_id, received_ns=self.now_ns, start_ns=start_ns)
        verdict = VerdictRow(
            trace_id, self.now_ns, True, start_ns, "shop", "", "", 0, list(final_states), incident
        )
        verdict.headline, verdict.severity = incident, "high" if incident else ""
        self.stores.verdicts.put(self.project, [verdict])
        if fails:
            self._insert("signals", trace_id=trace_id, derived_ns=self.now_ns, incidents={fails: False})
        self.stores.peers.announce(verdict_index._WRITES + self.project.project)

    def resolve(self, incident, ahead_seconds=0):
        values = {"id": incident, "resolved_ns": self.now_ns + ahead_seconds * SECOND}
        self.stores.records.put(self.project, tables.incidents, values)
        self.stores.peers.announce(verdict_index._WRITES + self.project.project)

    def after(self, seconds):
        """The count of each alert that fires then, by its title."""
        self.now_ns += seconds * SECOND
        list(self.alerts._watcher.work(self.project))
        return {
            one.title: one.count for one in self.alerts.board.page(self.project, ["firing"], None, 50).items
        }


def test_a_long_history_is_read_again_at_once_only_for_news(services, monkeypatch):
    monkeypatch.setattr(glances, "RUNS_READ_A_SECOND", 0.001)  # one run then weighs as ten million
    shop = Shop(services, "incident", "duplicated_write")
    shop.run("a")
    assert shop.after(11) == shop.after(11) == {"New incident: a": 1}
    for count in (2, 2, 2):  # the first glance knows no cause yet
        shop.run("a")
        assert shop.after(11) == {"New incident: a": count}
    assert shop.after(1800) == {"New incident: a": 4}

    shop.run("b")
    assert shop.after(11)["New incident: b"] == 1
    shop.run(fails="tone")
    assert shop.after(11)["New incident: The evaluation “tone” failed"] == 1
    for count in (1, 2):
        shop.run(final_states=["duplicated"])
        assert shop.after(11)["Duplicated write in “shop”"] == count
    shop.resolve("a")
    shop.run("a", ahead_seconds=-60)
    assert "New incident: a" not in shop.after(11)
    shop.run("a")
    assert shop.after(11)["Regressed incident: a"] == 1


def test_a_look_that_failed_is_repeated_although_nothing_more_arrives(services):
    shop = Shop(services, "duplicated_write")
    shop.run(final_states=["duplicated"])
    with mock.patch.object(shop.alerts.watches, "now", side_effect=StoreUnavailableError("Out of memory")):
        assert shop.after(1) == {}
    assert shop.after(60) == {"Duplicated write in “shop”": 1}


def test_a_regression_outlasts_a_resolution_that_a_senders_clock_put_ahead(services):
    shop = Shop(services, "incident", "duplicated_write")
    shop.run("a", ahead_seconds=600)
    shop.resolve("a", ahead_seconds=600)
    assert shop.after(11) == {}
    shop.run("a", ahead_seconds=600, final_states=["duplicated"])
    assert shop.after(11) == {"Duplicated write in “shop”": 1}
    shop.run()
    assert shop.after(600) == {"Duplicated write in “shop”": 1}
