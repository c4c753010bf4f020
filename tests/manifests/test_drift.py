from datetime import UTC, datetime

import pytest
from support.projects import Project
from support.removal import completed
from support.spans import agent, chat, say, unique

from butfor import ButforError

OTHER_SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}


def test_what_a_draft_lists_passes_and_each_change_is_found(desk, client):
    index = "butfor.artifact.index.help"
    usual = [desk.run(-5, call={index: "41"}) for _ in range(2)]
    draft = client.manifests.draft(desk.name)
    assert (draft["release"], draft["models"], draft["indexes"]) == (
        "2.0",
        {"gpt-4o-mini": ["*"]},
        {"help": ["41"]},
    )
    assert client.manifests.declare(draft)["created"]
    assert (client.manifests.check(draft)["runs"], client.manifests.check(draft)["drift"]) == (2, [])

    runs = {
        "same": desk.run(call={index: "41", "butfor.artifact.flag.unlisted_section": "on"}),
        "another release": desk.run(release="2.1", model="gpt-5"),
        "schema": desk.run(schema=OTHER_SCHEMA),
        "model and tool": desk.run(model="gpt-5", tools=["lookup", "search"]),
        "index": desk.run(call={index: "40"}),
    }
    found = desk.opened(report := client.manifests.drift(desk.name, "2.0"))
    (digest,) = (seen for _, name, seen in found if name == "lookup")
    assert found == {
        ("other_version", "lookup", digest): {runs["schema"]},
        ("undeclared", "gpt-5", None): {runs["model and tool"]},
        ("undeclared", "search", None): {runs["model and tool"]},
        ("other_version", "help", "40"): {runs["index"]},
    }
    assert (report["runs"], digest in draft["tools"]["lookup"]) == (6, False)
    assert [desk.codes(run) for run in (usual[0], *runs.values())] == [
        *([], [], []),
        *(["undeclared_version"], ["undeclared_part"] * 2, ["undeclared_version"]),
    ]
    cause = client.explanation(runs["index"])["root_cause"]
    assert cause["summary"] == "The help index was in version 40, and the manifest allows only 41."


def test_a_model_is_the_same_under_each_of_its_names(desk, client):
    snapshot, answered = "gpt-4o-2024-08-06", "gen_ai.response.model"
    declared = desk.declare(models=[snapshot])["declaration"]["manifest"]
    same = [
        desk.run(model="gpt-4o", call={answered: snapshot}),
        desk.run(model="gpt-4o", call={answered: "gpt-4o"}),
        desk.run(model=snapshot),
    ]
    other = desk.run(model="gpt-4o-2024-11-20")
    assert list(map(desk.codes, [*same, other])) == [[], [], [], ["undeclared_version"]]
    assert desk.opened(client.manifests.check(declared)) == {
        ("other_version", "gpt-4o", "gpt-4o-2024-11-20"): {other}
    }
    assert client.manifests.check(desk.manifest(models=["gpt-4o"]))["drift"] == []


def test_a_draft_asks_for_no_more_than_the_release_does(desk, client):
    limit = {"limit": {"target": "tool_arguments", "subject": "refund"}}
    for person in "Ada", "Bo":
        asked = chat([say("system", f"You serve {person}.")])
        desk.run(call=asked, tools=["lookup", "refund"], guardrails=limit)
    draft = client.manifests.draft(desk.name)
    assert (draft["prompts"], draft["guardrails"]["limit"]["tools"]) == ({"system": ["*"]}, ["refund"])
    client.manifests.declare(draft)
    assert [desk.codes(desk.run(tools=[name])) for name in ("lookup", "refund")] == [[], ["guardrail_absent"]]


def test_a_run_is_held_against_the_revision_of_its_time(desk, client):
    early = desk.run(-5, model="gpt-5")
    desk.declare(models=["gpt-4o-mini"])
    under_first = [desk.run(), desk.run(model="gpt-5")]
    middle = datetime.now(UTC)
    assert not desk.declare(models={"gpt-4o-mini": "*"})["created"]
    desk.declare(models=["gpt-5"])
    under_second = [desk.run(), desk.run(model="gpt-5")]
    client.manifests.withdraw(desk.name, "2.0")
    late = desk.run(model="o3")

    drifted = [bool(desk.codes(run)) for run in (early, *under_first, *under_second, late)]
    assert drifted == [False, False, True, True, False, False]
    assert desk.opened(report := client.manifests.drift(desk.name, "2.0")) == {
        ("undeclared", "gpt-5", None): {early, under_first[1]},
        ("undeclared", "gpt-4o-mini", None): {under_second[0]},
    }
    assert (report["runs"], report["declaration"], list(client.manifests.all(desk.name))) == (5, None, [])
    assert client.manifests.drift(desk.name, "2.0", until=middle)["declaration"]["revision"] == 1
    history = [
        (one["revision"], one["declared_by"].split()[0], bool(one["manifest"]))
        for one in client.manifests.history(desk.name, "2.0")
    ]
    assert history == [(3, "release-bot", False), (2, "release-bot", True), (1, "release-bot", True)]


def test_a_prompt_declared_by_label_follows_it(desk, client):
    desk.publish(1)
    for mistake in "prod", "Production", "1.0":
        with pytest.raises(ButforError, match=rf"no label “{mistake}”\. It has production"):
            desk.declare(prompts={desk.prompt: mistake})
    desk.declare(prompts={desk.prompt: "production"})
    desk.publish(2)
    uses = [(0, 1), (10, 2), (10, 1), (10, "fallback")]
    runs = [desk.run(minutes, call=desk.fetched(version, None)) for minutes, version in uses]
    assert list(map(desk.codes, runs)) == [[], [], ["undeclared_version"], ["undeclared_version"]]
    assert desk.opened(client.manifests.drift(desk.name, "2.0")) == {
        ("other_version", desk.prompt, "1"): {runs[2]},
        ("other_version", desk.prompt, "fallback"): {runs[3]},
    }


def test_a_guardrail_is_missed_only_where_it_was_due(desk, client):
    guardrails = {"secrets": "enforcing", "limit": {"tools": "send_email"}, "tone": {"required": False}}
    manifest = desk.declare(guardrails=guardrails)["declaration"]["manifest"]
    limit = {"target": "tool_arguments"}
    runs = [
        desk.run(guardrails={"secrets": {}, "one more": {}}),
        desk.run(guardrails={"secrets": {}, "limit": limit}, tools=["send_email"]),
        desk.run(guardrails={"topic": {"verdict": "fail", "enforced": "block"}}, tools=[]),
        desk.run(error="Timeout"),
        desk.run(),
        desk.run(guardrails={"secrets": {}}, tools=["send_email"]),
        desk.run(guardrails={"secrets": {"mode": "shadow"}}),
    ]
    assert list(map(desk.codes, runs)) == [
        *([], [], [], ["unhandled_error"]),
        *(["guardrail_absent"], ["guardrail_absent"], ["guardrail_in_shadow"]),
    ]
    assert desk.opened(client.manifests.check(manifest)) == {
        ("guardrail_absent", "secrets", None): {runs[4]},
        ("guardrail_absent", "limit", None): {runs[5]},
        ("guardrail_in_shadow", "secrets", "shadow"): {runs[6]},
    }
    drafted = client.manifests.draft(desk.name)["guardrails"]
    assert [name for name, guardrail in drafted.items() if guardrail["required"]] == []


def test_the_registry_shows_a_manifests_owners(desk, client):
    desk.run()
    desk.declare(owners={"agent": "support-team", "tools.lookup": "orders-team"})
    known = client.agents.get(desk.name)
    owners = {part["name"]: part["owner"]["name"] for part in known["parts"] if part["owner"]}
    assert (known["owner"], owners) == (
        {"name": "support-team", "source": "manifest"},
        {"lookup": "orders-team"},
    )


def test_who_may_see_and_change_a_manifest(desk, client, project):
    desk.run()
    draft, which = client.manifests.draft(desk.name), {"agent": desk.name, "release": "2.0"}
    client.manifests.declare(draft)
    (digest,) = draft["prompts"]["system"]
    viewer, tenants = project.caller("viewer"), project.caller("viewer", tenant="acme")
    for path in ("", "/history", "/draft", "/drift"):
        asked = which if path else {"agent": desk.name}
        assert digest in project.admin.request("GET", f"/manifests{path}", **asked).text
        assert digest not in viewer.request("GET", f"/manifests{path}", **asked).raise_for_status().text
        assert tenants.request("GET", f"/manifests{path}", **asked).status_code == 403
    guess = desk.manifest(prompts={"system": "sha256:000000000000"})
    assert [len(caller.post("/manifests/checks", guess)["drift"]) for caller in (viewer, project.admin)] == [
        0,
        1,
    ]
    assert viewer.request("POST", "/manifests", guess).status_code == 403
    assert viewer.request("DELETE", "/manifests", **which).status_code == 403


def test_a_subagents_guardrail_of_the_same_name_is_no_drift(desk, client):
    def watching(root):
        helper = root.child("helper", agent("helper"))
        check = {"butfor.guardrail.verdict": "pass", "butfor.guardrail.mode": "shadow"}
        return [helper, helper.child("secrets", {"butfor.kind": "guardrail"} | check)]

    manifest = desk.declare(guardrails=["secrets"])["declaration"]["manifest"]
    kept = desk.run(guardrails={"secrets": {}}, subagent=watching)
    drifted = desk.run(guardrails={"secrets": {"mode": "shadow"}})
    assert desk.codes(kept) == []
    assert desk.opened(client.manifests.check(manifest)) == {
        ("guardrail_in_shadow", "secrets", "shadow"): {drifted}
    }


def test_an_erasure_takes_a_person_out_of_a_manifest(guarded_server):
    admin, person = Project(guarded_server).caller("admin"), unique("person")
    manifest = {"agent": "a", "release": "1", "flags": {"pilot": person}, "owners": {"agent": person}}
    admin.post("/manifests", manifest | {"note": f"For {person}", "guardrails": ["secrets"]})
    completed(admin, admin.post("/erasures", {"user_id": person}))
    (declaration,) = admin.get("/manifests")["items"]
    assert (person in str(declaration), declaration["note"]) == (False, "For [erased]")
    assert declaration["manifest"]["guardrails"]["secrets"]["mode"] == "enforcing"
