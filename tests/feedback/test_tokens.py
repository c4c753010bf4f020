import base64
import hashlib
import hmac
import json
import time

from feedback.store import Store, run

PATH = "/api/v1/feedback/browser"
SITE = {"Origin": "https://shop.example", "Sec-Fetch-Site": "cross-site"}


def encoded(data):
    return base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).rstrip(
        b"="
    )


def token(key, span, alg="HS256", **claims):
    """As docs/feedback.md tells other languages to."""
    secret = hmac.digest(
        hashlib.sha256(key.encode()).hexdigest().encode(), b"butfor feedback token", "sha256"
    )
    header = {"alg": alg, "typ": "butfor-feedback+jwt", "kid": hashlib.sha256(secret).hexdigest()[:32]}
    signed = encoded(header) + b"." + encoded({"trace_id": span.trace_id, "exp": time.time() + 60, **claims})
    return (signed + b"." + encoded(hmac.digest(secret, signed, "sha256"))).decode()


def post(server, token, headers=SITE, **said):
    return server.http.post(PATH, content=json.dumps({"token": token, **said}), headers=headers)


def test_a_token_gives_feedback_on_its_trace_and_does_nothing_else(store):
    mine, other = store.runs(2)
    good, server = token(store.app.key, mine, sub="ann", content=True), store.server
    reply = post(server, good, rating="good", comment="Thanks \ud83d")
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (204, "*")
    assert post(server, good, rating="bad").status_code == 204
    for beyond in {"trace_id": other.trace_id}, {"session_id": "chat"}, {"user_id": "bob"}:
        assert post(server, good, rating="bad", **beyond).status_code == 400
    assert store.said() == [("comment", "Thanks \ufffd"), ("rating", 0.0)]
    assert {(one["trace_id"], one["user_id"], one["source"]) for one in store.items()} == {
        (mine.trace_id, "ann", "browser")
    }
    as_key = {"Authorization": f"Bearer {good}"}
    assert server.http.get(f"/api/v1/traces/{mine.trace_id}", headers=as_key).status_code == 401
    assert server.http.get(PATH, headers=as_key).status_code == 405


def test_text_is_left_out_unless_the_application_records_content(store):
    [span] = store.runs(1)
    assert post(store.server, token(store.app.key, span), rating=1, comment="Private").status_code == 204
    assert store.said() == [("comment", None), ("rating", 1.0)]


def test_a_token_that_is_altered_expired_or_of_an_ended_key_is_refused(store):
    mine, other = store.runs(2)
    key, ended = store.app.key, store.project.caller("ingest")
    header, _, signature = token(key, mine).split(".")
    store.admin.request("DELETE", f"/projects/{store.project.id}/keys/{ended.key_id}").raise_for_status()
    refused = {
        ".".join((header, token(key, other).split(".")[1], signature)): "not valid",
        token(key, mine, alg="none").rpartition(".")[0] + ".": "not valid",
        token("", mine): "not valid",
        token(key, mine, exp="soon"): "not valid",
        key: "not valid",
        "W10.W10.é": "not valid",
        token(key, mine, exp=time.time() - 1): "has expired",
        token(key, mine, exp=time.time() + 31 * 86_400): "at most 30 days",
        token(ended.key, mine): "has ended",
        token(store.project.key("developer"), mine): "lacks the right",
    }
    for bad, cause in refused.items():
        reply = post(store.server, bad, SITE | store.admin.headers, rating="bad")
        assert (reply.status_code, cause in reply.text) == (401, True), reply.text
    assert store.items() == []


def test_a_token_of_another_tenant_or_project_leaves_the_trace_alone(store):
    [span] = store.runs(1, tenant="acme")
    post(store.server, token(store.project.key("ingest", tenant="acme"), span), rating="good")
    for key in store.project.key("ingest", tenant="globex"), Store(store.server).app.key:
        for rating in "bad", "none":
            assert post(store.server, token(key, span), rating=rating).status_code == 204
            assert store.said() == [("rating", 1.0)]


def test_size_number_and_rate_are_limited(store):
    [span] = store.runs(1)
    good = token(store.app.key, span, content=True)
    assert post(store.server, good, comment="x" * 2**17).status_code == 413
    replies = [post(store.server, good, comment=f"Number {number}") for number in range(61)]
    assert [reply.status_code for reply in replies] == [204] * 50 + [403] * 10 + [429]
    assert (replies[-1].headers["Retry-After"], len(store.items(limit=100))) == ("60", 50)


def test_other_sites_may_call_this_route_alone(store):
    asking = SITE | {"Access-Control-Request-Method": "POST"}
    allowed = store.server.http.options(PATH, headers=asking)
    assert (allowed.status_code, allowed.headers["Access-Control-Allow-Methods"]) == (204, "POST")
    assert "Access-Control-Allow-Credentials" not in allowed.headers
    for path in "/api/v1/feedback", "/api/v1/feedback/ingest", f"{PATH}/":
        reply = store.admin.http.post(path, json=[], headers=SITE)
        assert (reply.status_code, "Access-Control-Allow-Origin" in reply.headers) == (403, False)


def test_an_open_server_takes_feedback_only_from_this_machines_pages(server):
    server.send(span := run())
    assert post(server, token("", span), rating="bad").status_code == 403
    assert (
        post(server, token("", span), {"Origin": "http://localhost:3000"}, rating="good").status_code == 204
    )
    assert [one["rating"] for one in server.get("/feedback", trace_id=span.trace_id)["items"]] == [1]
