"""Walks the OpenAPI document, so that a new route is tried with no change here.

A route that the made-up request does not suit fails. `examples` on the field in question mend that.
"""

import re
import sqlite3
from contextlib import closing

import pytest
from fastapi.routing import iter_route_contexts
from support.people import hashing_quickly
from support.projects import ADMIN_KEY, Caller, Project
from support.server import RunningServer

from access.furnished import CHANGES, READS, TENANT, Furnished, Run, new_mark, reader_of, text_of, until
from access.openapi_routes import API, APPLICATION, ROUTES
from butfor.server.api.logged import WITHOUT_CONTENT
from butfor.server.api.otlp_http import SIGNALS_BY_PATH
from butfor.server.api.reading import READING_BY_POST
from butfor.server.api.routers import ROUTERS
from butfor.server.model.scope import RIGHTS_OF

BEFORE_SIGN_IN = ("/sign-in",)
ABOUT_THE_CALLER = ("/me",)
# The ledger seals what these bring, so the access log does not repeat it.
ADDING_EVIDENCE = {"post_observation", "report_lookups", "ingest_feedback"}
WITH_A_TOKEN = ("/feedback/browser",)  # tests/feedback tries what that token reaches
ONLY_READING = {endpoint.__name__ for endpoint in READING_BY_POST}
GIVING_FIGURES = ONLY_READING & WITHOUT_CONTENT

GUARDED = [route for route in ROUTES if route.rights is not None]
DELETIONS = [route for route in CHANGES if route.method == "DELETE"]
MAKERS = [route for route in CHANGES if route.method != "DELETE"]


def each(routes):
    return pytest.mark.parametrize("route", routes, ids=lambda route: route.name)


def lies_under(route, prefixes):
    return any(f"{route.path}/".startswith(f"{prefix}/") for prefix in prefixes)


def erasures_ended(caller):
    until(lambda: all(one["status"] == "complete" for one in caller.get("/erasures")["items"]), "erasures")


@pytest.fixture(scope="module")
def closed_server(tmp_path_factory, judge):
    folder = tmp_path_factory.mktemp("routes")
    running = RunningServer(folder, admin_key=ADMIN_KEY, settle_seconds=0, **judge.settings)
    with hashing_quickly(running):
        yield running


@pytest.fixture(scope="module")
def ours(closed_server):
    furnished = Furnished(closed_server)
    furnished.exercise(MAKERS)
    erasures_ended(furnished.admin)
    furnished.exercise(READS.values())
    return furnished


@pytest.fixture(scope="module")
def theirs(closed_server):
    project = Project(closed_server)
    Run(project)
    return project


@pytest.fixture(scope="module")
def outsider(theirs):
    return theirs.caller("admin")


@pytest.fixture(scope="module")
def tenants(ours):
    return {tenant: ours.project.caller("admin", tenant=tenant) for tenant in (TENANT, "globex")}


@pytest.fixture(scope="module")
def without_content(ours):
    return ours.project.caller("admin", without=["content"])


@pytest.fixture(scope="module")
def roles(theirs):
    """With each role's rights, and with an admin's less each one."""
    whole = {rights: theirs.caller(role) for role, rights in RIGHTS_OF.items()}
    every = RIGHTS_OF["admin"]
    return whole | {every - {right}: theirs.caller("admin", without=[right]) for right in every}


def blindly(caller, route):
    return caller.request(route.method, re.sub(r"\{\w+\}", "0" * 32, route.path))


def learnt(reply, call, secrets):
    """Those that the reply holds, beyond what it repeats of the request."""
    text = text_of(reply)
    for sent in sorted(re.findall(r"[\w@.-]{8,}", str(call)), key=len, reverse=True):
        text = text.replace(sent, "")
    return [secret for secret in secrets if secret in text]


def without_times(value):
    if isinstance(value, dict):
        lasting = (name for name in value if not name.endswith(("_at", "_seconds")))
        return {name: without_times(value[name]) for name in lasting}
    return [without_times(item) for item in value] if isinstance(value, list) else value


def state_around(ours, route, readers):
    if "audit" in route.rights:
        return None  # an auditor changes nothing, and the ledger grows by itself
    if route.name in GIVING_FIGURES or (route.name in ONLY_READING and not lies_under(route, READS)):
        return readers[-1].get("/stats")
    reading = reader_of(route)
    replies = (ours.call(reading).by(reader, reading) for reader in readers)
    return without_times(next(reply for reply in replies if reply.is_success).json())


def attempts(ours, route, stranger, *readers):
    """Asks for changes that suit our project, with other values than ours, and sees that none is made."""
    before = state_around(ours, route, readers)
    for choice in (0, -1):
        call = ours.call(route, mark=new_mark(), choice=choice, number=500)
        reply = call.by(stranger, route)
        assert reply.status_code < 500, reply.text
        assert state_around(ours, route, readers) == before
        yield call, reply


def test_the_document_leaves_out_only_otlp_and_health():
    outside = {route.path for route in iter_route_contexts(APPLICATION.routes)}
    assert outside == {*SIGNALS_BY_PATH, "/healthz", "/metrics", f"{API}/openapi.json", API}
    assert all(route.include_in_schema for router in ROUTERS for route in router.routes)


@each(ROUTES)
def test_a_route_names_the_rights_that_it_takes(route):
    if route.rights is None:
        assert lies_under(route, BEFORE_SIGN_IN + WITH_A_TOKEN)
    else:
        assert route.rights <= RIGHTS_OF["admin"]
        assert route.rights or lies_under(route, ABOUT_THE_CALLER + BEFORE_SIGN_IN)


@each(GUARDED)
def test_a_route_refuses_whoever_lacks_a_key_or_a_right(route, closed_server, roles):
    broken = {"content": "{", "headers": {"Content-Type": "application/json"}}
    assert closed_server.http.request(route.method, API + route.path, **broken).status_code == 401
    assert blindly(Caller(closed_server, "bfk_made_up"), route).status_code == 401
    lacking = {rights: caller for rights, caller in roles.items() if not route.rights <= rights}
    assert [sorted(held) for held, one in lacking.items() if blindly(one, route).status_code != 403] == []


@each([*MAKERS, *READS.values()])
def test_a_route_serves_its_own_project(route, ours):
    assert route in ours.done, ours.failures[route]


@each(READS.values())
def test_a_read_tells_another_project_nothing(route, ours, outsider):
    call = ours.call(route)
    reply = call.by(outsider, route)
    assert reply.status_code in ((403, 404) if route.placeholders else (200, 403, 404)), reply.text
    # An outsider's own log names the ids that they asked for.
    secrets = {ours.admin.key_id, ours.run.mark} if lies_under(route, ["/access-log"]) else ours.secrets
    assert learnt(reply, call, secrets) == []


@each(READS.values())
def test_a_read_tells_another_tenant_nothing(route, ours, tenants):
    call = ours.call(route)
    reply = call.by(tenants["globex"], route)
    assert reply.status_code in ((403,) if route.rights & {"audit", "govern"} else (200, 403, 404)), (
        reply.text
    )
    assert learnt(reply, call, [ours.run.mark, ours.run.words, ours.run.values["trace_id"]]) == []


@each(READS.values())
def test_a_read_gives_no_content_without_that_right(route, ours, without_content):
    reply = ours.call(route).by(without_content, route)
    assert reply.status_code in (200, 403), reply.text
    assert ours.run.words not in text_of(reply)


@each([route for route in GUARDED if route.rights])
def test_a_key_cannot_name_another_project(route, ours, outsider):
    naming_ours = Caller(outsider.server, outsider.key, project=ours.project.id)
    assert ours.call(route).by(naming_ours, route).status_code == 403


@each([*DELETIONS, *MAKERS])
def test_a_change_by_another_project_leaves_ours_alone(route, ours, outsider):
    for call, reply in attempts(ours, route, outsider, ours.admin, ours.manager):
        assert learnt(reply, call, ours.secrets) == []


@each(CHANGES)
def test_a_tenant_changes_nothing_of_the_project_or_of_another_tenant(route, ours, tenants):
    for _, reply in attempts(ours, route, tenants["globex"], tenants[TENANT], ours.manager):
        assert reply.status_code == 403 or not route.rights & {"audit", "configure", "govern"}


def test_the_run_is_whole_after_all_that_strangers_asked_for(ours, outsider):
    erasures_ended(outsider)
    for route in READS.values():
        if "trace_id" in route.placeholders:
            was, now = text_of(ours.done[route].reply), text_of(ours.call(route).by(ours.admin, route))
            assert [mark in now for mark in (ours.run.mark, ours.run.words)] == [
                mark in was for mark in (ours.run.mark, ours.run.words)
            ], route.name


@each(DELETIONS)
def test_what_strangers_could_not_delete_is_there_for_its_owner_to_delete(route, ours):
    ours.exercise([route])
    assert route in ours.done, ours.failures[route]


@pytest.mark.embedded
def test_every_change_export_and_read_of_content_is_logged_without_identifiers(ours):
    expected = {
        route.name
        for route, (_, reply) in ours.done.items()
        if (route.method != "GET" and route.name not in GIVING_FIGURES)
        or "export" in route.rights
        or ours.run.words in text_of(reply)
    }
    assert {"get_span", "get_report", "put_price"} <= expected
    with closing(sqlite3.connect(ours.project.server.data_dir / "records.sqlite")) as records:
        of_log = "SELECT action, target, facts FROM journal WHERE project = ? AND kind = 'access'"
        entries = records.execute(of_log, [ours.project.id]).fetchall()
    logged = {action for action, _, facts in entries if '"refusal"' not in facts}
    assert expected - logged == ADDING_EVIDENCE
    marks = (ours.run.mark, ours.run.words, ours.spare.mark)
    assert [entry for entry in entries if any(mark in str(entry) for mark in marks)] == []
