"""Real servers that forward to real receivers."""

import json
import threading
from datetime import datetime

import pytest
from support.otlp_backend import OtlpBackend
from support.projects import ADMIN_KEY, Project, server_admin
from support.removal import completed, log, settle, until
from support.server import RunningServer
from support.spans import TestSpan, agent, chat, say, tool, unique
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import ButforError, Client
from butfor.server.analysis.norms import ENOUGH_RUNS


class Desk:
    """A project of its own, as the server's administrator sees it."""

    def __init__(self, server):
        self.project = Project(server)
        self.admin = server_admin(server, self.project.id)
        self.client = Client(server.url, ADMIN_KEY, project=self.project.id)
        self.forwarding, self.send = self.client.forwarding, self.admin.send

    def backend(self, name="b"):
        return next(one for one in self.forwarding.all()["items"] if one["name"] == name)

    def until(self, name="b", **wanted):
        return until(lambda: self.backend(name), lambda now: wanted.items() <= now.items(), pause=0.2)


@pytest.fixture
def desk(guarded_server):
    made = Desk(guarded_server)
    yield made
    for backend in made.forwarding.all()["items"]:
        made.forwarding.remove(backend["name"])
    made.client.close()


def run(name="run", **root):
    first = TestSpan(name, agent("desk", "Where is dana@example.com's order?"), **root)
    call = first.child(f"{name} chat", chat([say("user", "Hello")], [say("assistant", "Hi")], (12, 3)))
    return [call, first.child(f"{name} tool", tool("find", {"order": 7})), first]


def runs(count):
    return [span for number in range(count) for span in run(f"run {number}")]


def ids(spans):
    return {(span.trace_id, span.span_id) for span in spans}


@pytest.mark.embedded
def test_two_receivers_get_everything_despite_an_outage_and_a_kill(tmp_path, desk):
    hanging, release = threading.Event(), threading.Event()

    def hang(*_):
        hanging.set()
        release.wait(120)

    with (
        RunningServer(tmp_path, settle_seconds=3600) as sender,
        Client(sender.url, "") as client,
        OtlpBackend("grpc") as collector,
        OtlpBackend(answer=hang) as stuck,
    ):
        key = {"Authorization": f"Bearer {desk.project.key('ingest')}"}
        client.forwarding.add("butfor", f"{desk.admin.server.url}/v1/traces", headers=key)
        client.forwarding.add("collector", collector.url, protocol="grpc", content="masked")
        client.forwarding.add("stuck", stuck.url)
        first, during, last = runs(5), runs(30), runs(30)

        def backends():
            return {one["name"]: one for one in client.forwarding.all()["items"]}

        sender.send(*first)
        log(sender, first[0], "A log record")
        until(backends, lambda now: now["collector"]["sent"] == 16)
        assert hanging.wait(120)
        collector.stop()
        sender.send(*during)
        sender.send(*during[:30])
        now = until(backends, lambda now: now["butfor"]["sent"] == 106 and now["collector"]["failure"])
        assert (now["collector"]["state"], now["collector"]["backlog_spans"]) == ("failing", 120)
        assert now["collector"]["lag_seconds"] > 0 and now["stuck"]["sent"] == 0
        until(lambda: sender.http.get("/metrics").text, lambda text: "forwarding_failing_backends 1" in text)

        sender.send(*last)
        sender.kill()
        hanging.clear()
        sender.start()
        collector.start()
        everything = ids(first + during + last)
        collector.wait(lambda: ids(collector.spans) == everything)
        now = until(backends, lambda now: now["butfor"]["state"] == now["collector"]["state"] == "current")

        assert desk.admin.get("/stats") == {"spans": 195, "traces": 65}
        assert desk.admin.get(first[0].path) == sender.get(first[0].path) | desk_resource(desk, first[0])
        assert len(collector.spans) == 195 and [one.event.body for one in collector.logs] == ["A log record"]
        assert "dana@example.com" not in repr(collector.spans) and "Where is" in repr(collector.spans)
        assert all(one["skipped"] == one["refused"] == 0 for one in now.values())

        assert hanging.wait(120)
        sender.process.terminate()
        assert sender.process.wait(25) == 0  # the request would hang for 30 seconds
        release.set()
        assert key["Authorization"][7:] not in sender.log.read_text()


def desk_resource(desk, span):
    """It has gained the mark of whoever forwarded it."""
    resource = desk.admin.get(span.path)["resource"]
    assert resource.keys() == {"service.name", "butfor.forwarded_by"}
    return {"resource": resource}


def test_a_filter_sends_whole_runs_with_their_late_spans_and_those_that_match_later(desk):
    failed, good, disliked, condemned = (
        run("failed", error="Boom"),
        run("good"),
        run("disliked"),
        run("condemned"),
    )
    with OtlpBackend() as backend:
        desk.send(*run("earlier", error="Boom"))
        chosen = "status = error or feedback.rating = bad or review = bad"
        desk.forwarding.add("b", backend.url, filter=chosen, content="none")
        desk.send(*failed[:2], *good, *disliked, *condemned)
        desk.until(undecided_spans=0)
        desk.send(failed[2])
        desk.until(sent=3)
        assert backend.names == ["failed chat", "failed tool", "failed"]

        desk.send(late := failed[2].child("late"), good[2].child("late too"), *failed)
        desk.admin.post("/feedback", {"trace_id": disliked[0].trace_id, "rating": 0})
        desk.admin.put(f"/traces/{condemned[0].trace_id}/review", {"outcome": "bad"})
        desk.until(sent=10, undecided_spans=0, state="current")

    assert ids(backend.spans) == ids([*failed, late, *disliked, *condemned]) and len(backend.spans) == 10
    assert not any(word in repr(backend.spans) for word in ("Boom", "Hello", "dana"))
    assert {span.attributes.get("gen_ai.usage.input_tokens") for span in backend.spans} == {12, None}


def test_a_wrong_key_loses_nothing_and_what_is_erased_meanwhile_is_not_sent(desk):
    person = unique("person")
    with OtlpBackend(
        answer=lambda _, headers: None if headers["key"] == "right" else (401, {}, b"")
    ) as backend:
        desk.forwarding.add("b", backend.url, headers={"key": "a-wrong-one"})
        desk.forwarding.add("theirs", backend.url, filter=f"user != {person}", paused=True)
        desk.send(*run("kept"), TestSpan("theirs", {"user.id": person}))
        assert "Check the key" in desk.until(state="failing", backlog_spans=4)["failure"]
        assert not desk.forwarding.test("b")["accepted"]
        until(lambda: desk.client.status()["failing_backends"], lambda failing: failing == 1)
        completed(desk.admin, desk.admin.post("/erasures", {"user_id": person}))

        with pytest.raises(ButforError, match="another host"):
            desk.forwarding.change("b", url=backend.url.replace("127.0.0.1", "localhost"))
        desk.forwarding.change("b", headers={"key": "right"})
        desk.until(state="current", sent=3, failure=None, skipped=0)

    assert backend.names == ["kept chat", "kept tool", "kept"]
    assert desk.backend("theirs")["filter"] == "user != [erased]"
    logged = json.dumps(desk.admin.get("/access-log", type="change"))
    assert backend.url in logged
    told = logged + json.dumps(desk.forwarding.all())
    assert "a-wrong-one" not in told and person not in told


def test_beyond_its_bounds_the_oldest_are_skipped_and_counted_and_can_be_sent_again(desk, down):
    with OtlpBackend() as backend, OtlpBackend() as filtered:
        desk.forwarding.add("b", backend.url, max_backlog_spans=4, paused=True)
        desk.forwarding.add("runs", filtered.url, max_backlog_spans=4, paused=True, filter="spans > 0")
        desk.forwarding.add("old", down.url, max_backlog_hours=0.1 / 3600)
        desk.send(*(spans := runs(3)))

        assert "passed 4 spans" in desk.until(backlog_spans=4, skipped=5)["loss"]
        desk.until("runs", backlog_spans=3, skipped=6)
        assert "hours" in desk.until("old", backlog_spans=0, skipped=9)["loss"]
        desk.forwarding.resume("b")
        desk.forwarding.resume("runs")
        desk.until(sent=4)
        desk.until("runs", sent=3)
        assert (ids(backend.spans), ids(filtered.spans)) == (ids(spans[5:]), ids(spans[6:]))

        began = datetime.fromisoformat(desk.backend()["oldest_skipped_at"])
        with pytest.raises(ButforError, match="9 spans have arrived since then"):
            desk.forwarding.change("b", since=began)
        desk.forwarding.change("b", since=began, max_backlog_spans=100)
        desk.until(sent=13, state="current", oldest_skipped_at=None)
        assert ids(backend.spans) == ids(spans)

        desk.forwarding.pause("b")
        desk.send(*run())
        assert desk.forwarding.change("b", since="now")["skipped"] == 8


def test_sampling_waits_for_a_backend(desk):
    with OtlpBackend() as backend:
        desk.forwarding.add("b", backend.url, paused=True)
        desk.admin.put(
            "/sampling", {"enabled": True, "rate": 0, "grace_seconds": 1, "good_runs": ENOUGH_RUNS}
        )
        desk.send(*(spans := [span for _ in range(ENOUGH_RUNS + 5) for span in run()]))
        until(
            lambda: desk.admin.get("/sampling"),
            lambda now: now["backlog"]["waiting_for"] == "forwarding",
            pause=0.3,
        )
        desk.forwarding.resume("b")
        until(lambda: desk.admin.get("/stats")["spans"], lambda stored: stored < len(spans), pause=0.3)
    assert ids(backend.spans) == ids(spans)


def test_a_queued_run_does_not_go_by_a_filter_that_was_taken_back(desk):
    with OtlpBackend() as backend:
        desk.forwarding.add("b", backend.url, filter="spans > 0", paused=True)
        desk.send(*run("private"), *run("public"))
        desk.until(backlog_spans=6)
        desk.forwarding.change("b", filter="name = public", paused=False)
        desk.until(sent=3, undecided_spans=0, state="current")
    assert backend.names == ["public chat", "public tool", "public"]


def test_loops_come_to_an_end(desk):
    other = Desk(desk.admin.server)
    for name, sender, receiver in ("self", desk, desk), ("b", desk, other), ("b", other, desk):
        key = {"authorization": f"Bearer {receiver.project.key('ingest')}"}
        sender.forwarding.add(name, desk.admin.server.url, headers=key)
    desk.send(*run())
    log(desk.admin, None, "Of no trace", time_ns=1)

    def all_sent():
        found = [*desk.forwarding.all()["items"], *other.forwarding.all()["items"]]
        return [(one["sent"], one["backlog_spans"]) for one in found]

    until(all_sent, lambda now: now == [(4, 0)] * 3, pause=0.3)
    settle(desk.admin)
    assert until(all_sent, lambda now: not any(backlog for _, backlog in now)) == [(4, 0)] * 3
    other.forwarding.remove("b")
    other.client.close()


def test_only_who_manages_the_server_sets_backends(desk, down):
    desk.forwarding.add("b", down.url, filter="user = dana", paused=True)
    admin = desk.project.caller("admin", without=["content"])

    asked = [("POST", "", {"name": "c", "url": down.url}), ("PATCH", "/b", {"paused": False})]
    for method, path, body in [*asked, ("POST", "/b/test", None), ("DELETE", "/b", None)]:
        assert admin.request(method, f"/forwarding{path}", body).status_code == 403
    assert [(one["name"], one["filter"]) for one in admin.get("/forwarding")["items"]] == [("b", None)]
    assert desk.project.caller("developer").request("GET", "/forwarding").status_code == 403


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"url": "localhost:4318"}, "must begin with http"),
        ({"url": "http://me:hunter2@127.0.0.1:9"}, "Give those in a header"),
        ({"url": "http://127.0.0.1:9/?key=hunter2"}, "Give a key in a header"),
        ({"url": "http://127.0.0.1:9/otlp", "protocol": "grpc"}, "has no path"),
        ({"headers": {"grpc-timeout": "1"}, "protocol": "grpc"}, "does not allow a header"),
        ({"headers": {"key": "hunter2\r\nHost: x"}}, "does not allow"),
        ({"filter": "colour = red"}, "colour"),
        ({"since": "2999-01-01T00:00Z"}, "now or in the past"),
        ({"max_backlog_hours": 0}, "greater than 0"),
        ({"name": "../x"}, "a name starts with"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_repeated(guarded_server, down, settings, says):
    body = {"name": "b", "url": down.url, "paused": True} | settings
    reply = server_admin(guarded_server).request("POST", "/forwarding", body)
    assert (reply.status_code, says in reply.text, "hunter2" in reply.text) == (400, True, False)


def test_the_commands(desk):
    def butfor(*arguments, status=0):
        environment = {"BUTFOR_URL": desk.client.url, "BUTFOR_KEY": ADMIN_KEY, "VENDOR_KEY": "Basic a2V5=="}
        environment |= {"BUTFOR_PROJECT": desk.project.id, "COLUMNS": None}
        result = CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def answer(_, headers):
        return (
            None
            if (headers["authorization"], headers["x-team"]) == ("Basic a2V5==", "a=b")
            else (403, {}, b"")
        )

    assert "Nothing is forwarded" in butfor("forwarding")
    desk.send(*run())
    with OtlpBackend(answer=answer, takes_logs=False) as backend:
        assert "^^^^^^" in butfor("forwarding", "add", "b", backend.url, "--filter", "colour = red", status=3)
        assert "Backlog" in butfor(
            "forwarding", "add", "b", backend.url, "--since", "1h", "--content", "NONE"
        )
        desk.until(state="failing")
        assert "3 spans" in butfor("forwarding", status=1) and "failing" in butfor("status")
        assert "Check the key" in butfor("forwarding", "test", "b", status=1)

        headers = "--header-from-env", "Authorization=VENDOR_KEY", "--header", "X-Team: a=b"
        assert "authorization, x-team" in butfor("forwarding", "change", "b", *headers)
        desk.until(sent=3)
        assert "It takes no log records" in butfor("forwarding", "test", "b")
    assert json.loads(butfor("forwarding", "pause", "b", "--json"))["state"] == "paused"
    assert "current" in butfor("forwarding", "resume", "b")
    butfor("forwarding", "remove", "b")
    assert "No backend is named" in butfor("forwarding", "pause", "b", status=3)
