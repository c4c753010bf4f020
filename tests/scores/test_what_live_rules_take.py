"""On real stores with no job running, so that a test can come between the jobs' steps."""

import time
from contextlib import ExitStack

import pytest
from scores.desk import run_of
from support.parts import opened_stores
from support.sampled import SampledShop

from butfor.server.evaluation.scores import sweeps
from butfor.server.evaluation.scores.model import ScoreQuestion
from butfor.server.investigation import large_traces
from butfor.server.model.time import SECOND
from butfor.server.settings import Settings
from butfor.server.wiring import wire


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    with opened_stores(folder) as stores, ExitStack() as stack:
        yield wire(Settings(data_dir=folder, settle_seconds=0), stores, "", stack)


class Shop(SampledShop):
    def add_rule(self, filter=""):
        scores = self.services.evaluation.scores
        scores.save_evaluator(self.scope, "sound", {"type": "no_error"}, None)
        unset = {"name": "", "rate": 1, "since": None, "until": None}
        return scores.rules.create(self.scope, kind="live", evaluators=["sound"], filter=filter, **unset)

    def scored(self):
        services = self.services
        for job in services.run_index, services.verdict_index, services.evaluation.scores:
            list(job.work(self.scope))
        return [
            one.task_trace_id for one in services.evaluation.scores.store.all(self.scope, ScoreQuestion())
        ]


def test_a_large_trace_that_began_before_the_rule_is_taken_as_it_ends(services, monkeypatch):
    for module in large_traces, sweeps:
        monkeypatch.setattr(module, "LARGE_SPANS", 3)
    monkeypatch.setattr(large_traces, "REST_SECONDS_A_SPAN", 3600)
    shop, (root, *tools) = Shop(services), run_of("look_up", "look_up", "look_up", **{"user.id": "ann"})
    shop.send(*tools)
    assert shop.scored() == []
    shop.add_rule("user = ann")
    shop.send(root)
    assert shop.scored() == [root.trace_id]


def test_a_clock_that_is_set_back_hides_no_run_from_a_new_rule(services, monkeypatch):
    shop, [earlier], [later] = Shop(services), run_of(), run_of()
    shop.send(earlier)
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda real=time.time_ns: real() + 60 * SECOND)
        assert shop.add_rule().since is None
    shop.send(later)
    assert shop.scored() == [later.trace_id]
