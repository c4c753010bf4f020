"""With --json, commands print one JSON value: from making a thing to taking it away."""

import json
import shlex

import pytest
from support.projects import Project
from support.spans import TestSpan, agent, tool
from typer.testing import CliRunner

from butfor.cli import app

# A line with fields that its value must have. ID is the `id` of the last value that had one.
LIVES = {
    "prices": [
        ("prices set own --input-usd 1 --output-usd 2", {"model": "own", "input": 1, "output": 2}),
        ("prices unset own", {"model": "own", "removed": True}),
    ],
    "tools": [
        ("tools set pay write", {"name": "pay", "effect": "write"}),
        ("tools unset pay", {"name": "pay", "removed": True}),
    ],
    "runs": [
        ("show RUN", {"trace_id": "RUN", "status": "ok"}),
        ("explain RUN", {"trace_id": "RUN", "root_cause": None}),
        ("review RUN good", {"trace_id": "RUN", "outcome": "good"}),
        ("export runs --output runs.csv", {"path": "runs.csv"}),
        ("bundle RUN --output run.zip", {"path": "run.zip"}),
        ("agents assign helper payments", {"agent": "helper", "part": None, "owner": "payments"}),
    ],
    "filters": [
        ("filters save slow 'status = error'", {"name": "slow", "filter": "status = error"}),
        ("filters show slow", {"name": "slow"}),
        ("filters delete slow --yes", {"name": "slow", "deleted": True}),
    ],
    "dashboards": [
        ("dashboards add-chart own cost", {"name": "own"}),
        ("dashboards change own --name ours", {"name": "ours"}),
        ("dashboards delete ours --yes", {"name": "ours", "deleted": True}),
    ],
    "datasets": [
        ("datasets create cases", {"name": "cases", "cases": 0}),
        ("datasets add-runs cases RUN", {"name": "cases", "added": 1}),
        ("datasets show cases", {"source_trace_id": "RUN"}),
        ("datasets export cases --output cases.jsonl", {"path": "cases.jsonl"}),
        ("datasets import cases cases.jsonl", {"name": "cases", "added": 0}),
        ("datasets delete cases --yes", {"name": "cases", "deleted": True}),
    ],
    "evaluators": [
        ("""evaluators save sound --spec '{"type": "no_error"}' """, {"name": "sound", "version": 1}),
        ("evaluators show sound", {"name": "sound"}),
        ("rules create sound", {"state": "running"}),
        ("rules pause ID", {"id": "ID", "state": "paused"}),
        ("rules delete ID --yes", {"id": "ID", "deleted": True}),
        ("scores add RUN tone pass", {"trace_id": "RUN", "outcome": "pass"}),
        ("scores retry", {"queued": 0}),
        ("evaluators archive sound", {"name": "sound"}),
    ],
    "feedback": [
        ("feedback add RUN --rating good", {"trace_id": "RUN"}),
        ("feedback remove ID", {"id": "ID", "removed": True}),
    ],
    "alerts": [
        ("alerts mute 1h --all --reason repairs", {"reason": "repairs"}),
        ("alerts unmute ID", {"id": "ID", "ended": True}),
        ("alerts rules create duplicated_write --name twice", {"name": "twice"}),
        ("alerts rules delete ID --yes", {"id": "ID", "deleted": True}),
    ],
    "holds": [
        ("holds place --run RUN --reason dispute", {"state": "active"}),
        ("holds release ID --yes", {"id": "ID", "state": "released"}),
    ],
    "issuers": [
        ("issuers keygen own.pem", {"private_key": "own.pem"}),
        ("issuers add own own.pem.pub --for decisions", {"name": "own"}),
        ("issuers remove own", {"name": "own", "removed": True}),
    ],
    "keys": [
        ("keys create viewer", {"role": "viewer"}),
        ("keys revoke ID", {"id": "ID", "state": "revoked"}),
    ],
    "capture": [("capture reset-report", {"reset": True})],
}


@pytest.fixture(scope="module")
def admin_and_run(guarded_server):
    admin = Project(guarded_server).caller("admin")
    root = TestSpan("ask", agent("helper", "Hello?", "Hello."))
    admin.send(root, root.child("pay", tool("pay", {"order": "A-1"})))
    return admin, root.trace_id


@pytest.mark.parametrize("life", LIVES)
def test_each_step_prints_its_value(life, admin_and_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    admin, trace_id = admin_and_run
    known, settings = {"RUN": trace_id}, {"BUTFOR_URL": admin.server.url, "BUTFOR_KEY": admin.key}
    for line, fields in LIVES[life]:
        words = [known.get(word, word) for word in shlex.split(line)]
        done = CliRunner().invoke(app, [*words, "--json"], env=settings, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        printed = json.loads(done.stdout)
        [value] = printed if isinstance(printed, list) else [printed]
        wanted = {name: known.get(one, one) for name, one in fields.items()}
        assert {name: value.get(name, ...) for name in fields} == wanted, line
        known["ID"] = value.get("id", known.get("ID"))
