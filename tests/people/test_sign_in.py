import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pytest
from support.people import PASSWORD, Member, Visitor, invite, new_email, token_of
from support.projects import ADMIN_KEY, Caller, Project, server_admin
from support.server import RunningServer

OTHER_PASSWORD = "walnut ferry copper thistle"


def with_key(server, key):
    visitor = Visitor(server)
    visitor.request("POST", "/sign-in/key", {"key": key}).raise_for_status()
    return visitor


def at(server, address):
    return Visitor(server, **{"X-Forwarded-For": address})


def refusal(reply):
    return reply.status_code, reply.json()["detail"]


def test_a_password_signs_in_however_the_address_is_typed(server, project):
    ada, browser = Member(project, "developer"), Visitor(server)
    assert browser.sign_in(f" {ada.email.upper()} ").status_code == 204
    me = browser.get("/me")
    assert (me["person"]["name"], me["role"], me["project"]["id"]) == (
        "Ada Lovelace",
        "developer",
        project.id,
    )
    assert browser.get("/stats") == {"spans": 0, "traces": 0}
    assert browser.request("GET", "/members").status_code == 403


def test_a_wrong_password_and_an_unknown_address_get_the_same_answer(server, project):
    ada, browser = Member(project, "viewer"), Visitor(server)
    answers = {refusal(browser.sign_in(email, OTHER_PASSWORD)) for email in (ada.email, new_email())}
    assert answers == {(401, "The email address or the password is wrong.")}
    assert not browser.is_signed_in


def test_an_accent_may_be_composed_either_way(server, project):
    invitation = invite(project, "viewer")
    Visitor(server).follow(invitation, "caf\u00e9 au lait 密码 1815").raise_for_status()
    assert Visitor(server).sign_in(invitation["email"], "cafe\u0301 au lait 密码 1815").status_code == 204


@pytest.mark.parametrize(
    "text", ["", "\ud800", "\x00", "é" * 5000], ids=["empty", "surrogate", "null", "long"]
)
def test_odd_text_is_refused_and_not_repeated(server, text):
    bodies = {
        "password": {"email": new_email(), "password": text},
        "key": {"key": text},
        "link": {"token": text, "password": text},
    }
    for way, body in bodies.items():
        headers = {"Content-Type": "application/json", "X-Forwarded-For": "192.0.2.1"}
        reply = server.http.post(f"/api/v1/sign-in/{way}", content=json.dumps(body), headers=headers)
        assert reply.status_code in (400, 401, 404)
        assert len(reply.text) < 300


def test_the_cookie_is_hidden_from_scripts_and_over_https_bound_to_the_host(server, project):
    email = Member(project, "viewer").email
    plain = Visitor(server).sign_in(email).headers["set-cookie"]
    assert re.fullmatch(r"butfor_session_\w+=[\w-]{43}; HttpOnly; Max-Age=86400; Path=/; SameSite=lax", plain)
    secure = Visitor(server, **{"X-Forwarded-Proto": "https"}).sign_in(email).headers["set-cookie"]
    assert re.fullmatch(r"__Host-butfor_session_.*; HttpOnly; .*Path=/; SameSite=lax; Secure", secure)
    reply = server.http.get("/api/v1/me", headers={"Cookie": secure.partition(";")[0]})
    assert (reply.json()["person"]["email"], reply.headers["cache-control"]) == (email, "no-store")


def test_signing_out_or_in_again_ends_the_session_on_the_server(server, project):
    ada = Member(project, "viewer")
    for end in (lambda: ada.sign_in(ada.email), lambda: ada.request("DELETE", "/sign-in")):
        copy = Visitor(server)
        copy.http.cookies = dict(ada.http.cookies)
        assert copy.is_signed_in
        assert end().status_code == 204
        assert not copy.is_signed_in
    assert not ada.http.cookies


def test_another_site_can_neither_write_nor_sign_anyone_in(server, project):
    ada = Member(project, "admin")
    origins = [{"Origin": origin} for origin in ("https://elsewhere.example", "http://127.0.0.1:1", "null")]
    for header in (*origins, {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}):
        assert ada.http.patch("/api/v1/me", json={"name": "Eve"}, headers=header).status_code == 403
        assert ada.http.post("/v1/traces", json={}, headers=header).status_code == 403
        assert Visitor(server, **header).sign_in(ada.email).status_code == 403
    assert ada.get("/me")["person"]["name"] == "Ada Lovelace"


def test_only_the_sign_in_page_needs_no_key(server):
    page = server.http.get("/sign-in", headers={"Sec-Fetch-Site": "cross-site"}).raise_for_status()
    files = re.findall(r'(?:src|href)="(/[^"]+)"', page.text)
    assert {server.http.get(file).status_code for file in [*files, "/api/v1/sign-in"]} == {200}
    for path in ("/me", "/openapi.json"):
        assert Visitor(server).request("GET", path).status_code == 401
        assert server_admin(server).request("GET", path).status_code == 200


def test_a_key_signs_in_with_its_own_rights_until_it_is_revoked(server, project):
    key = project.caller("viewer", tenant="acme", name="support desk")
    browser = with_key(server, f" {key.key}\n")
    me = browser.get("/me")
    assert (me["key_name"], me["role"], me["tenant"], me["person"]) == (
        "support desk",
        "viewer",
        "acme",
        None,
    )
    assert browser.request("GET", "/me/sign-ins").status_code == 409
    server_admin(server).request("DELETE", f"/projects/{project.id}/keys/{key.key_id}").raise_for_status()
    assert not browser.is_signed_in


def test_an_agents_key_and_an_ended_one_open_no_page_and_their_project_is_told(server, project):
    agent, revoked, admin = project.caller("ingest"), project.caller("viewer"), project.caller("admin")
    admin.request("DELETE", f"/projects/{project.id}/keys/{revoked.key_id}").raise_for_status()
    replies = [Visitor(server).request("POST", "/sign-in/key", {"key": one.key}) for one in (agent, revoked)]
    assert refusal(replies[0]) == (403, "A key with the role ingest is for a program, and opens no page.")
    assert replies[1].status_code == 401
    logged = [entry["actor"] for entry in admin.get("/access-log", type="refusal", action="sign_in")["items"]]
    assert logged == [f"key:{revoked.key_id}", f"key:{agent.key_id}"]


@pytest.mark.embedded
def test_a_session_counts_as_a_use_of_its_key(server, project):
    browser = with_key(server, project.key("admin"))
    uses = [browser.get(f"/projects/{project.id}/keys")["items"][0]["last_used_at"] for _ in range(2)]
    assert datetime.fromisoformat(uses[0]) < datetime.fromisoformat(uses[1])


def test_a_header_picks_the_project_and_a_stale_cookie_is_ignored(server, project):
    other, foreign = Project(server), Project(server)
    ada = Member(project, "admin")
    server_admin(server, other.id).put(f"/members/{ada.id}", {"role": "viewer"})

    def place(caller, header=None, cookie=None):
        caller.http.cookies.set("butfor_project", cookie or "")
        reply = caller.http.get("/api/v1/me", headers={"Butfor-Project": header} if header else {})
        return (
            (reply.json()["project"]["id"], reply.json()["role"]) if reply.is_success else reply.status_code
        )

    assert [one["id"] for one in ada.get("/me")["projects"]] == [project.id, other.id]
    assert place(ada) == place(ada, cookie=foreign.id) == (project.id, "admin")
    assert place(ada, other.id) == place(ada, cookie=other.id) == (other.id, "viewer")
    assert place(ada, project.id, cookie=other.id) == (project.id, "admin")
    assert place(ada, foreign.id) == place(ada, "none-such") == 404
    admin = with_key(server, ADMIN_KEY)
    assert place(admin, other.id) == place(admin, cookie=other.id) == (other.id, "admin")
    assert (
        place(admin, cookie="none-such")
        == place(server_admin(server), cookie=other.id)
        == ("default", "admin")
    )
    assert place(server_admin(server), "none-such") == 404
    key = project.key("viewer")
    assert place(with_key(server, key), other.id) == 403
    status, why = refusal(Caller(server, key, project=other.id).request("GET", "/stats"))
    assert (status, f"The key belongs to the project {project.id}" in why) == (403, True)


def test_changing_a_password_takes_the_old_one_and_signs_other_browsers_out(server, project):
    ada, laptop = Member(project, "viewer"), Visitor(server)
    laptop.sign_in(ada.email)

    def change(old, new):
        return ada.request("PUT", "/me/password", {"old_password": old, "new_password": new}).status_code

    assert (change("a wrong guess", OTHER_PASSWORD), change(PASSWORD, "short")) == (403, 400)
    assert laptop.is_signed_in
    assert change(PASSWORD, OTHER_PASSWORD) == 204
    assert (ada.is_signed_in, laptop.is_signed_in) == (True, False)
    assert [laptop.sign_in(ada.email, one).status_code for one in (PASSWORD, OTHER_PASSWORD)] == [401, 204]


def test_a_person_sees_and_ends_only_their_own_sign_ins(server, project):
    ada, grace, laptop = Member(project, "viewer"), Member(project, "admin"), at(server, "192.0.2.7")
    laptop.sign_in(ada.email)
    listed = ada.get("/me/sign-ins")["items"]
    assert [(one["address"], one["current"]) for one in listed] == [("192.0.2.7", False), ("127.0.0.1", True)]
    assert grace.request("DELETE", f"/me/sign-ins/{listed[0]['id']}").status_code == 404
    assert ada.request("DELETE", f"/me/sign-ins/{listed[0]['id']}").status_code == 204
    assert (ada.is_signed_in, laptop.is_signed_in) == (True, False)


def test_guessing_stops_after_ten_even_side_by_side_and_locks_nobody_else_out(server, project):
    email = Member(project, "viewer").email
    with ThreadPoolExecutor(14) as pool:
        replies = pool.map(lambda n: at(server, f"2001:db8::{n + 1}").sign_in(email, f"guess {n}"), range(14))
    assert sorted(reply.status_code for reply in replies) == [401] * 10 + [429] * 4
    right = at(server, "2001:db8::ffff").sign_in(email)
    assert (right.status_code, 200 < int(right.headers["retry-after"]) <= 300) == (429, True)
    assert at(server, "192.0.2.8").sign_in(email).status_code == 204


def test_one_address_gets_fifty_failures_of_any_kind(server):
    guesser = at(server, "192.0.2.9")
    keys = [guesser.request("POST", "/sign-in/key", {"key": f"guess {n}"}).status_code for n in range(5)]
    links = [guesser.request("POST", "/sign-in/link/offer", {"token": str(n)}).status_code for n in range(46)]
    assert keys + links == [401] * 5 + [404] * 45 + [429]
    assert guesser.request("POST", "/sign-in/key", {"key": ADMIN_KEY}).status_code == 429


def test_the_access_log_tells_of_sign_ins_and_holds_no_secret(server, project):
    ada = Member(project, "developer")
    at(server, "192.0.2.10").sign_in(ada.email, OTHER_PASSWORD)
    ada.put("/me/password", {"old_password": PASSWORD, "new_password": OTHER_PASSWORD})
    ada.request("DELETE", "/sign-in")
    entries = project.caller("auditor").get("/access-log", actor=ada.email)["items"][::-1]
    assert [(entry["action"], entry["outcome"], entry["address"]) for entry in entries] == [
        ("accept_invitation", "done", "127.0.0.1"),
        ("sign_in", "done", "127.0.0.1"),
        ("sign_in", "refused", "192.0.2.10"),
        ("change_password", "done", "127.0.0.1"),
        ("sign_out", "done", "127.0.0.1"),
    ]
    assert not re.search("lantern|walnut", json.dumps(entries))
    stranger = new_email()
    at(server, "192.0.2.11").sign_in(stranger)
    [entry] = server_admin(server).get("/access-log", action="sign_in", limit=1)["items"]
    assert (entry["outcome"], entry["address"], entry["role"]) == ("refused", "192.0.2.11", None)
    assert stranger not in json.dumps(entry)


@pytest.mark.embedded
def test_what_outlasts_a_restart_and_what_the_files_hold(tmp_path):
    with RunningServer(tmp_path, admin_key=ADMIN_KEY) as server:
        project = Project(server)
        ada, admin = (
            Member(project, "developer", tenant="acme", without=["export"]),
            with_key(server, ADMIN_KEY),
        )
        grace = Member(project, "viewer")
        lapsed, waiting = invite(project, "viewer"), invite(project, "viewer")
        reset = server_admin(server).post(f"/people/{grace.id}/password-reset")
        kept = project.caller("developer", without=["export"], tenant="acme")
        revoked = project.caller("viewer")
        admin.request("DELETE", f"/projects/{project.id}/keys/{revoked.key_id}").raise_for_status()
        before = ada.get("/me"), kept.get("/me")
        server.kill()

        records = server.data_dir / "records.sqlite"
        stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
        hidden = [PASSWORD, token_of(waiting), token_of(reset), *ada.http.cookies.values()]
        hidden += [ADMIN_KEY, kept.key, revoked.key]
        assert [secret for secret in hidden if secret.encode() in stored] == []
        assert b"$argon2id$v=19$m=65536,t=3," in stored and kept.key_id.encode() in stored
        with closing(sqlite3.connect(records)) as database, database:
            database.execute(
                "UPDATE invitations SET expires_ns = ? WHERE id = ?", (time.time_ns(), lapsed["id"])
            )
            database.execute("UPDATE people SET reset_expires_ns = ?", (time.time_ns(),))

        server.settings |= {
            "BUTFOR_ADMIN_KEY": ADMIN_KEY[::-1],
            "BUTFOR_ENCRYPTION_KEY": ADMIN_KEY,
            "BUTFOR_SESSION_HOURS": str(0.5 / 3600),
        }
        server.start()
        assert (ada.get("/me"), kept.get("/me")) == before
        assert "The key was revoked on" in revoked.request("GET", "/me").json()["detail"]
        assert not admin.is_signed_in
        assert not any(
            b"$argon2id$" in file.read_bytes() for file in server.data_dir.glob(f"{records.name}*")
        )
        assert [Visitor(server).follow(link).status_code for link in (lapsed, reset)] == [404, 404]
        cookie = Visitor(server).follow(waiting).raise_for_status().headers["set-cookie"].partition(";")[0]
        time.sleep(0.5)
        assert server.http.get("/api/v1/me", headers={"Cookie": cookie}).status_code == 401
