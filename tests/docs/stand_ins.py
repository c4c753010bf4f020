"""What each page takes for granted. A stand-in yields while its page is followed, then checks the result."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

from docs.reader import day_of_runs
from standardwebhooks import Webhook
from support.receiver import Receiver
from support.removal import until
from support.spans import TestSpan, trace_request

import butfor
from butfor import contract_tests
from butfor.prompts import cache
from docs import app

STAND_INS = {}


def page(*names):
    return lambda function: STAND_INS.update(dict.fromkeys(names, contextmanager(function)))


def in_payments(*statement):
    with closing(sqlite3.connect("payments.db")) as database, database:
        database.execute(*statement)


def otlp_json(name):
    return json.dumps(trace_request([TestSpan(name)]))


@page("getting-started")
def getting_started(reader):
    def run_agent(question):
        reader.names["issue_refund"]("B-2001", 5990)

    def final_states():
        reader.type("butfor reconcile reconcilers.toml --once")
        [run] = reader.client.search("B-2001")
        return [action["final_state"] for action in reader.client.explanation(run["trace_id"])["actions"]]

    reader.send_runs()
    in_payments("CREATE TABLE refunds (order_id, cents)")
    payments = SimpleNamespace(refund=lambda *row: in_payments("INSERT INTO refunds VALUES (?, ?)", row))
    reader.names |= {"payments": payments, "run_agent": run_agent}
    butfor.init("shop")
    yield
    until(final_states, lambda states: states == ["confirmed"])


@page("api", "explanations", "incidents", "ledger", "metrics", "registry", "safety-case", "sampling")
def with_runs(reader):
    reader.send_runs()
    reader.names["client"] = reader.client
    yield


@page("access", "backup")
def managing(reader):
    reader.manage_the_server()
    (reader.folder / "backups").mkdir()
    reader.own_values["/backups"] = "backups"
    yield


@page("alerts")
def alerts(reader):
    reader.manage_the_server()
    secret, body, now = "whsec_" + "a" * 32, '{"type": "alert.test"}', datetime.now(UTC)
    headers = {"webhook-id": "n-1", "webhook-timestamp": str(int(now.timestamp()))}
    headers["webhook-signature"] = Webhook(secret).sign("n-1", now, body)
    request = SimpleNamespace(body=body, headers=headers)
    reader.names |= {"client": reader.client, "secret": secret, "request": request}
    with Receiver() as on_call:
        reader.own_values["https://ops.example.com"] = on_call.url
        yield
    assert on_call.posted[0].json["type"] == reader.names["notice"]["type"]


@page("contract-tests")
def contract_tests_page(reader):
    shutil.copy("app.py", "agent.py")
    reader.own_values["-- python"] = f"-- {sys.executable}"
    reader.names["agent"] = SimpleNamespace(run=app.answer)
    with contract_tests.watch(accept=True) as watched:
        app.answer("Refund order A-7")
        watched.check("refund.contract.yaml")
    yield
    with contract_tests.watch() as watched:
        reader.names["test_the_trace_is_whole"](watched)


@page("datasets")
def datasets(reader):
    reader.send_runs()
    reader.type("butfor review A-2011 good")
    reader.write("cases.csv", "question,answer\nWhen are you open?,On weekdays.\n")
    yield
    assert reader.names["report"].case.source_trace_id == reader.bad_run


@page("development")
def development(reader):
    yield
    names, raw = reader.names, SimpleNamespace(attributes={"acme.in": '{"sum": 5000}'})
    names["DIALECT"].describe(raw, span := SimpleNamespace())
    payment = SimpleNamespace(arguments=names["DIALECT"].read(raw, span).input, step=None)
    assert len(list(names["detect"](SimpleNamespace(sent_writes=lambda: [payment])))) == 1


@page("doctor")
def doctor(reader):
    reader.send_runs()
    reader.write("traces.json", otlp_json("refund"))
    yield


@page("drills")
def drills(reader):
    answer = {"component": "memory", "authority": "nobody", "final_state": "confirmed"}
    reader.names["investigate"] = lambda client, symptom: answer
    yield


@page("evaluation", "judges")
def scoring(reader):
    reader.send_runs()
    span_id = reader.client.trace(reader.bad_run)["spans"][0]["span_id"]
    reader.names |= {"trace_id": reader.bad_run, "span_id": span_id}
    yield
    assert list(reader.client.scores.all(outcome="pass"))


@page("evaluators")
def evaluators(reader):
    reader.send_runs()
    reader.names["trace_id"] = reader.bad_run
    reader.write("checks.json", '{"type": "no_error"}')
    reader.write("my_checks.py", "def is_brief(output):\n    return len(output) < 200\n")
    yield
    names = reader.names
    results = names["evaluators"].evaluate_all([*names["checks"], names["is_brief"]], names["run"])
    assert [result.outcome for result in results] == ["pass", "fail", "pass", "pass"]


@page("experiments")
def experiments(reader):
    reader.send_runs()
    reader.type("butfor datasets make-case A-2022 --dataset refunds")
    reader.type("butfor datasets export refunds -o cases.jsonl")
    yield
    assert reader.names["compare"](reader.names["before"], reader.names["after"]).counts["fixed"] == 1
    done = subprocess.run([sys.executable, "-m", "pytest", "test_refunds.py"], capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


@page("export")
def export(reader):
    reader.send_runs()
    reader.manage_the_server()
    reader.monkeypatch.setenv("VENDOR_KEY", "Bearer key")
    reader.names |= {"butfor": butfor, "last_monday": datetime(2026, 3, 9, tzinfo=UTC)}
    with Receiver() as vendor:
        reader.own_values["https://otlp.example.com"] = vendor.url
        yield
        reader.type("butfor forwarding remove vendor")
    assert (reader.folder / "runs.parquet").read_bytes().startswith(b"PAR1")


@page("feedback")
def feedback(reader):
    reader.send_runs()
    yield
    assert {item["kind"] for item in reader.client.feedback.all()} >= {"rating", "retry", "correction"}


@page("guardrails")
def guardrails(reader):
    reader.send_runs()
    reader.write("guardrails.json", '{"type": "secrets"}')
    reader.write("my_checks.py", "def is_brief(answer):\n    return len(answer) < 200\n")
    yield


@page("playground")
def playground(reader):
    reader.client.prompts.save("support", "Answer this: {{question}}")
    reader.type("butfor prompts promote support@1")
    reader.write("tickets.csv", "question\nWhere is my order?\n")
    reader.type("butfor datasets import tickets tickets.csv")
    reader.client.evaluators.save("truthful", {"type": "judge", "ready": "truthful_outcome"})
    yield
    assert "Where is my order?" in reader.names["answer"]["text"]


@page("prompts")
def prompts(reader):
    def create(messages, **_):
        return SimpleNamespace(choices=[SimpleNamespace(message=SimpleNamespace(**messages[-1]))])

    reader.write("prompts/refund-agent.prompt.yaml", "text: Answer {{question}}\n")
    reader.type("butfor prompts push --label production")
    reader.admin.send(TestSpan("chat", {"butfor.kind": "llm", "butfor.artifact.prompt.refund-agent": "2"}))
    reader.names["openai"] = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    yield
    reader.type("butfor prompts promote refund-agent@2")
    try:
        assert reader.names["answer"]("Where is my refund?") == "Where is my refund?"
    finally:
        cache.forget_all()


@page("reconcilers")
def reconcilers(reader):
    in_payments("CREATE TABLE refunds (id, order_id, cents)")
    reader.monkeypatch.setenv("PAYMENTS_READONLY_URL", "sqlite:///payments.db")
    for name in "HELPDESK_PASSWORD", "BILLING_TOKEN", "DIRECTORY_TOKEN":
        reader.monkeypatch.setenv(name, "a-secret")
    members = [{"login": "ann"}, {"login": "bo"}]
    reader.names["Directory"] = lambda token: SimpleNamespace(members=lambda group: members)
    yield
    assert reader.names["memberships"]("a-secret", "bo", "staff") == [{"login": "bo"}]


@page("retention")
def retention(reader):
    reader.send_runs()
    reader.admin.send(TestSpan("refund", {"butfor.task.id": "refund-1042"}))
    [incident] = until(lambda: reader.admin.get("/incidents"), lambda now: not now["lag_seconds"])["items"]
    reader.own_values["4f1c09ab77d2e310"] = incident["id"]
    yield


@page("sending")
def sending(reader):
    (reader.folder / "traces.jsonl.gz").write_bytes(gzip.compress(otlp_json("refund").encode()))
    (reader.folder / "export.pb").write_bytes(day_of_runs())
    reader.write(
        "conversations/1.json", '[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hi"}]'
    )
    yield
    assert len(list(reader.client.runs())) == 9
