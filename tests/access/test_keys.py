import time
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from support.people import Visitor
from support.projects import Caller, Project, server_admin
from support.spans import TestSpan, trace_request, unique


def in_a_while(**length):
    return (datetime.now(UTC) + timedelta(**length)).isoformat()


def make_key(maker, project, **grant):
    return maker.request("POST", f"/projects/{project.id}/keys", grant)


def export_over_grpc(server, **metadata):
    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        headers = [(name.replace("_", "-"), value) for name, value in metadata.items()]
        try:
            export(b"", metadata=headers, timeout=30)
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def test_a_project_keeps_its_id_when_it_is_renamed(closed_server):
    admin, word = server_admin(closed_server), unique("x")
    made = admin.post("/projects", {"name": f" Café {word} "})
    assert (made["id"], made["name"]) == (f"cafe-{word}", f"Café {word}")
    assert admin.request("POST", "/projects", {"name": f"CAFÉ {word}"}).status_code == 409
    assert admin.post("/projects", {"name": f"cafe/{word}"})["id"] == f"cafe-{word}-2"

    admin.request("PATCH", f"/projects/{made['id']}", {"name": word}).raise_for_status()
    assert {one["id"]: one["name"] for one in admin.get("/projects")["items"]}[made["id"]] == word


def test_a_projects_admin_knows_of_no_other_project(project):
    admin, other = project.caller("admin"), Project(project.server)
    assert [one["id"] for one in admin.get("/projects")["items"]] == [project.id]
    assert admin.request("POST", "/projects", {"name": "another"}).status_code == 403
    replies = [admin.request("GET", f"/projects/{id}/keys") for id in (other.id, "no-such-project")]
    assert [reply.status_code for reply in replies] == [404, 404]


def test_the_admin_key_acts_in_the_project_that_it_names(project):
    server, span = project.server, TestSpan("run")
    server_admin(server, project.id).send(span)
    assert project.caller("viewer").search(span.trace_id) == [span.trace_id]
    assert server_admin(server).search(span.trace_id) == []

    lost = server_admin(server, "no-such-project")
    assert lost.request("GET", "/stats").status_code == 404
    assert lost.http.post("/v1/traces", json=trace_request([span])).status_code == 404


def test_only_a_key_that_may_send_is_heard_over_http_and_grpc(project):
    server, revoked = project.server, project.caller("ingest")
    server_admin(server).request("DELETE", f"/projects/{project.id}/keys/{revoked.key_id}").raise_for_status()
    cases = [
        (project.key("ingest"), project.id, 200, "OK"),
        (project.key("ingest"), "default", 403, "PERMISSION_DENIED"),
        (project.key("developer"), project.id, 403, "PERMISSION_DENIED"),
        (revoked.key, project.id, 401, "UNAUTHENTICATED"),
        ("bfk_made_up", project.id, 401, "UNAUTHENTICATED"),
    ]
    for key, named, status, code in cases:
        assert Caller(server, key, project=named).http.post("/v1/traces", json={}).status_code == status
        assert export_over_grpc(server, authorization=f"Bearer {key}", butfor_project=named) == code


def test_a_key_and_its_sessions_stop_at_its_expiry(project):
    viewer = project.caller("viewer", expires_at=in_a_while(seconds=3))
    expiry = time.monotonic() + 3
    browser = Visitor(project.server)
    browser.request("POST", "/sign-in/key", {"key": viewer.key})
    assert (viewer.request("GET", "/stats").status_code, browser.is_signed_in) == (200, True)
    time.sleep(max(expiry - time.monotonic(), 0))
    assert not browser.is_signed_in
    reply = viewer.request("GET", "/stats")
    assert (reply.status_code, "The key expired on" in reply.json()["detail"]) == (401, True)
    expired = server_admin(project.server).get(f"/projects/{project.id}/keys", state="expired")["items"]
    assert [key["id"] for key in expired] == [viewer.key_id]


def test_a_key_gives_no_right_that_its_maker_lacks(project):
    maker = project.caller("admin", without=["content"])
    refusal = make_key(maker, project, role="developer")
    assert (refusal.status_code, "lack: content" in refusal.json()["detail"]) == (403, True)
    made = make_key(maker, project, role="developer", without=["content"]).json()
    assert made["rights"] == ["configure", "evidence", "export", "judge", "traces"]


def test_a_key_does_not_outlast_the_key_that_made_it(project):
    maker = project.caller("admin", expires_at=in_a_while(days=1))
    assert make_key(maker, project, role="admin", expires_at=in_a_while(days=2)).status_code == 403
    make_key(maker, project, role="admin").raise_for_status()
    newer, older = maker.get(f"/projects/{project.id}/keys")["items"]
    assert newer["expires_at"] == older["expires_at"]
    assert newer["created_by"] == f"key:{maker.key_id}"


def test_a_tenants_admin_makes_no_key_and_reads_no_log(project):
    confined = project.caller("admin", tenant="acme")
    replies = [
        make_key(confined, project, role="viewer"),
        make_key(confined, project, role="viewer", tenant="acme"),
        confined.request("GET", "/access-log"),
        confined.request("PUT", "/tools/send_mail", {"effect": "read"}),
    ]
    assert [reply.status_code for reply in replies] == [403] * 4


@pytest.mark.parametrize(
    ("grant", "cause"),
    [
        ({"role": "root"}, "role"),
        ({"role": "viewer", "tenant": " "}, "tenant"),
        ({"role": "viewer", "tennant": "acme"}, "tennant"),
        ({"role": "viewer", "name": "two\nlines"}, "line break"),
        ({"role": "viewer", "without": ["contents"]}, "without"),
        ({"role": "ingest", "without": ["ingest", "prompts"]}, "every right"),
        ({"role": "viewer", "expires_at": "2001-01-01T00:00:00Z"}, "between now"),
        ({"role": "viewer", "expires_at": "9999-12-31T23:59:59-12:00"}, "between now"),
    ],
)
def test_a_mistaken_grant_makes_no_key(project, grant, cause):
    admin = server_admin(project.server)
    reply = make_key(admin, project, **grant)
    assert (reply.status_code, cause in reply.json()["detail"]) == (400, True), reply.text
    assert admin.get(f"/projects/{project.id}/keys")["items"] == []


def test_keys_are_listed_in_pages_without_their_secrets(project):
    made = [project.caller("viewer") for _ in range(3)]
    admin, path = server_admin(project.server), f"/projects/{project.id}/keys"
    first = admin.get(path, limit=2)
    second = admin.get(path, limit=2, cursor=first["next_cursor"])
    listed = first["items"] + second["items"]
    assert [key["id"] for key in listed] == [caller.key_id for caller in reversed(made)]
    assert [key["hint"] for key in listed] == [f"bfk_…{caller.key[-4:]}" for caller in reversed(made)]
    assert second["next_cursor"] is None
    assert not any(caller.key in str(listed) for caller in made)


def test_an_open_server_says_why_it_makes_no_key(server):
    for path, body in (("/projects", {"name": "second"}), ("/projects/default/keys", {"role": "viewer"})):
        reply = server.http.post(f"/api/v1{path}", json=body)
        assert (reply.status_code, "BUTFOR_ADMIN_KEY" in reply.json()["detail"]) == (409, True)
