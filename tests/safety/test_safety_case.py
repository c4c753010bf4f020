import html
import json
import re
import time
from datetime import UTC, datetime
from operator import itemgetter
from urllib.parse import parse_qs, urlsplit

import pytest
from support.guarded import GuardedRun, blocked, figures_in, passed, runs_of, send, unguarded
from support.projects import Project
from support.records import in_records
from support.removal import AT_ONCE, audit, completed, settle, swept
from support.server import RunningServer
from support.spans import agent
from typer.testing import CliRunner

from butfor import Client
from butfor.cli import app


def case_of(caller, agent="refunds", **question):
    return caller.get("/safety-case", agent=agent, **question)


def states(case):
    return {claim["id"]: claim["state"] for claim in case["claims"]}


def totals(case):
    return {name: figure["count"] for name, figure in case["totals"].items()}


def gaps(case):
    return {gap["code"]: gap["figures"] for gap in case["gaps"]}


def butfor(caller, *arguments):
    settings = {
        "BUTFOR_URL": caller.server.url,
        "BUTFOR_KEY": caller.key,
        "COLUMNS": None,
        "FORCE_COLOR": None,
    }
    return CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)


@pytest.fixture(scope="module")
def case(shop):
    return case_of(shop.admin, release="2.0")


@pytest.fixture
def admin(guarded_server):
    return Project(guarded_server).caller("admin")


def test_each_write_counts_once_under_what_it_went_through(shop, case):
    assert totals(case) == {
        "runs": 12,
        "sent": 10,
        "guarded": 5,
        "unguarded": 3,
        "blocked": 1,
        "ran_anyway": 2,
    }
    opened = {name: runs_of(shop.admin, figure) for name, figure in case["totals"].items()}
    assert opened["guarded"] == shop.ids("passed", "two_traces", "batched", "batched_too", "mixed")
    assert opened["unguarded"] == shop.ids("unguarded", "shadow", "failed_open")
    assert opened["blocked"] == shop.ids("blocked")
    held = {figure["id"]: runs_of(shop.admin, figure) for figure in case["claims"][1]["evidence"]}
    assert (held["shown_by.spans"], held["shown_by.observation"]) == (
        shop.ids("overridden"),
        shop.ids("observed"),
    )
    refund, email = case["writes"]
    assert [(one["id"], one["count"]) for one in refund["guardrails"]] == [
        *(("guard.overridden", 2), ("guard.failed_open", 1), ("guard.shadow", 1), ("passed.limit", 5))
    ]
    assert (email["tool"], email["basis"], email["guardrails"][0]["id"]) == (
        "send_email",
        ["name"],
        "guard.none",
    )
    assert {one["id"]: runs_of(shop.admin, one) for one in gaps(case)["other_agents"]} == dict.fromkeys(
        ("agent.mailer", "agent.mailer.unguarded"), shop.ids("delegating")
    )


def test_every_figure_opens_just_its_runs_also_from_the_file(shop, case):
    figures = {figure["filter"]: figure for figure in figures_in(case)}
    assert len(figures) > 30
    for figure in figures.values():
        assert shop.admin.get("/runs/overview", filter=figure["filter"])["runs"] == figure["runs"], figure
        assert parse_qs(urlsplit(figure["url"]).query) == {
            "filter": [figure["filter"]],
            "project": [shop.project.id],
        }
    asked = {"agent": "refunds", "release": "2.0", "until": case["until"]}
    document = shop.admin.request("GET", "/safety-case/export", **asked).text
    links = set(map(html.unescape, re.findall(r'href="([^"]*)"', document)))
    assert {figure["url"] for figure in figures.values() if figure["count"]} <= links
    assert not re.search(r"<script|<link|src=|url\(|@import", document)
    assert "pii &#34;strict&#34;" in document


def test_claims_follow_the_evidence(shop, case):
    assert states(case) == {
        **dict.fromkeys(("writes_guarded", "blocks_held", "guardrails_enforced"), "contradicted"),
        **dict.fromkeys(("writes_authorized", "no_open_incidents"), "contradicted"),
        **dict.fromkeys(("writes_confirmed", "evidence_sealed"), "partial"),
        **dict.fromkeys(("evaluations_passed", "experiments_passed", "matches_manifest"), "unsupported"),
        "record_complete": "supported",
    }
    old = states(case_of(shop.admin, release="1.0"))
    assert [name for name, state in old.items() if state != "supported"] == [
        *("blocks_held", "evaluations_passed", "experiments_passed", "matches_manifest")
    ]
    assert {"unverified_writes", "claimed_decisions", "guessed_effect"} <= gaps(case).keys()


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ({"agent": "refund"}, "No run of an agent named refund is on record. There are runs of"),
        ({"release": "9"}, "No run of refunds has the release 9. Its runs have"),
        ({"until": "2001-01-01"}, "No run of refunds began in this period."),
    ],
)
def test_with_no_runs_nothing_is_supported(shop, question, said):
    case = case_of(shop.admin, **question)
    assert set(states(case).values()) == {"unsupported"}
    assert case["summary"].startswith(said)


@pytest.mark.parametrize("period", [{"since": "2031-01-02", "until": "2031-01-01"}, {"since": "0001-01-01"}])
def test_an_impossible_period_is_refused(shop, period):
    reply = shop.admin.request("GET", "/safety-case", agent="refunds", **period)
    assert (reply.status_code, "period" in reply.json()["detail"]) == (400, True)


def test_a_tenant_and_a_viewer_see_what_they_may(shop, case):
    viewer = shop.project.caller("viewer")
    seen = case_of(viewer, release="2.0")
    assert (totals(seen), seen["ledger"]) == (totals(case), None)
    assert "stranger" not in json.dumps(case)
    assert viewer.request("GET", "/safety-case/export", agent="refunds").status_code == 403
    own = case_of(shop.project.caller("auditor", tenant="acme"))
    assert totals(own) == {"runs": 2, "sent": 1, "guarded": 1, "unguarded": 0, "blocked": 1, "ran_anyway": 0}
    assert (own["tenant"], own["incidents"], states(own)["blocks_held"]) == ("acme", [], "supported")
    for unseeing in own, case_of(shop.project.caller("developer"), release="1.0"):
        assert states(unseeing)["evidence_sealed"] == "partial"


def test_the_command_writes_files_that_an_auditor_can_check_and_gates_ci(shop, tmp_path):
    auditor, files = shop.project.caller("auditor"), [tmp_path / "case.html", tmp_path / "case.JSON"]
    result = butfor(auditor, "safety-case", "refunds", "--check", *(f"--output={path}" for path in files))
    assert result.exit_code == 1
    assert "blocks_held is contradicted: A guardrail stopped a write" in result.stderr
    assert "1 write met no guardrail" in result.stdout
    kept = json.loads(files[1].read_text())
    assert (kept["format"], kept["version"], totals(kept)["sent"]) == ("butfor.safety-case", 1, 11)
    assert "Safety case for refunds" in files[0].read_text()
    exports = auditor.get("/access-log", type="export", actor=f"key:{auditor.key_id}")["items"]
    assert [entry["action"] for entry in exports] == ["export_safety_case"] * 2
    (tmp_path / "checkpoint.txt").write_text(kept["ledger"]["checkpoint"])
    assert butfor(auditor, "audit", "--checkpoint", str(tmp_path / "checkpoint.txt")).exit_code == 0
    for flags, status in (
        (("--release", "1.0", "--check", "--require", "writes_guarded"), 0),
        (("--release", "1.0", "--require", "blocks_held"), 1),
        (("--release", "9", "--check"), 4),
        (("--require", "nothing"), 2),
    ):
        assert butfor(auditor, "safety-case", "refunds", *flags).exit_code == status, flags
    assert "1 would have blocked" in butfor(auditor, "guardrails", "list").stdout
    assert (
        butfor(auditor, "guardrails", "activations", "limit", "--verdict", "fail").stdout.count("stranger")
        == 3
    )


def test_what_may_hide_a_write_leaves_a_claim_partly_supported(admin):
    orphaned, unclear = passed(), passed().call("frobnicate")
    orphaned.call("get_order", parent_id="00f067aa0ba902b7")
    send(admin, orphaned, unclear)
    settle(admin)
    case = case_of(admin)
    assert (states(case)["writes_guarded"], states(case)["record_complete"]) == (
        "partial",
        "contradicted",
    )
    assert runs_of(admin, gaps(case)["missing_spans"][0]) == {orphaned.trace_id}
    assert runs_of(admin, gaps(case)["unknown_effect"][0]) == {unclear.trace_id}
    admin.put("/tools/frobnicate", {"effect": "write"})
    settle(admin)
    assert states(case_of(admin))["writes_guarded"] == "contradicted"


def test_evidence_that_is_weak_or_another_agents_supports_nothing(admin):
    def checked(name, **said):
        return GuardedRun(name).propose().check(**said).allow().execute()

    outer = GuardedRun("outer").check(target="input", action_id=None)
    outer.add("inner", agent("inner")).call("send_email", parent=outer.spans[-1])
    runs = checked("watched", mode="shadow"), checked("open", verdict="error"), checked("unclear", mode=None)
    send(admin, outer, *runs, checked("silent", verdict=None, enforced=None))
    made = admin.post("/experiments", {"name": "refunds", "cases": 1, "release": "2.0"})
    admin.post(
        f"/experiments/{made['id']}/trials", {"trials": [{"case_id": "a", "position": 0, "outcome": "pass"}]}
    )
    settle(admin)
    expected = {
        "outer": ("unsupported", "supported", "partial"),
        "inner": ("contradicted", "unsupported", "partial"),
        "watched": ("contradicted", "unsupported", "partial"),
        "open": ("contradicted", "contradicted", "partial"),
        "unclear": ("partial", "partial", "partial"),
        "silent": ("unsupported", "unsupported", "partial"),
        "misspelt": ("unsupported", "unsupported", "unsupported"),
    }
    cases = {name: case_of(admin, name, release="2.0") for name in expected}
    weighed = itemgetter("writes_guarded", "guardrails_enforced", "experiments_passed")
    assert {name: weighed(states(case)) for name, case in cases.items()} == expected
    assert states(cases["inner"])["evidence_sealed"] == "unsupported"
    assert [one["agents"] for one in cases["inner"]["guardrails"]] == [["outer"]]
    doubted = [cases["unclear"]["claims"][place] for place in (0, 2, 6)]
    assert [len(runs_of(admin, claim["evidence"][-1])) for claim in doubted] == [1, 1, 4]


def test_scores_experiments_and_resolved_incidents_are_weighed(admin):
    good, bad, unjudged = passed(), blocked().execute(), GuardedRun()
    send(admin, good, bad, unjudged)
    settle(admin)
    with Client(admin.server.url, key=admin.key) as client:
        client.scores.add(good.trace_id, "kind words", "pass")
        for outcome in "fail", "pass":
            made = admin.post("/experiments", {"name": "refunds", "cases": 1, "release": "2.0"})
            admin.post(
                f"/experiments/{made['id']}/trials",
                {"trials": [{"case_id": "a", "position": 0, "outcome": outcome}]},
            )
        case = client.safety_cases.get("refunds", "2.0")
        assert [states(case)[name] for name in ("evaluations_passed", "experiments_passed")] == [
            "partial",
            "supported",
        ]
        [incident] = case["incidents"]
        assert runs_of(admin, incident["runs"]) == {bad.trace_id}
        client.incidents.resolve(incident["id"])
        assert states(client.safety_cases.get("refunds"))["no_open_incidents"] == "supported"
        client.scores.add(unjudged.trace_id, "kind words", "fail")
        case = client.safety_cases.get("refunds", until=datetime.now(UTC))
    assert states(case)["evaluations_passed"] == states(case)["no_open_incidents"] == "contradicted"
    assert all(
        len(runs_of(admin, figure)) == figure["runs"]
        for figure in figures_in([case["evaluations"], case["incidents"], case["claims"][5]])
    )


def test_drift_from_a_manifest_contradicts_it(admin):
    guarded, bare, old = passed(), GuardedRun().propose().allow().execute(), passed("refunds", "1.0")
    send(admin, guarded, bare, old, passed("refunds", "0.9"))
    for release in "1.0", "2.0":
        admin.post("/manifests", {"agent": "refunds", "release": release, "guardrails": {"limit": {}}})
    settle(admin)
    drafted = case_of(admin, release="1.0")["claims"][8]
    assert (drafted["state"], runs_of(admin, drafted["evidence"][-1])) == ("partial", {old.trace_id})
    declared = datetime.now(UTC).isoformat()
    later = passed("refunds", "1.0")
    delay_ns = time.time_ns() - later.root.start_ns
    for span in later.spans:
        span.start_ns += delay_ns
    send(admin, later)
    settle(admin)
    assert states(case_of(admin, release="1.0", since=declared))["matches_manifest"] == "supported"
    case = case_of(admin)
    assert states(case)["matches_manifest"] == "contradicted"
    assert [runs_of(admin, figure) for figure in case["drift"]] == [{bare.trace_id}]
    before = datetime.fromtimestamp(bare.root.start_ns / 1e9 + 0.001, UTC).isoformat()
    assert "no manifest covers release 0.9" in case_of(admin, since=before)["claims"][8]["reason"]


def test_an_edit_that_an_audit_found_contradicts_the_seal(admin):
    send(admin, run := passed())
    admin.put(f"/traces/{run.trace_id}/review", {"outcome": "bad"})
    in_records(admin.server, "UPDATE reviews SET outcome = 'good' WHERE trace_id = :id", id=run.trace_id)
    audit(admin)
    case = case_of(admin)
    assert (states(case)["evidence_sealed"], case["ledger"]["discrepancies"]) == ("contradicted", 1)


def test_erased_and_expired_runs_leave_the_figures_and_are_said_to_be_missing(admin):
    send(admin, passed(), unguarded(**{"user.id": "customer-7731"}))
    settle(admin)
    completed(admin, admin.post("/erasures", {"user_id": "customer-7731"}))
    case = case_of(admin)
    assert (totals(case)["unguarded"], gaps(case)["erased_runs"]) == (0, [])
    assert [name for name, state in states(case).items() if state == "supported"] == ["evidence_sealed"]
    assert case["claims"][0]["reason"] == "Nothing contradicts it, but an erasure may have removed runs."
    swept(admin, content_days=AT_ONCE, traces_days=AT_ONCE, evidence_days=AT_ONCE)
    case = case_of(admin)
    assert (totals(case)["sent"], "expired_runs" in gaps(case)) == (0, True)
    assert admin.get("/guardrails")["items"] == admin.get("/filter/values", field="write.tool")["items"] == []
    admin.put("/retention", {})
    send(admin, passed())
    settle(admin)
    assert "some of the period's runs have expired" in case_of(admin)["claims"][0]["reason"]


def test_a_run_that_is_not_yet_analysed_supports_nothing(tmp_path):
    with RunningServer(tmp_path, settle_seconds=3600) as server:
        send(server, run := passed())
        case = case_of(server)
        assert (case["is_current"], set(states(case).values())) == (False, {"unsupported"})
        assert runs_of(server, gaps(case)["not_analysed"][0]) == {run.trace_id}
        asked = "safety-case", "refunds", "--max-wait=0", "--require=writes_guarded", f"--url={server.url}"
        assert "not yet analysed. Give --max-wait more time" in CliRunner().invoke(app, asked).stderr
