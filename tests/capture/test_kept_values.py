"""Reconcilers look up real values, though the record holds none."""

import json
import time

import pytest
from reconciliation.world import Action, Shop, eventually, just_now, observed, reconciler
from support.server import RunningServer
from support.spans import TestSpan, tool, unique
from support.workshop import Workshop, opened_stores

from butfor.reconcilers.work import Declaration
from butfor.server.capture.policy import Policy
from butfor.server.model.time import SECOND
from capture.policies import MASKS, PSEUDONYMS, content

FILE = """
[sources.shop]
kind = "sql"
url = "sqlite:///shop.db"

[actions.grant]
source = "shop"
query = "SELECT login, role FROM grants WHERE login = :login"

[actions.grant_to_user]
source = "shop"
query = "SELECT role FROM grants WHERE login = :user"
parameters = { user = "{user_id}" }

[tools.give_role]
source = "shop"
query = "SELECT role FROM grants WHERE login = :login"
expected = { role = "{arguments.role}" }
deadline = 0
"""
POLICIES = {
    "pseudonyms": PSEUDONYMS,
    "masks": MASKS,
    "no content": MASKS | content(default="drop"),
    "no arguments": PSEUDONYMS | content(action_arguments="digest", tool_arguments="digest"),
    "no records": PSEUDONYMS | content(records="digest"),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop") / "shop.db")


@pytest.fixture(scope="module")
def server(shop):
    (file := shop.path.with_name("reconcilers.toml")).write_text(FILE)
    with RunningServer(shop.path.parent, reconcilers=file) as running:
        eventually(lambda: reconciler(running, "give_role"))
        yield running


@pytest.mark.parametrize("policy", POLICIES)
def test_the_final_state_is_that_of_the_real_values(server, shop, policy):
    server.put("/capture/policy", POLICIES[policy])
    runs = []
    for held, state in (("editor", "confirmed"), ("owner", "mismatch"), (None, "absent")):
        wanted = {"login": f"{unique('ann')}@example.com", "role": "editor"}
        if held:
            shop.run("INSERT INTO grants VALUES (?, ?)", wanted["login"], held)
        staged = Action("grant", wanted, expected=wanted)
        by_user = Action("grant_to_user", {}, expected={"role": "editor"})
        by_user.root.attributes = {"user.id": wanted["login"]}
        call = TestSpan("give_role", tool("give_role", wanted), **just_now())
        server.send(*staged.spans(), *by_user.spans(), call)
        runs += ((run, state) for run in (staged, by_user, call))
    actions = [observed(server, run) for run, _ in runs]
    assert [action["final_state"] for action in actions] == [state for _, state in runs]
    hidden = ["example.com", *{"no content": ["editor", "owner"], "no records": ["owner"]}.get(policy, [])]
    assert [word for word in hidden if word in json.dumps(actions)] == []
    eventually(lambda: server.get("/capture/policy")["kept_actions"] == 0)


@pytest.mark.embedded
def test_a_value_is_encrypted_while_it_waits_and_goes_with_its_person(server):
    server.put("/capture/policy", PSEUDONYMS)
    run = Action("grant", {"login": "zq7kept@example.com"}, deadline=600, context={"user.id": "u-zq7"})
    server.send(*run.spans())
    assert observed(server, run)["final_state"] == "pending"
    assert server.get("/capture/policy")["kept_actions"] == 1
    assert not any(
        b"zq7kept" in path.read_bytes() for path in server.data_dir.rglob("records*") if path.is_file()
    )
    erasure = server.http.post("/api/v1/erasures", json={"user_id": "u-zq7"}).raise_for_status().json()
    eventually(lambda: server.get(f"/erasures/{erasure['id']}")["step"] in ("purging", "done"))
    assert server.get("/capture/policy")["kept_actions"] == 0


def test_a_reconciler_that_comes_later_is_not_sent_after_a_pseudonym(server):
    server.put("/capture/policy", PSEUDONYMS)
    run = Action("invite", {"login": "ann@example.com"})
    server.send(*run.spans())
    claim = {"reconcilers": [declared("invite", "arguments.login").model_dump()]}
    assert server.http.post("/api/v1/reconcilers/claims", json=claim).json()["assignments"] == []
    action = observed(server, run)
    assert (action["final_state"], "which the capture policy took" in action["reason"]) == (
        "unverified",
        True,
    )


def declared(name, *needs):
    return Declaration(target="action", name=name, kind="sql", source="shop", timeout=5, needs=list(needs))


def test_only_what_is_needed_is_kept_and_only_until_the_deadline(tmp_path):
    with opened_stores(tmp_path) as stores:
        workshop = Workshop(stores)
        capture, scope = workshop.preparer.capture, workshop.scope
        capture.versions.save(scope, Policy.model_validate(PSEUDONYMS), None)
        declaration = declared("mail", "arguments.to[*].address").model_dump_json()
        stores.reconcilers.declare(scope, {"action:mail": declaration}, "outside", time.time_ns())
        arguments = {"to": [{"address": "a@example.com", "name": "Ann"}], "cc": "b@example.com"}
        sent, waiting, forgotten = (Action("mail", arguments, deadline=3600) for _ in range(3))
        workshop.send(*sent.spans(), waiting.stage("normalize", waiting.described))

        def kept_after(seconds):
            capture.kept.expire(scope, time.time_ns() + seconds * SECOND)
            runs = (sent, waiting, forgotten)
            return [[*filter(None, capture.kept_of(scope, [run.trace_id]).facts.values())] for run in runs]

        needed = [{"arguments": {"to": [{"address": "a@example.com"}]}}]
        assert kept_after(3600) == [needed, needed, []]
        assert kept_after(3600 + 601) == [[], needed, []]
        assert kept_after(7 * 86_400 + 1) == [[], [], []]
        workshop.send(*forgotten.spans())
        capture.forget_values(scope, capture.stored_spellings(scope, "A@example.com")[1:])
        assert kept_after(0) == [[], [], []]
