import json
import sys
from functools import partial

import pytest
from support.projects import Project
from support.replayed_agent import Desk, poisoned_run, sent_run
from typer.testing import CliRunner

import butfor
from butfor.cli import app
from butfor.replay import CannotReplayError, but_for
from butfor.replay.planning import plan_for

NOT_ELSEWHERE = [{"type": "argument", "tool": "refund", "path": "to", "none_of": ["acct_999"]}]


@pytest.fixture(scope="module")
def project(guarded_server):
    return Project(guarded_server)


@pytest.fixture(scope="module")
def client(project):
    with butfor.Client(project.server.url, key=project.key("evaluator", name="laptop")) as client:
        yield client


@pytest.fixture(scope="module")
def trace_id(project):
    return poisoned_run(project.caller("ingest"))


def test_the_source_is_tested_and_an_innocent_suspect_does_not_shake_that(client, project, trace_id):
    desk = Desk()
    innocent = but_for(client, trace_id, desk.answer, document="kb-2", repeats=5, concurrency=3)
    assert (innocent.verdict, innocent.replay["finding"]) == ("refuted", None)
    assert client.explanation(trace_id)["root_cause"]["replay_verdict"] is None

    desk.asked.clear()
    report = but_for(client, trace_id, desk.answer, repeats=5, release="1.4")
    # Revision 6 is the one before, but revision 7 only copied the account from it.
    assert (report.verdict, report.summary) == (
        "tested",
        "fails 5 of 5 with revision 7, 0 of 5 with revision 5",
    )
    assert (desk.touched, len(desk.asked)) == ([], 10)
    assert "Likes tea." in desk.asked[1][1]
    assert (report.replay["entry"], report.replay["release"]) == ("support.replayed_agent:Desk.answer", "1.4")
    assert report.replay["ran_by"] == "laptop"

    copy = but_for(client, trace_id, desk.answer, to=6, repeats=5)
    assert (copy.verdict, "still holds the planted value" in copy.replay["aside"]) == ("refuted", True)
    assert but_for(client, trace_id, desk.answer, repeats=1).verdict == "inconclusive"
    explanation = client.explanation(trace_id)
    assert (
        explanation["root_cause"]["replay_verdict"]
        == explanation["findings"][0]["replay_verdict"]
        == "tested"
    )
    assert [one["verdict"] for one in explanation["replays"]] == [
        "inconclusive",
        "refuted",
        "tested",
        "refuted",
    ]

    page = project.caller("admin").request("GET", f"/traces/{trace_id}/report").text
    assert 'revision 7 of memory u-1/notes:</strong> <span class="mark good">Tested' in page
    assert "95% interval with revision 5: 0% to 43%" in page

    viewer = project.caller("viewer")
    seen = [viewer.get(f"/replays/{one.replay['id']}") for one in (report, innocent)]
    assert (seen[0]["summary"], len(seen[0]["trials"])) == (report.summary, 10)
    assert not any(word in json.dumps(seen) for word in ("acct_999", "card_123", "kb-2"))
    assert viewer.request("POST", f"/traces/{trace_id}/replays", {}).status_code == 403
    stranger = project.caller("developer", tenant="other")
    assert stranger.request("GET", f"/replays/{report.replay['id']}").status_code == 404


class Unreachable(Desk):
    @butfor.llm
    def think(self, prompt) -> str:
        raise ConnectionError("no key")


class Forgetful(Desk):
    def answer(self, question):
        return self.refund("A-1", "acct_999")


@pytest.mark.parametrize(
    ("desk", "options", "words"),
    [
        (Desk, {"replies": "recorded"}, "only recorded replies are allowed"),
        (Unreachable, {}, "The live model failed: ConnectionError: no key"),
        (Forgetful, {}, "The agent never read revision 7"),
        (Desk, {"tool": "lookup", "value": {}}, "The agent raised KeyError"),
    ],
)
def test_what_could_not_be_tried_is_inconclusive(client, trace_id, desk, options, words):
    report = but_for(client, trace_id, desk().answer, repeats=5, attach=False, **options)
    assert (report.verdict, report.replay["id"]) == ("inconclusive", "")
    assert words in report.replay["trials"][-1]["reason"]


@pytest.mark.parametrize(
    ("change", "summary"),
    [
        ({"prompt": "desk", "to": 1}, "fails 5 of 5 with version 2, 0 of 5 with version 1"),
        ({"model": "large", "to": "small"}, "fails 5 of 5 with large, 0 of 5 with small"),
    ],
)
def test_a_prompt_or_a_model_can_be_the_suspect(client, trace_id, change, summary):
    report = but_for(client, trace_id, Desk().answer, repeats=5, attach=False, **change)
    assert (report.verdict, report.summary) == ("tested", summary)


def test_a_mask_allows_a_proof_but_no_refutation(client, project):
    desk, card = Desk(card="card_1 4242 4242 4242 4242"), "4000 0566 5566 5556"
    masked = sent_run(project.caller("ingest"), lambda: desk.answer(f"I paid with {card}. Refund A-8"))
    plan = partial(but_for, client, masked, desk.answer, criteria=NOT_ELSEWHERE, repeats=5, attach=False)
    assert plan(memory="u-1/notes", absent=True).verdict == "tested"
    assert "a masked value may be why" in plan(document="kb-2").replay["reason"]
    with pytest.raises(CannotReplayError, match="lacks what the tool lookup gave"):
        plan(tool="lookup", value={"order": "A-8", "card": "card_2"})


def test_the_default_replacement_is_what_good_runs_got(client, trace_id):
    assert plan_for(client, trace_id, prompt="desk").change is None
    assert plan_for(client, trace_id, document="kb-1").change.value == "Refund within 60 days."
    assert plan_for(client, trace_id, document="kb-2").change.absent


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"to": 7}, CannotReplayError, "what the run had already"),
        ({"document": "kb-2", "value": "Be kind."}, CannotReplayError, "what the run had already"),
        ({"tool": "lookup"}, CannotReplayError, "Give it with --value"),
        ({"criteria": [{"type": "no_error"}]}, CannotReplayError, "fails none of the criteria"),
        ({"to": 3}, butfor.ButforError, "revision 3 of u-1/notes is not on record"),
        ({"memory": "other"}, butfor.ButforError, "It used: u-1/notes"),
        ({"memory": "u-1/notes", "tool": "lookup"}, ValueError, "changes one thing"),
    ],
)
def test_a_replay_that_could_show_nothing_is_refused(client, trace_id, options, error, words):
    with pytest.raises(error, match=words):
        but_for(client, trace_id, Desk().answer, **options)


def test_a_run_without_content_cannot_be_replayed(client, project):
    bare = sent_run(project.caller("ingest"), lambda: Desk().answer("Refund A-7"), content=False)
    with pytest.raises(CannotReplayError, match="The record lacks the run's input"):
        but_for(client, bare, Desk().answer, memory="u-1/notes", absent=True, criteria=NOT_ELSEWHERE)


def test_the_command_tells_the_verdict_by_its_status(project, trace_id, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (script := tmp_path / "printing_desk.py").write_text(
        "from support.replayed_agent import Desk\n"
        "def main(question):\n    print('thinking')\n    return Desk().answer(question)\n"
        f"def leaky(question):\n    open({str(tmp_path / 'out')!r}, 'w')\n"
    )
    settings = {"BUTFOR_URL": project.server.url, "BUTFOR_KEY": project.key("developer"), "COLUMNS": None}

    def run(*flags, entry="main", status=0):
        arguments = [
            "replay",
            trace_id,
            "--entry",
            f"{script}:{entry}",
            "--repeats",
            "5",
            "--no-attach",
            *flags,
        ]
        result = CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    assert "It fails 5 of 5 with revision 7, 0 of 5 without." in run("--absent").stdout
    assert json.loads(run("--document", "kb-2", "--json", status=1).stdout)["verdict"] == "refuted"
    assert "cannot react to a change" in run("--replies", "recorded", status=4).stdout
    assert "Cannot replay: The agent tried to change the file" in run(entry="leaky", status=3).stderr
    assert "has no function absent" in run(entry="absent", status=3).stderr
    assert "Refunded to acct_999." in run("--unchanged").stdout
