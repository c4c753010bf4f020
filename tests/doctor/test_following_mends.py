"""Each change that the doctor advises is made, and turns its answers."""

import json
import shlex
import tomllib

import pytest
from support.projects import Project
from support.removal import AT_ONCE, observe, swept
from support.spans import TestSpan, agent, chat, say, tool, unique
from typer.testing import CliRunner

import butfor
from butfor import Client, contract_tests
from butfor.cli import app
from butfor.contract_tests.examining import checkup_of
from butfor.server.doctor import service


def open_in(checkup):
    return [one["question"] for one in checkup["answers"] if one["state"] in ("unanswered", "partly")]


def mend(checkup, code):
    return next(one for one in checkup["mends"] if one["code"] == code)


def run(workflow="desk", tool_name="lookup_order", model="gpt-4o-mini", **context):
    root = TestSpan(workflow, agent(workflow, "Refund my kettle", "Done.") | context)
    call = chat([say("user", "Refund my kettle")], [say("assistant", "Done.")], (9, 9), model)
    return root, root.child("chat", call), root.child(tool_name, tool(tool_name, {"order": "A-1"}, "paid"))


class Desk:
    def __init__(self, server):
        self.project = Project(server)
        self.admin = self.project.caller("admin")
        self.client = Client(server.url, self.admin.key)

    def checkup(self, workflow="desk", **options):
        (found,) = self.client.doctor(workflow, **options)["workflows"]
        return found

    def command(self, *words, status=0):
        settings = {"BUTFOR_URL": self.client.url, "BUTFOR_KEY": self.admin.key, "COLUMNS": None}
        result = CliRunner().invoke(app, words, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def follow(self, snippet):
        self.command(*shlex.split(snippet, comments=True)[1:])


@pytest.fixture
def desk(guarded_server):
    made = Desk(guarded_server)
    with made.client:
        yield made


def test_those_for_the_sdk():
    def examined(wrap=lambda work: work(), tools=None):
        def work():
            with butfor.agent("desk", input="Refund it", output="Done."):
                butfor.llm(model="gpt-4o", messages="Refund it", reply="Done.").end()
                (tools or butfor.tool("issue_refund")(lambda order: "paid"))(order="A-1")

        with contract_tests.watch() as watched:
            wrap(work)
            return {one.code: one for one in checkup_of(watched.take(), None, 20).workflows[0].mends}

    before = examined()
    values = {"butfor": butfor, "user_id": "u", "session_id": "s", "tenant": "t"}
    for code in "no_user", "no_tenant", "no_prompt_version":
        block = before[code].snippet.replace("...  # run the agent", "work()")
        after = examined(lambda work, block=block: exec(block, values | {"work": work}))
        assert before.keys() - after.keys() == {code}

    exec(before["no_decision"].snippet.replace("(...): ...", "(order): return 'paid'"), values)
    after = examined(tools=values["issue_refund"])
    assert {question for one in before.values() for question in one.questions} - {
        question for one in after.values() for question in one.questions
    } == {"allowed"}


def test_switching_the_sdk_s_content_on(desk, tmp_path):
    def answer(workflow, **settings):
        butfor.init(url=desk.client.url, key=desk.admin.key, spool_dir=tmp_path, **settings)
        try:
            butfor.agent(workflow)(lambda question: butfor.tool("get_order")(lambda order: "paid")("A-1"))(
                "Hi"
            )
        finally:
            assert butfor.shutdown(30)

    answer("before")
    advice = mend(desk.checkup("before"), "sdk_content_off")
    assert (advice["questions"], "content_purpose=" in advice["snippet"]) == (
        ["asked", "sent", "returned", "told"],
        True,
    )
    answer("after", content_purpose="explaining failures", release="1.4.0")
    assert set(open_in(desk.checkup("before"))) - set(open_in(desk.checkup("after"))) == {
        *advice["questions"],
        "release",
    }


def test_those_on_the_server(desk):
    root, *_ = spans = run(tool_name="frobnicate", model="our-model")
    stages = {"butfor.action.id": "a1", "butfor.action.name": "pay", "butfor.action.stage": "execute"}
    stages |= {"butfor.action.arguments": "{}", "butfor.execution.outcome": "committed"}
    desk.admin.send(*spans, root.child("pay", stages))
    before = desk.checkup()
    desk.follow(mend(before, "unknown_effect")["snippet"])
    desk.follow(mend(before, "no_price")["snippet"])
    assert list(tomllib.loads(mend(before, "no_observation")["snippet"])["actions"]) == ["pay"]
    observe(desk.admin, "a1", {"id": 1})
    desk.admin.send(*run(), *run())
    assert set(open_in(before)) - set(open_in(desk.checkup())) == {"true_now", "cost", "baseline"}


def test_the_capture_policy_and_retention_are_named_and_not_the_agent(desk):
    desk.admin.put("/capture/policy", {"content": {"default": {"keep": "drop", "purpose": "Privacy"}}})
    desk.admin.send(*run())
    advice = mend(before := desk.checkup(), "capture_policy")
    assert advice["questions"] == ["asked", "sent", "returned", "told", "seen", "proposed"]
    assert not [one for one in before["mends"] if "content" in one["code"]]

    kept = {"default": {"keep": "drop", "purpose": "Privacy"}} | tomllib.loads(advice["snippet"])["content"]
    desk.admin.put("/capture/policy", {"content": kept})
    desk.admin.send(*run())
    assert set(open_in(before)) - set(open_in(desk.checkup(sample=1))) == set(advice["questions"])

    swept(desk.admin, content_days=AT_ONCE)
    advice = mend(expired := desk.checkup(sample=1), "expired")
    assert (advice["place"], "asked" in advice["questions"]) == ("retention", True)
    assert not [one for one in expired["mends"] if "content" in one["code"]]


def test_the_sample_is_bounded_and_keeps_to_a_tenant(desk):
    busy = [span for _ in range(4) for span in run("busy", **{"butfor.tenant": "acme"})]
    desk.admin.send(*run("rare", **{"butfor.tenant": "globex"}), *busy, *run("arriving")[1:])
    checkup = desk.client.doctor(sample=3)
    assert {one["workflow"]: one["runs"] for one in checkup["workflows"]} == {"busy": 3, "rare": 1}
    assert checkup["notes"] == ["Left out 1 run whose spans may still be arriving."]
    assert "kettle" not in json.dumps(checkup)
    seen = desk.project.caller("viewer", tenant="globex").get("/doctor")
    assert [one["workflow"] for one in seen["workflows"]] == ["rare"]

    desk.admin.send(*(TestSpan(unique("job")) for _ in range(service.MAX_WORKFLOWS)))
    checkup = desk.client.doctor()
    assert (len(checkup["workflows"]), "Only the 25 workflows" in checkup["notes"][0]) == (25, True)
    assert desk.checkup("rare")["runs"] == 1


def test_the_command_can_fail_a_build(desk):
    assert "There is no run to examine" in desk.command("doctor").stdout
    desk.command("doctor", "--check", status=4)
    desk.admin.send(*run(**{"user.id": "u"}), *run(), *run())
    printed = desk.command("doctor").stdout
    assert "Can it be found from a complaint?" in printed
    assert "Answered in 1 of 3 runs." in printed
    desk.command("doctor", "--require", "asked,true-now", "--require", "sent")
    desk.command("doctor", "--require", "user", "--filter", "user = u")
    failed = desk.command("doctor", "--ignore", "tenant,prompt,release", "--json", status=1)
    assert "desk does not always answer findable, user." in failed.stderr
    assert json.loads(failed.stdout) == desk.client.doctor()
    assert "Did you mean asked?" in desk.command("doctor", "--require", "askd", status=2).stderr
