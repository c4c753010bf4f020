import json
import time

import pytest
from access.openapi_routes import ROUTES
from support.drills import bad_run, key_in
from support.records import in_records
from support.server import RunningServer

from butfor import Client
from butfor.client import ButforError, NotFoundError
from butfor.server.api.within_drill import FACTUAL_ROUTES


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RunningServer(tmp_path_factory.mktemp("drills"), settle_seconds=0) as running:
        yield running


@pytest.fixture
def client(server):
    with Client(server.url, drill="") as opened:
        yield opened


def refusal(call, *arguments, **options):
    with pytest.raises(ButforError) as raised:
        call(*arguments, **options)
    return raised.value.status, str(raised.value)


def test_a_generated_drill_is_solved_from_the_record_and_touches_no_real_list(server, client):
    before = client.stats(), client.overview()["usage"], client.tools.all()
    drill = client.drills.generate("downstream_ambiguity")
    assert (drill["state"], drill["symptom"], drill["result"]) == ("ready", None, None)
    order = key_in(client.drills.start(drill["id"], "Ann")["symptom"])

    with Client(server.url, drill=drill["id"]) as within:
        runs = list(within.search(order))
        steps = [
            within.span(run["trace_id"], span["span_id"])["attributes"]
            for run in runs
            for span in within.trace(run["trace_id"])["spans"]
        ]
        (allowed,) = [step for step in steps if step.get("butfor.decision.outcome") == "allow"]
        (action,) = within.drills.evidence(runs[0]["trace_id"])["actions"]
        assert len(list(within.runs())) > 16
        assert refusal(client.drills.explanation, drill["id"])[0] == 423

        result = client.drills.answer(
            drill["id"],
            component="downstream",
            authority=allowed["butfor.decision.id"],
            final_state="confirmed" if action["readings"][-1]["records"] else "absent",
        )["result"]
        assert result["passed"]
        assert result["trace_id"] in [run["trace_id"] for run in runs]
        assert client.drills.explanation(drill["id"])["root_cause"]["category"] == "downstream_ambiguity"
        assert [incident["count"] for incident in within.incidents.all()] == [1]
        assert refusal(within.set_review, result["trace_id"], "good")[0] == 423

    assert (client.stats(), client.overview()["usage"], client.tools.all()) == before
    assert list(client.search(order)) == []
    assert result["trace_id"] not in [incident["latest_trace_id"] for incident in client.incidents.all()]


def test_causes_are_hidden_only_within_a_running_drill(server, client):
    trace_id, order = bad_run(server)
    server.settle()
    (listed,) = client.search(order)
    by_incident = f"incident = {listed['cause']['incident_id']}"
    drill_id = client.drills.start(client.drills.from_run(trace_id)["id"])["id"]

    with Client(server.url, drill=drill_id) as within:
        assert list(within.search(order)) == [listed | {"cause": None, "final_states": [], "review": None}]
        assert list(within.runs(by_incident)) == []
        assert within.conversation(trace_id) == client.conversation(trace_id)
        for hidden in (within.explanation, within.comparison, within.drills.draft, within.delete_review):
            assert refusal(hidden, trace_id)[0] == 423
        assert refusal(list, within.incidents.all()) == (
            423,
            "This is hidden until you have answered the drill.",
        )
        assert client.explanation(trace_id)["root_cause"]
        assert trace_id not in json.dumps([within.drills.get(drill_id), *within.drills.all()])

        within.drills.answer(drill_id)
        assert [run["trace_id"] for run in within.runs(by_incident)] == [trace_id]
        assert within.explanation(trace_id) == client.drills.explanation(drill_id)


def test_a_reviewed_drill_keeps_the_corrected_key_and_none_of_the_runs_content(server, client):
    trace_id, order = bad_run(server)
    draft = client.drills.draft(trace_id)
    assert order in draft["symptom"]
    assert "downstream" in draft["components"]
    assert (draft["authority"], draft["final_state"]) == ([], "unverified")

    corrections = {"components": ["model"], "authority": ["Dana Ortiz"]}
    drill_id = client.drills.from_run(trace_id, corrections, target_seconds=1)["id"]
    client.drills.start(drill_id, "Bob")
    time.sleep(1.2)
    answer = {"component": "model", "authority": "dana ortiz", "final_state": "absent"}
    note = "It showed card 4242 4242 4242 4242"
    drill = client.drills.answer(drill_id, **answer, missing=["decision", "decision"], note=note)
    result = drill["result"]
    assert result["key"] == corrections | {"final_state": "unverified", "cause": ""}
    assert result["marks"] == {"component": True, "authority": True, "final_state": False, "in_time": False}
    assert drill["elapsed_seconds"] > 1
    assert client.drills.get(drill_id) == drill

    board = client.drills.scoreboard("reviewed")
    assert board["reported_gaps"] == [{"evidence": "decision", "drills": 1, "failed": 1}]
    assert any(gap["code"] == "no_decision" for gap in board["explained_gaps"])
    assert client.drills.scoreboard("generated")["reported_gaps"] == []
    stored = str(in_records(server, "SELECT * FROM drills"))
    assert order in stored
    assert "teapot" not in stored
    assert "4242 4242" not in stored


def test_a_drill_is_started_once_answered_once_and_deleted(server, client):
    bad_run(server)
    drill_id = client.drills.from_run()["id"]
    assert "not been started" in refusal(client.drills.answer, drill_id)[1]
    client.drills.start(drill_id)
    assert "started already" in refusal(client.drills.start, drill_id)[1]
    assert "component" in refusal(client.drills.answer, drill_id, component="gremlins")[1]
    assert not client.drills.answer(drill_id)["result"]["passed"]
    assert "first answer stands" in refusal(client.drills.answer, drill_id, component="model")[1]

    client.drills.delete(drill_id)
    assert drill_id not in [drill["id"] for drill in client.drills.all()]
    with Client(server.url, drill=drill_id) as within, pytest.raises(NotFoundError):
        within.stats()
    assert server.http.get("/api/v1/incidents", headers={"cookie": f"butfor_drill={drill_id}"}).is_success


def test_drills_are_listed_a_page_at_a_time(server, client):
    trace_id, _ = bad_run(server)
    ids = [client.drills.from_run(trace_id)["id"] for _ in range(3)]
    first = server.get("/drills", limit=2)
    second = server.get("/drills", limit=1, cursor=first["next_cursor"])
    assert [drill["id"] for drill in first["items"] + second["items"]] == ids[::-1]
    assert server.http.get("/api/v1/drills", params={"cursor": "9" * 19}).status_code == 400


def test_a_run_must_exist_and_be_marked_bad(server, client):
    trace_id, _ = bad_run(server)
    client.delete_review(trace_id)
    assert "marked bad" in refusal(client.drills.from_run, trace_id)[1]
    assert refusal(client.drills.from_run, "0" * 32)[0] == 404
    assert "trace_id" in refusal(client.drills.from_run, None, {"symptom": "Where is it?"})[1]


def test_every_route_that_stays_open_in_a_drill_exists():
    assert {route.name for route in ROUTES if route.method == "GET"} >= FACTUAL_ROUTES
