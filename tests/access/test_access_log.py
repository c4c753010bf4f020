import csv
import io
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from support.projects import Caller, server_admin
from support.spans import TestSpan, agent, unique

from butfor.server.access.log import MAX_REFUSALS_A_MINUTE


@pytest.fixture
def auditor(project):
    return project.caller("auditor", name="Audit")


def run_of(project, user="someone"):
    span = TestSpan("agent", agent("helper", "Where is my parcel?", "On its way") | {"user.id": user})
    project.caller("ingest").send(span)
    return span


def entries(auditor, **question):
    """Oldest first, without the auditor's own searches."""
    found = auditor.get("/access-log", **question)["items"]
    return [entry for entry in reversed(found) if entry["actor"] != f"key:{auditor.key_id}"]


def actions(auditor, **question):
    return [entry["action"] for entry in entries(auditor, **question)]


def records_file(server):
    return server.data_dir / "records.sqlite"


def test_a_read_of_content_says_who_read_what(project, auditor):
    span, reader = run_of(project), project.caller("developer", name="Ada's laptop")
    reader.get(span.path)
    project.caller("viewer").get(span.path)
    (entry,) = entries(auditor, type="read")
    assert entry | {"at": None, "sequence": None} == {
        "at": None,
        "sequence": None,
        "actor": f"key:{reader.key_id}",
        "actor_name": f"Ada's laptop (bfk_…{reader.key[-4:]})",
        "role": "developer",
        "address": "127.0.0.1",
        "type": "read",
        "action": "get_span",
        "target": span.trace_id,
        "target_name": None,
        "trace_id": span.trace_id,
        "details": {"trace_id": span.trace_id, "span_id": span.span_id},
        "outcome": "done",
    }


@pytest.mark.embedded
def test_only_the_same_read_by_the_same_caller_shares_an_entry(project, auditor):
    span, first, second = run_of(project), project.caller("developer"), project.caller("developer")
    for reader in (first, first, second):
        reader.get(span.path)
        reader.request("GET", f"/traces/{span.trace_id}/report").raise_for_status()
    for since in ("2020-01-01T10:00:01Z", "2020-01-01T10:00:02Z", "2020-01-02T10:00:01Z"):
        first.get("/runs", since=since)
    assert actions(auditor, type="read") == ["get_span"] * 2 + ["list_runs"] * 2
    assert actions(auditor, type="export") == ["get_report"] * 3


def test_padding_does_not_push_the_question_out_of_its_entry(project, auditor):
    developer, padding = project.caller("developer"), {f"pad{number}": "x" for number in range(300)}
    assert developer.request("GET", "/search", **padding, q="ada").status_code == 400
    assert developer.request("GET", "/search", q=["x"] * 300 + ["ada"]).status_code == 400
    developer.get("/search", q="ada")
    assert actions(auditor, identifier="ada") == ["search"]


def test_a_change_says_what_was_set_and_how_it_ended(project, auditor):
    developer = project.caller("developer")
    developer.put("/prices/acme/house-1", {"input": 1.5, "output": 4})
    assert developer.request("DELETE", "/prices/unknown").status_code == 404
    assert [
        (entry["action"], entry["target"], entry["details"], entry["outcome"])
        for entry in entries(auditor, actor=developer.key_id)
    ] == [
        ("put_price", "acme/house-1", {"model": "acme/house-1", "input": 1.5, "output": 4}, "done"),
        ("delete_price", "unknown", {"model": "unknown"}, "failed"),
    ]


def test_a_keys_story_is_found_by_its_id(project, auditor):
    key = project.caller("developer", name="CI", without=["export"])
    server_admin(project.server).request("DELETE", f"/projects/{project.id}/keys/{key.key_id}")
    made, revoked = entries(auditor, target=key.key_id.upper())
    assert (made["action"], made["actor_name"]) == ("create_key", "The server's admin key")
    assert (made["details"]["role"], made["details"]["without"]) == ("developer", ["export"])
    assert (revoked["action"], revoked["target_name"]) == ("revoke_key", f"CI (bfk_…{key.key[-4:]})")


def test_refusals_of_a_known_key_are_logged(project, auditor):
    server, viewer = project.server, project.caller("viewer")
    viewer.request("GET", "/access-log")
    Caller(server, viewer.key, project="default").request("GET", "/runs")
    for _ in range(2):
        viewer.http.post("/v1/traces", json={})
    server_admin(server).request("DELETE", f"/projects/{project.id}/keys/{viewer.key_id}")
    viewer.request("GET", "/stats")
    found = entries(auditor, type="refusal")
    assert [entry["action"] for entry in found] == ["list_access_log", "list_runs", "send_spans", "get_stats"]
    for entry, cause in zip(found, ("“audit”", "another project", "may not send", "revoked"), strict=True):
        assert cause in entry["details"]["refused"]


def test_entries_are_found_by_actor_action_and_time(project, auditor):
    span, ada, bob = run_of(project), *(project.caller("developer", name=name) for name in ("Ada", "Bob"))
    ada.get(span.path)
    between = datetime.now(UTC).isoformat()
    bob.get(f"/traces/{span.trace_id}/conversation")
    assert actions(auditor, actor="ada") == actions(auditor, type="read", until=between) == ["get_span"]
    assert actions(auditor, actor=bob.key_id) == actions(auditor, since=between) == ["get_conversation"]
    assert actions(auditor, action="Get span") == ["get_span"]
    assert actions(auditor, target=span.trace_id) == ["get_span", "get_conversation"]
    assert actions(auditor, action="%") == actions(auditor, target="%") == actions(auditor, actor="eve") == []
    assert (
        actions(auditor, since="9999-12-31T00:00:00Z") == actions(auditor, until="0001-01-02T00:00:00Z") == []
    )


@pytest.mark.embedded
def test_a_person_is_found_by_an_identifier_that_the_log_does_not_hold(project, auditor):
    name = unique("zoë")
    email, developer = f"{name}@mail.example", project.caller("developer")
    theirs, other = run_of(project, email), run_of(project)
    developer.search(email.upper())
    developer.get("/runs", filter=f'user = "{email}"')
    developer.get(theirs.path)
    developer.get(other.path)
    developer.search("someone")
    developer.request("PATCH", f"/incidents/{email}", {"owner": email})
    project.caller("viewer", name=email, tenant=email).request("GET", "/access-log", actor=email)

    found = actions(auditor, identifier=email)
    assert found == ["search", "list_runs", "get_span", "change_incident", "create_key", "list_access_log"]
    with closing(sqlite3.connect(records_file(project.server))) as records:
        stored = str(records.execute("SELECT * FROM journal WHERE project = ?", [project.id]).fetchall())
    assert theirs.trace_id in stored
    assert name[-8:] not in stored.lower()


def test_the_reads_of_a_pseudonymous_run_are_found_by_the_real_value(project, auditor):
    project.caller("admin").put("/capture/policy", {"personal_data": {"email": "pseudonymise"}})
    span = project.caller("developer").get(run_of(project, "ada@mail.example").path)
    assert "ada@" not in span["attributes"]["user.id"]
    assert actions(auditor, identifier="ada@mail.example") == ["get_span"]


@pytest.mark.embedded
def test_content_is_not_served_while_the_log_cannot_be_written(project, auditor):
    span, developer = run_of(project), project.caller("developer")
    refuse = f"WHEN NEW.project = '{project.id}' BEGIN SELECT RAISE(FAIL, 'disk full'); END"
    with closing(sqlite3.connect(records_file(project.server), timeout=30)) as records:
        records.execute(f"CREATE TRIGGER full_disk BEFORE INSERT ON journal {refuse}")
        try:
            read = developer.request("GET", span.path)
            change = developer.request("PUT", "/prices/house", {"input": 1, "output": 1})
        finally:
            records.execute("DROP TRIGGER full_disk")
    assert (read.status_code, change.status_code, "parcel" in read.text) == (503, 503, False)
    assert developer.get("/prices")["items"] == []
    assert "parcel" in str(developer.get(span.path))
    assert actions(auditor, type="read") == ["get_span"]


def test_the_log_pages_and_its_export_holds_every_entry_as_text(project, auditor):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", '=HYPERLINK("x","a,b")']
    for formula in formulas:
        project.caller("developer", name=formula).put(f"/tools/{formula}", {"effect": "read"})
    first = auditor.get("/access-log", action="put_tool", limit=3)
    second = auditor.get("/access-log", action="put_tool", limit=3, cursor=first["next_cursor"])
    assert [entry["target"] for entry in first["items"] + second["items"]] == formulas[::-1]
    assert auditor.request("GET", "/access-log", cursor="²").status_code == 400

    exported = auditor.request("GET", "/access-log/export", action="put_tool").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(exported)))[::-1]
    assert [row["target"] for row in rows] == [f"'{formula}" for formula in formulas]
    assert all(row["actor_name"].startswith(row["target"]) for row in rows)
    (export,) = auditor.get("/access-log", type="export")["items"]
    assert export["action"] == "export_access_log"


@pytest.mark.embedded
def test_a_key_that_is_refused_over_and_over_cannot_flood_the_log(project, auditor):
    agent_key = project.caller("ingest")
    words = [f"word{number}" for number in range(200)]
    report = {"action_id": "a", "source": "s", "records": [dict.fromkeys(words, "x")] * 100}
    assert agent_key.request("POST", "/observations", report).status_code == 403
    for number in range(2 * MAX_REFUSALS_A_MINUTE + 10):  # the count may start anew once
        assert agent_key.request("GET", "/search", q=f"{number} {' '.join(words[:100])}").status_code == 403
    with closing(sqlite3.connect(records_file(project.server))) as records:
        of_key = "SELECT count(*), max(length(facts)) FROM journal WHERE actor = ?"
        count, largest = records.execute(of_key, [f"key:{agent_key.key_id}"]).fetchone()
    assert MAX_REFUSALS_A_MINUTE < count <= 2 * MAX_REFUSALS_A_MINUTE + 2
    assert largest < 5000
    assert "This stands for the rest" in auditor.request("GET", "/access-log/export").text
