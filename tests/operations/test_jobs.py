import asyncio
import threading
import time
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest
from support.removal import until

from butfor.server import background as module
from butfor.server.background import Background, Job, Progress, share_for
from butfor.server.health import stopping
from butfor.server.health.requests import Requests
from butfor.server.pace import Pace
from butfor.server.parts import Closing
from butfor.server.store.peers import Peers


def running(job):
    jobs = Background(SimpleNamespace(project_ids=lambda: ["broken", "shop"], peers=Peers()), lambda _: 1)
    jobs.add(job)
    jobs.begin()
    return closing(jobs)


def test_lag_counts_from_the_oldest_work_that_no_turn_has_got_through():
    progress = Progress()
    assert progress.lag_seconds(5) == 0
    progress.note_arrival(10)
    progress.begin(11)
    progress.note_arrival(12)
    progress.fail("The disk is full.")
    progress.begin(21)
    progress.note_arrival(22)
    assert (progress.lag_seconds(25), progress.error) == (15, "The disk is full.")
    progress.succeed()
    assert (progress.lag_seconds(25), progress.error, progress.failures) == (3, None, 1)


def test_a_job_that_fails_in_one_project_says_so_there_and_serves_the_others(caplog):
    def work(project):
        if project.project == "broken":
            raise ValueError("customer-7731")
        yield

    with running(Job("count", work, rest_seconds=0.01)) as jobs:
        (shop,) = until(lambda: jobs.health("shop"), lambda found: found[0].last_success_at, 0.01)
        (broken,), (everywhere,) = jobs.health("broken"), jobs.health()
    assert (shop.failures, shop.error) == (0, None)
    assert (broken.last_success_at, broken.lag_seconds > 0, everywhere.error) == (None, True, broken.error)
    assert broken.error.startswith("Butfor met an error of its own")
    assert {(one.event, one.job, one.project) for one in caplog.records} == {
        ("job_failed", "count", "broken")
    }


def test_closing_does_not_wait_for_good_for_a_job_in_a_long_step(monkeypatch):
    monkeypatch.setattr(module, "STOP_SECONDS", 0.05)
    began, released = threading.Event(), threading.Event()

    def work(_):
        began.set()
        yield released.wait()

    with running(Job("slow", work, rest_seconds=0.01)) as jobs:
        assert began.wait(60)
    assert jobs.still_running() == ["slow"]
    released.set()


def test_every_wait_is_ended_before_any_thread_is_waited_for():
    parts, calls = Closing(), []
    parts.interruptions.callback(lambda: calls.append(("interrupt", parts.has_begun.is_set())))
    parts.endings.callback(calls.append, "join")
    parts.close()
    assert calls == [("interrupt", True), "join"]


def test_the_process_ends_at_the_limit_although_a_part_does_not(monkeypatch, caplog):
    statuses, has_left = [], threading.Event()
    monkeypatch.setattr(stopping, "LIMIT_SECONDS", 0.01)
    monkeypatch.setattr(stopping, "os", SimpleNamespace(_exit=lambda n: (statuses.append(n), has_left.set())))
    jobs = SimpleNamespace(stop=list, still_running=lambda: ["slow"])
    shutdown = stopping.Shutdown(SimpleNamespace(requests=Requests(1)), jobs, lambda: has_left.wait(60), 0)
    asyncio.run(shutdown.drain())
    assert (statuses, [one.jobs for one in caplog.records if one.event == "stopped"]) == ([0], [["slow"]])


def test_a_job_that_has_ended_its_turn_with_work_left_says_how_old_that_is():
    hour_ago_ns = time.time_ns() - 3600 * 10**9
    with running(
        Job("count", lambda _: iter(()), rest_seconds=0.01, due_since=lambda _: hour_ago_ns)
    ) as jobs:
        until(lambda: jobs.health("shop")[0].lag_seconds, lambda seconds: 3600 <= seconds < 3900, 0.01)


@pytest.mark.parametrize(
    ("export_bytes", "do_senders_queue", "is_page_asked_for", "demand"),
    [
        (1000, False, False, "requests"),
        (10**6, False, False, "none"),
        (10**6, False, True, "requests"),
        (10**6, True, False, "queue"),
    ],
)
def test_jobs_give_way_to_pages_light_traffic_and_a_queue_but_not_to_heavy_traffic_as_such(
    monkeypatch, export_bytes, do_senders_queue, is_page_asked_for, demand
):
    clock = SimpleNamespace(exports=0, monotonic=lambda: clock.exports / 8)
    monkeypatch.setattr("butfor.server.pace.time", clock)
    pace = Pace(lambda: do_senders_queue, lambda: clock.exports * export_bytes)
    for clock.exports in range(40):
        with pace.serving(is_export=True):
            pass
    with pace.serving(is_export=True), pace.serving() if is_page_asked_for else nullcontext():
        assert pace.demand() == demand
    clock.exports += 8
    assert pace.demand() == "none"


def test_a_job_that_can_wait_takes_no_more_from_queueing_senders_for_being_late():
    can_wait, cannot = Job("explain", iter, share_while_senders_queue=0.01), Job("erase", iter)
    assert (share_for(can_wait, 3600, "queue"), share_for(cannot, 3600, "queue")) == (0.01, 0.2)
