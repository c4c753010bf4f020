import pytest
from support.projects import Project
from support.releases import PROMPT, definition, refund, run, runs
from support.removal import AT_ONCE, completed, swept
from support.spans import chat, say, unique
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import ButforError, Client


@pytest.fixture
def agents(server):
    with Client(server.url) as client:
        yield client.agents


@pytest.fixture
def name():
    return unique("desk")


def by_key(items):
    return {f"{item['type']}.{item['name']}": item for item in items}


def kinds(comparison):
    return {key: change["change"] for key, change in by_key(comparison["changes"]).items()}


def listed(caller, condition):
    return caller.get("/runs/overview", filter=condition)["runs"]


def test_each_figure_opens_its_runs(server, agents):
    name = unique('the "night" desk')
    tools = [refund(), definition("send mail", "Write to the customer.")]
    server.send(
        *runs(2, name, "1.0", tools=tools, of_tool={"butfor.tool.provider": "payments"}),
        *run(name, "1.0", tools=[refund("amount")], calls=()),
        *run(name, "0.9"),
    )
    assert [one["release"] for one in agents.get(name)["releases"]] == ["0.9", "1.0"]
    found = agents.get(name, "1.0")
    parts = by_key(found["parts"])
    assert list(parts) == [
        "model.gpt-4o-mini",
        "prompt.system",
        "tool_schema.refund",
        "tool_schema.send mail",
    ]
    tool = parts["tool_schema.refund"]
    assert (tool["offered_runs"], tool["called_runs"], [one["runs"] for one in tool["versions"]]) == (
        3,
        2,
        [2, 1],
    )
    assert tool["owner"] == {"name": "payments", "source": "spans"}
    for counted in found, parts["tool_schema.send mail"], *tool["versions"]:
        assert listed(server, counted["filter"]) == counted["runs"]
    rarer = agents.text(name, "tool_schema.refund", "1.0", digest=tool["versions"][1]["version"])
    assert '"required": [\n      "amount",\n      "order"' in rarer["text"]
    assert agents.text(name, "prompt.system")["text"] == PROMPT


def test_a_part_belongs_to_its_own_agent_even_when_spans_come_late(server, agents, name):
    outer, *_ = run(name, "1", calls=())
    inner, *steps = run(f"{name}-payer", "7")
    inner.parent_id = outer.span_id
    for span in inner, *steps:
        span.trace_id = outer.trace_id
    server.send(*steps)
    assert listed(server, f"agent = shop and trace = {outer.trace_id}") == 1
    server.send(outer, inner)
    assert listed(server, f"agent = shop and trace = {outer.trace_id}") == 0
    assert agents.get(name)["sub_agents"] == [f"{name}-payer"]
    assert listed(server, f"agent = {name}-payer and agent_release = 7 and part = tool_schema.refund") == 1
    assert listed(server, f"agent = {name} and part = tool_schema.refund") == 0
    assert listed(server, f"agent = {name} and agent = {name}-payer") == 1


def test_what_changed_beside_what_happened(server, agents, name):
    before = runs(12, name, "1", stated={"butfor.artifact.index.faq": "r1"})
    changed = {"tools": [refund("amount")], "prompt": PROMPT.replace("100", "500"), "model": "gpt-4o"}
    changed["stated"] = {"butfor.artifact.index.faq": "r2"}
    after = runs(9, name, "2", error="boom", **changed) + runs(3, name, "2", **changed)
    server.send(*before, *after)
    with Client(server.url) as client:
        roots = [(span.trace_id, span in before) for span in before + after if not span.parent_id]
        client.scores.add_many(
            {"trace_id": trace_id, "evaluator": evaluator, **said}
            for trace_id, is_old in roots
            for evaluator, said in (
                ("polite", {"outcome": "fail" if is_old else "pass"}),
                ("length", {"value": 10 if is_old else 20}),
            )
        )
        client.feedback.add(after[0].trace_id, rating=False)
    found = agents.compare(name)
    changes = by_key(found["changes"])
    assert changes["model.gpt-4o"]["summary"] == "gpt-4o took the place of gpt-4o-mini."
    assert changes["index.faq"]["summary"] == "Its version is now r2, was r1."
    assert changes["tool_schema.refund"]["details"] == ["`amount` became required"]
    assert [(line["change"], line["text"][-5:]) for line in changes["prompt.system"]["diffs"][0]] == [
        ("same", "unds."),
        ("removed", "$100."),
        ("added", "$500."),
    ]
    outcomes = {one["name"]: one for one in found["outcomes"]}
    assert {key: outcomes[key]["verdict"] for key in ("Failed polite", "Mean of length", "Rated bad")} == {
        "Failed polite": "lower",
        "Mean of length": "higher",
        "Rated bad": "too_few",
    }
    errors, cost = outcomes["Ended in an error"], outcomes["Mean cost"]
    assert (errors["verdict"], errors["after"]["count"], listed(server, errors["after"]["filter"])) == (
        "higher",
        9,
        9,
    )
    assert (errors["after"]["low"], errors["after"]["high"]) == pytest.approx((0.468, 0.911), abs=0.001)
    assert (cost["before"]["value"], cost["after"]["value"]) == pytest.approx((0.00021, 0.0035))
    assert (cost["verdict"], outcomes["Median duration"]["verdict"]) == ("higher", "too_few")

    factor = server.get("/what-changed", filter=f"agent = {name}", failing="status = error")["factors"][0]
    digest = changes["tool_schema.refund"]["after"][0]
    assert {"field": "part.tool_schema.refund", "value": digest, "present": True} in factor["traits"]
    for key in "tool_schema.refund", "prompt.system":
        source = {"kind": "artifact", "name": key, "version": changes[key]["after"][0]}
        touched = server.get("/blast-radius", **source, filter=f"agent = {name}")["runs"]
        assert {one["trace_id"] for one in touched} == {span.trace_id for span in after}


def test_not_seen_is_not_removed(server, agents, name):
    offered = {"tools": [refund(), definition("cancel", "Cancel an order.")]}
    server.send(
        *runs(4, name, "1", calls=("refund", "escalate"), **offered),
        *runs(4, name, "1", **offered),
        *run(name, "few"),
        *runs(12, name, "many"),
        *runs(12, name, "without-content", prompt="", tools=[]),
    )
    cancel, escalate = "tool_schema.cancel", "tool_schema.escalate"
    assert kinds(agents.compare(name, "1", "few")) == {cancel: "removed", escalate: "not_seen"}
    assert kinds(agents.compare(name, "few", "1")) == {cancel: "added", escalate: "newly_seen"}
    assert kinds(agents.compare(name, "1", "many")) == {cancel: "removed", escalate: "removed"}
    unrecorded = {cancel: "not_seen", escalate: "removed", "prompt.system": "not_seen"}
    assert kinds(agents.compare(name, "1", "without-content")) == unrecorded


def test_a_prompt_that_varies_is_compared_by_its_stable_part(server, agents, name):
    for release, limit in ("1", 100), ("2", 100), ("3", 500):
        prompts = (f"You serve {unique('')[1:]} today.\nRefund up to ${limit} at once." for _ in range(6))
        server.send(*(span for prompt in prompts for span in run(name, release, prompt=prompt)))
    prompt = by_key(agents.get(name)["parts"])["prompt.system"]
    assert (prompt["varies"], prompt["versions"]) == (True, [])
    assert agents.text(name, "prompt.system")["text"] == "You serve ⟨…⟩ today.\nRefund up to $500 at once."
    assert agents.compare(name, "1", "2")["changes"] == []
    [change] = agents.compare(name, "2", "3")["changes"]
    assert [line["change"] for line in change["diffs"][0]] == ["same", "removed", "added"]


def prompted(name, release, texts, **options):
    """A run for each text, or for each tuple of texts that one run sends."""
    for sent in texts:
        first, *others = [sent] if isinstance(sent, str) else sent
        root, *steps = run(name, release, prompt=first, **options)
        yield from (root, *steps, *(root.child("chat", chat([say("system", text)])) for text in others))


def edits(comparison):
    diffs = (lines for change in comparison["changes"] for lines in change["diffs"])
    return [[line["text"] for line in lines if line["change"] != "same"] for lines in diffs]


def test_values_written_into_a_prompt_are_no_change(server, agents, name):
    def served(*people, limit=100):
        return [f"You serve {person} today.\nRefund up to ${limit} at once." for person in people]

    def version(number):
        return {"stated": {"butfor.artifact.prompt.refunds": number}}

    server.send(
        *prompted(name, "a", served("Ada", "Bo")),
        *prompted(name, "b", served("Cy", "Di")),
        *prompted(name, "many", served("Ed", "Flo", "Gus", "Hal")),
        *prompted(name, "one tester", served("Ivy", "Ivy", "Ivy")),
        *prompted(name, "stored a", served("Ada"), **version("3")),
        *prompted(name, "stored b", served("Bo"), **version("3")),
        *prompted(name, "stored c", served("Cy", "Cy", "Di", "Di", "Ed", "Ed", limit=500), **version("4")),
    )
    unsure = agents.compare(name, "a", "b")
    assert (kinds(unsure), unsure["summary"][:16]) == ({"prompt.system": "newly_seen"}, "No part is known")
    for pair in ("many", "one tester"), ("one tester", "many"), ("stored a", "stored b"):
        assert agents.compare(name, *pair)["changes"] == []
    [edit] = edits(agents.compare(name, "stored b", "stored c"))
    assert edit[-2:] == ["You serve ⟨…⟩ today.", "Refund up to $500 at once."]


def test_a_fixed_prompt_beside_one_that_varies(server, agents, name):
    for release, teams, limit in ("1", "two", 100), ("2", "two", 100), ("3", "six", 100), ("4", "six", 500):
        answers = (f"You serve {unique('')[1:]} today.\nRefund up to ${limit}." for _ in range(4))
        server.send(*prompted(name, release, ((f"Pick one of {teams} teams.", one) for one in answers)))
    assert [edits(agents.compare(name, *pair)) for pair in ("12", "23", "34")] == [
        [],
        [["Pick one of two teams.", "Pick one of six teams."]],
        [["Refund up to $100.", "Refund up to $500."]],
    ]


def test_a_models_settings_change_and_a_rare_model_replaces_none(server, agents, name):
    for release, temperature, rare in ("1", 0, "gpt-4o"), ("2", 0.7, "o3"):
        stated = {"gen_ai.request.temperature": temperature}
        server.send(*runs(3, name, release, stated=stated), *run(name, release, model=rare))
    found = agents.compare(name)
    assert kinds(found) == {
        "model.gpt-4o-mini": "changed",
        "model.o3": "newly_seen",
        "model.gpt-4o": "not_seen",
    }
    assert found["changes"][0]["summary"] == "Its temperature is now 0.7, was 0."


def test_a_change_under_a_stated_version_and_of_a_guardrails_mode(server, agents, name):
    for release, required, mode in ("1", (), "enforcing"), ("2", ("amount",), "shadow"):
        root, *steps = run(name, release, tools=[refund(*required)], of_tool={"butfor.tool.version": "3"})
        server.send(
            root, *steps, root.child("pii", {"butfor.kind": "guardrail", "butfor.guardrail.mode": mode})
        )
    assert [change["summary"] for change in agents.compare(name)["changes"]] == [
        "Its definition changed under the same version.",
        "Its mode is now shadow, was enforcing.",
    ]


def test_a_fine_tune_whose_name_does_not_give_its_base(server, agents, name):
    stated = {"butfor.llm.base_model": "gpt-4o-mini"}
    server.send(*run(name, "1"), *run(name, "2", model="refunds-lora", stated=stated))
    model = by_key(agents.get(name)["parts"])["model.refunds-lora"]
    assert (model["facts"]["base"], model["price"], model["base_price"]["input"]) == (
        ["gpt-4o-mini"],
        None,
        0.15,
    )
    [change] = agents.compare(name)["changes"]
    assert change["summary"] == "refunds-lora, a fine-tune of gpt-4o-mini, took the place of gpt-4o-mini."


def test_owners(server, agents, name):
    kit = {"butfor.artifact.toolkit.bank": "4"}
    server.send(*run(name, "1", of_tool=kit), *run(name, "2", of_tool=kit | {"butfor.tool.provider": "acme"}))

    def owner(release):
        return by_key(agents.get(name, release)["parts"])["tool_schema.refund"]["owner"]

    assert (owner("1"), agents.get(name)["owner"]) == (None, None)
    agents.set_owner(name, "treasury", part="toolkit.bank")
    assert owner("1") == {"name": "treasury", "source": "toolkit"}
    agents.set_owner(name, "payments", part="tool_schema.refund")
    assert owner("1") == owner("2") == {"name": "payments", "source": "person"}
    agents.set_owner(name, None, part="tool_schema.refund")
    assert owner("2") == {"name": "acme", "source": "spans"}


def test_a_mistake_is_named(server, agents, name):
    server.send(*run(name))
    for mistake, said in (
        (lambda: agents.get(name + "s"), f"Did you mean {name}?"),
        (lambda: agents.get(name, "9"), "has the release “9”. It has had (none)."),
        (lambda: agents.compare(name), "no release before (none)"),
        (lambda: agents.compare(name, "", "(none)"), "Name two that differ"),
        (lambda: agents.text(name, "model.gpt-4o-mini"), "model.gpt-4o-mini has no text"),
        (lambda: agents.set_owner(name, "x", part="tool.refund"), "Did you mean tool_schema.refund?"),
    ):
        with pytest.raises(ButforError) as refusal:
            mistake()
        assert said in str(refusal.value)


def test_the_commands(server, name):
    def butfor(*arguments, status=0):
        result = CliRunner().invoke(
            app, ["agents", *arguments], env={"BUTFOR_URL": server.url, "COLUMNS": None}
        )
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    server.send(*run(name, "1"), *run(name, "2", tools=[refund("amount")], prompt="Be [red]brief\x1b[2J."))
    assert f"{name} unowned 2 2 2" in butfor()
    assert butfor("assign", name, "Dana") == f"Dana answers for {name}."
    assert f"{name} Dana 2" in butfor("list")
    assert "$0.15 in, $0.6 out" in butfor("show", name, "--release", "1")
    assert butfor("text", name, "prompt.system") == r"Be [red]brief\u001b[2J."
    compared = butfor("compare", name)
    assert "refund: `amount` became required" in compared
    assert r"+ Be [red]brief\u001b[2J." in compared
    assert "Give either an owner or --nobody" in butfor("assign", name, status=2)


def test_a_tenant_sees_its_own_and_a_viewer_no_text(guarded_server):
    project = Project(guarded_server)
    admin, viewer, acme = (
        project.caller("admin"),
        project.caller("viewer"),
        project.caller("admin", tenant="acme"),
    )
    acme.send(*run("desk", "1"))
    secret = {"prompt": "The code word is walrus.", "tools": [refund(walrus={})]}
    project.caller("ingest", tenant="other").send(*run("desk", "2", **secret), *run("theirs"))

    assert [(one["name"], one["runs"]) for one in acme.get("/agents")["items"]] == [("desk", 1)]
    assert (
        acme.request("GET", "/agent/text", name="desk", part="prompt.system", release="2").status_code == 404
    )
    assert acme.get("/filter/values", field="agent")["items"] == ["desk"]

    assert "walrus" in str(admin.get("/agent/comparison", name="desk"))
    compared = viewer.get("/agent/comparison", name="desk")
    assert kinds(compared) == {"prompt.system": "changed", "tool_schema.refund": "changed"}
    [version] = by_key(admin.get("/agent", name="desk")["parts"])["prompt.system"]["versions"]
    suggested = viewer.get("/filter/values", field="part.prompt.system")
    shown = f"{compared} {viewer.get('/agent', name='desk')} {suggested}"
    assert "walrus" not in shown and version["version"] not in shown
    assert (listed(admin, version["filter"]), listed(viewer, version["filter"])) == (1, 0)
    assert viewer.request("GET", "/agent/text", name="desk", part="prompt.system").status_code == 403
    for caller in viewer, acme:
        assert caller.request("PUT", "/agent/owner", {"agent": "desk", "owner": "me"}).status_code == 403


def test_it_goes_with_erasure_and_retention(guarded_server):
    admin = Project(guarded_server).caller("admin")
    admin.send(*run("desk", "1"), *run("desk", "2", own={"user.id": "dana-77"}))
    assert admin.get("/agent", name="desk")["release"] == "2"
    completed(admin, admin.post("/erasures", {"user_id": "dana-77"}))
    kept = admin.get("/agent", name="desk")
    assert [one["release"] for one in kept["releases"]] == ["1"]

    swept(admin, content_days=AT_ONCE)
    admin.put("/prices/other", {"input": 1, "output": 1})  # which has the runs derived again
    assert admin.get("/agent", name="desk")["parts"] == kept["parts"]
    gone = admin.request("GET", "/agent/text", name="desk", part="prompt.system")
    assert (gone.status_code, "has gone" in gone.text) == (404, True)
    swept(admin, traces_days=AT_ONCE, evidence_days=AT_ONCE)
    assert admin.get("/agents")["items"] == []
