"""Rules on a real server, with a real receiver."""

import json
import re
import time
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from standardwebhooks import Webhook
from support.alerts import AT_ONCE, Payout, alert_about, eventually, runs_at
from support.evaluated import client_of
from support.spans import chat, unique
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import ButforError, Client

HOUR_NS = 3600 * 10**9


def runs_filter(alert):
    return parse_qs(urlsplit(alert["evidence"][-1]["url"]).query)["filter"][0]


def hook(watched, receiver, name="on-call"):
    path = f"/{unique('secret')}"
    return path, watched.alerts.destinations.add(name, "webhook", url=receiver.url + path)["secret"]


def test_duplicates_are_told_once_by_cause_and_again_only_when_they_come_back(watched, receiver):
    alerts, (path, secret) = watched.alerts, hook(watched, receiver)
    history, late = Payout("history"), Payout("late")
    watched.pay(history, times=2)
    watched.pay(late, times=0)
    for kind in ("incident", "duplicated_write"):
        alerts.rules.create({"kind": kind}, destinations=["on-call"], **AT_ONCE)
    mute = alerts.mutes.add(timedelta(hours=1))
    imported = [Payout(start_ns=time.time_ns() - (900 + number) * HOUR_NS) for number in range(25)]
    watched.pay(*imported, times=2)
    watched.observe(late, times=2)

    def counts():
        return {one["labels"]["workflow"]: (one["count"], len(one["rules"])) for one in watched.firing()}

    eventually(lambda: counts() == {"refunds": (25, 2), "late": (1, 1)})  # its run is older than the rules
    assert {one["kind"] for one in watched.firing()} == {"duplicated_write"}
    assert [(one["told"], bool(one["muted_until"])) for one in alerts.all()] == [([], True)] * 2
    alerts.mutes.end(mute["id"])
    (posted,) = receiver.wait_for(path)
    notice = Webhook(secret).verify(posted.body, posted.headers)
    told = {one["labels"]["workflow"]: one for one in notice["data"]["alerts"]}
    refunds = told["refunds"]
    assert (notice["type"], refunds["count"], len(refunds["rules"]), len(told)) == ("alert.firing", 25, 2, 2)
    assert (
        f"/runs/{imported[0].trace_id}/explanation?project={watched.project.id}"
        in refunds["evidence"][0]["url"]
    )
    assert imported[0].words not in posted.body.decode()

    assert alerts.resolve(refunds["id"])["resolution"] == "by_a_person"
    watched.client.incidents.resolve(told["late"]["labels"]["incident"])
    ended = [one.json["data"]["alerts"][0]["resolution"] for one in receiver.wait_for(path, 3)[1:]]
    assert ended == ["by_a_person", "incident_resolved"]

    watched.pay(Payout(start_ns=time.time_ns()), times=2)
    (again,) = receiver.wait_for(path, 4)[3].json["data"]["alerts"]
    assert (again["count"], again["labels"]["incident"]) == (1, refunds["labels"]["incident"])
    assert [one["id"] for one in watched.firing()] == [again["id"]]
    for kind in ("incident", "duplicated_write"):
        previewed = alerts.rules.preview({"kind": kind, "filter": "workflow != refunds"})["firings"]
        assert {one["labels"]["workflow"] for one in previewed} == {"history", "late"}


def test_an_unverified_write_fires_until_it_is_confirmed_or_dealt_with(watched):
    watched.pay(Payout("history"), times=0)
    condition = {"kind": "unverified_write", "after_seconds": 0, "tool": "refund"}
    watched.alerts.rules.create(condition, **AT_ONCE)
    watched.alerts.rules.create(condition | {"after_seconds": 3600, "filter": "workflow = patient"})
    watched.pay(Payout(), Payout(), confirmed := Payout("confirmed"), times=0)
    eventually(lambda: sorted(one["count"] for one in watched.firing()) == [1, 2])
    (refunds,) = [one for one in watched.firing() if one["count"] == 2]
    assert (refunds["labels"], len(refunds["rules"])) == ({"workflow": "refunds", "tool": "refund"}, 1)
    assert len(list(watched.client.runs(runs_filter(refunds)))) == 2

    watched.alerts.resolve(refunds["id"])
    watched.observe(confirmed, times=1)
    watched.pay(latest := Payout(), times=0)
    eventually(lambda: [one["trace_ids"] for one in watched.firing()] == [[latest.trace_id]])
    assert watched.alerts.rules.preview(condition)["count"] == 2


def test_metrics_and_budgets_fire_and_can_be_previewed(unsettled_server):
    workflow, now_ns = unique("flow"), time.time_ns()
    this_hour = now_ns // HOUR_NS * HOUR_NS
    usual = [
        runs_at(this_hour - hours * HOUR_NS + 1, 12, 12 * (hours == 4), workflow) for hours in range(3, 11)
    ]
    failing = runs_at(now_ns - 10**9, 12, 12, workflow, **{"user.id": "ana"})
    paid = failing[0].child("chat", chat(tokens=(10**7, 0)), start_ns=now_ns - 10**9)
    unsettled_server.send(*(run for runs in usual for run in runs), *failing, paid)
    ours = {"filter": f"workflow = {workflow}"}
    errors = {"kind": "threshold", "metric": "error_rate", "threshold": 0.5, "split": "user", **ours}
    change = {"kind": "change", "metric": "error_rate", **ours}
    budget = {"kind": "budget", "usd": 1.6, **ours}
    with Client(unsettled_server.url, "") as client:
        rules = client.alerts.rules
        made = [rules.create(one)["id"] for one in (errors, budget, errors | {"hold_seconds": 600})]
        found = eventually(
            lambda: len(alerts := list(client.alerts.all("firing", "pending"))) == 3 and alerts
        )
        assert sorted((one["state"], one["title"]) for one in found) == [
            ("firing", "Error rate is above 50% for user “ana”"),
            ("firing", "Spend has reached 80% of the monthly budget"),
            ("pending", "Error rate is above 50% for user “ana”"),
        ]
        assert len(list(client.runs(runs_filter(found[0])))) == 12
        with pytest.raises(ButforError, match="resolves by itself"):
            client.alerts.resolve(found[-1]["id"])

        for condition in errors | {"window_seconds": 3600, "split": None}, change:
            first = rules.preview(condition)["firings"][-1]
            assert first["at"][:13] == time.strftime(
                "%Y-%m-%dT%H", time.gmtime(this_hour // 10**9 - 3 * 3600)
            )
        assert rules.preview(budget)["count"] == 1
        assert rules.preview({"kind": "silence", "after_seconds": 7200, "workflow": workflow})["count"] == 1
        assert "week" in rules.preview(change | {"metric": "runs"})["note"]
        for rule_id in made:
            rules.delete(rule_id)
        assert [one["resolution"] for one in client.alerts.all()] == ["rule_stopped"] * 2


def test_a_judge_that_differs_from_people_fires(watched):
    client, runs = watched.client, runs_at(time.time_ns(), 3)
    client.evaluators.save("tone", {"type": "judge", "rubric": "Is it kind?"})
    condition = {"kind": "judge_disagreement", "threshold": 0.5, "min_samples": 3}
    watched.alerts.rules.create(condition)
    watched.manager.send(*runs)
    for run, label in zip(runs, ("pass", "fail", "fail"), strict=True):
        client.scores.evaluate(run.trace_id, ["tone"])
        client.calibration.label("tone", run.trace_id, label)
    (alert,) = eventually(watched.firing)
    assert alert["summary"].startswith("It differs on 2 of the 3 runs (66.7%)")
    assert alert["evidence"][0]["url"] == "/evaluation/calibration?evaluator=tone"
    assert watched.alerts.rules.preview(condition)["count"] == 1


@pytest.mark.parametrize(
    ("condition", "mistake"),
    [
        ({"kind": "threshold", "metric": "error_rate", "threshold": 5}, "For 5%, give 0.05"),
        ({"kind": "threshold", "metric": "runs", "threshold": 5, "split": "sentiment"}, "cannot be split"),
        ({"kind": "change", "metric": "runs", "window_seconds": 420}, "divide a day"),
        ({"kind": "budget", "usd": 5, "time_zone": "../etc"}, "no time zone"),
        ({"kind": "incident", "filter": "colour = red"}, "colour"),
        ({"kind": "judge_disagreement", "evaluator": "nobody"}, "No evaluator"),
    ],
)
def test_a_mistake_in_a_rule_is_named(server, condition, mistake):
    assert mistake in server.http.post("/api/v1/alert-rules", json={"condition": condition}).json()["detail"]


def test_only_who_manages_the_server_says_where_it_sends_and_no_secret_comes_back(watched, receiver):
    path, secret = hook(watched, receiver)
    watched.alerts.destinations.change("on-call", headers={"Authorization": "Bearer hunter2hunter2"})
    with client_of(watched.project.caller("admin")) as admin:
        for refused in (
            lambda: admin.alerts.destinations.add("mine", "slack", url=receiver.url),
            lambda: admin.alerts.destinations.change("on-call", url=receiver.url),
            lambda: admin.alerts.destinations.test("on-call"),
        ):
            with pytest.raises(ButforError, match="manages the server"):
                refused()
        admin.alerts.rules.create(
            {"kind": "incident", "filter": 'text ~ "private"'}, destinations=["on-call"]
        )
        watched.alerts.destinations.test("on-call")
        shown = json.dumps([admin.alerts.destinations.all(), list(admin.access_log.all())])
    assert receiver.at(path)[0].headers["authorization"] == "Bearer hunter2hunter2"
    assert "create_alert_destination" in shown
    assert [one for one in (path, secret, "hunter2") if one in shown] == []
    assert "private" not in str(watched.project.caller("viewer").get("/alert-rules"))
    assert (
        watched.alerts.destinations.change("on-call", url=f"{receiver.url}/elsewhere")["header_names"] == []
    )


def test_the_commands_set_up_a_rule_and_show_its_alert(watched, receiver, relay):
    def butfor(command, *more, status=0, typed=None):
        settings = {"BUTFOR_URL": watched.client.url, "BUTFOR_KEY": watched.manager.key, "COLUMNS": "200"}
        settings["BUTFOR_PROJECT"] = watched.project.id
        result = CliRunner().invoke(
            app, ["alerts", *command.split(), *more], typed, settings, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output

    path = f"/{unique('chat')}"
    receiver.answers[path] = [(302, {"location": f"{receiver.url}/followed"})]
    assert path not in butfor("destinations add chat slack -", typed=f"{receiver.url}{path}\n")
    assert "redirect" in butfor("destinations test chat", status=1)
    assert "needs a relay" in butfor("destinations add mail email ops@team.test", status=3)
    own = ("host=127.0.0.1", f"port={relay.port}", "security=none", "sender=b@a.test")
    butfor("destinations add mail email ops@team.test", *(f"--relay={setting}" for setting in own))
    butfor("destinations change mail ana@team.test,bo@team.test")
    assert "delivered" in butfor("destinations test mail")
    assert [one["X-RcptTo"] for one in relay.mail] == ["ana@team.test, bo@team.test"]
    assert "There are: chat" in butfor("rules create incident --to chta", status=3)
    watched.manager.send(*runs_at(time.time_ns() - 10**9, 4, 2))
    rule = json.loads(
        butfor("rules create threshold metric=error_rate above=25% min-samples=4 --to chat --group 0 --json")
    )

    assert "Error rate is above 25%" in receiver.wait_for(path, 2)[1].json["text"]
    (alert,) = json.loads(butfor("--json"))
    assert "/runs?filter=" in butfor("show", alert["id"])
    assert "It was 50% in the 15 minutes" in butfor("")
    assert "workflow=search" in butfor("mute 2h workflow=search") and "workflow=search" in butfor("mutes")
    assert "above 90% over 1 hour" in butfor("rules change", rule["id"], "above=0.9", "window=1h")
    assert "would have raised no alert" in butfor("rules preview silence after=1d")
    assert "paused" in butfor("rules pause", rule["id"])
    assert receiver.wait_for(path, 3)[2].json["text"].startswith("*Resolved: ")
    assert "redirect" in butfor("deliveries --state failed") and not receiver.at("/followed")


def test_even_a_short_name_is_erased_and_what_named_a_user_expires_with_traces(watched):
    watched.manager.send(
        *(run for user in ("bo", "al") for run in runs_at(time.time_ns(), 1, **{"user.id": user}))
    )
    (rule,) = alert_about(watched.manager, "For everyone")["rules"]
    watched.client.erasures.start("bo")
    eventually(lambda: {one["labels"]["user"] for one in watched.alerts.all()} == {"[erased]", "al"})
    assert not re.search(r"\bbo\b|%20bo", str([*watched.alerts.all(), *watched.alerts.deliveries.all()]))

    watched.alerts.rules.delete(rule["id"])
    watched.alerts.destinations.remove("paused")
    watched.client.retention.set(traces_days=1e-9)
    eventually(lambda: not [*watched.alerts.all(), *watched.alerts.deliveries.all()])
