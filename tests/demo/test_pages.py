"""The pages of the demo have something to show. Those about sign-in are left out."""

from butfor import guardrails
from butfor.demo.calibration import JUDGE, SIGNED_AS


def test_each_pages_main_request_gives_data(demo):
    client = demo.client
    trial = guardrails.untrusted_target(trusted=["lookup_order.payment_method"], on_error="closed")
    replies = {
        "incidents": client.incidents.all("open"),
        "resolved incidents": client.incidents.all("resolved"),
        "runs": client.runs(limit=1),
        "sessions": client.sessions(limit=1),
        "users": client.users(limit=1),
        "blast radius": client.blast_radius("artifact", "prompt.refunds", "2")["runs"],
        "what changed": client.what_changed()["factors"],
        "drills": client.drills.scoreboard()["participants"],
        "agents": client.agents.all()["items"],
        "doctor": client.doctor()["workflows"],
        "prompts": client.prompts.all(),
        "prompt monitor": client.prompt_usage.hits(limit=1),
        "playground": client.playground.models(),
        "datasets": client.datasets.all(),
        "experiments": client.experiments.all(),
        "scores": client.scores.all(limit=1),
        "evaluators": client.evaluators.all(),
        "rules": client.rules.all(),
        "labelling": client.calibration.queue(JUDGE)["runs"],
        "calibration": client.calibration.runs(JUDGE),
        "feedback": client.feedback.all(limit=1),
        "guardrails": client.guardrails.activations(limit=1),
        "guardrail trial": client.guardrail_trials.run(trial, "workflow = refunds", limit=20)["items"],
        "safety case": client.safety_cases.get("refund-specialist", "5.2.0")["writes"],
        "access log": client.access_log.all(limit=1),
        "erasures": [one for one in client.erasures.all() if one["masked"]],
        "capture report": client.capture.report()["libraries"],
        "dashboards": client.dashboards.all(),
        "alerts": client.alerts.all("firing"),
        "alert rules": client.alerts.rules.all(),
        "mutes": client.alerts.mutes.all(),
        "deliveries": client.alerts.deliveries.all(),
        "destinations": client.alerts.destinations.all(),
        "status": client.reconcilers.all()["items"],
        "tools": client.tools.all(),
        "sampling": client.sampling.get()["rules"],
        "forwarding": [one for one in client.forwarding.all()["items"] if one["sent"] and not one["failure"]],
        "holds": client.holds.all(),
    }
    assert [page for page, items in replies.items() if not list(items)] == []

    charts = client.dashboards.get("Overview")["charts"]
    splits = {metric: chart["split"] for chart in charts for metric in chart["metrics"]}
    answers = client.metrics.query({"metric": metric, "split": split} for metric, split in splits.items())
    assert [one["metric"] for one in answers if not any(series["total"] for series in one["series"])] == []
    (runs,) = client.metrics.get("runs", bucket="2h")["series"]
    assert all(runs["values"][1:-1])


def test_what_the_script_says_and_labels_is_marked_as_its_own(demo):
    client = demo.client
    (paid_twice,) = client.search("A-2016")
    opinion = client.judges.ask_second_opinion(paid_twice["trace_id"])
    assert opinion["category"] == "downstream_ambiguity"
    judged = client.calibration.runs(JUDGE, "all")
    said = [client.playground.run("Hello")["text"], opinion["reasoning"]]
    assert all("the demo's script" in one for one in said + [run["judge"]["reasoning"] for run in judged])
    assert {label["labeller"] for label in client.calibration.labels(JUDGE)} == {SIGNED_AS}
    assert client.calibration.report(JUDGE)["versions"][0]["matrix"] == [[6, 0], [2, 2]]
    assert [(one["participant"], one["result"]["passed"]) for one in client.drills.all()] == [
        (SIGNED_AS, True)
    ]
