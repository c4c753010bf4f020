import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

from support.removal import until

from butfor.server import background as module
from butfor.server.background import Background, Job, Progress
from butfor.server.health import stopping
from butfor.server.health.requests import Requests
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
