import csv
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

import pytest
from support.projects import ADMIN_KEY, Caller
from support.spans import TestSpan, agent, unique
from typer.testing import CliRunner

from butfor.cli import app
from butfor.cli.projects import Role
from butfor.server.model.scope import RIGHTS_OF


@pytest.fixture
def butfor(project):
    def run(*arguments, key=ADMIN_KEY, status=0):
        settings = {"BUTFOR_URL": project.server.url, "BUTFOR_KEY": key, "BUTFOR_PROJECT": project.id}
        result = CliRunner().invoke(app, arguments, env=settings | {"COLUMNS": "200"}, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_a_project_is_made_renamed_and_listed(butfor):
    name = unique("shop")
    assert f"BUTFOR_PROJECT={name} " in butfor("projects", "create", name.upper()).stdout
    butfor("projects", "rename", name, f"[bold]{name}")
    assert re.search(rf"{name} +\[bold\]{name}", butfor("projects").stdout)


def test_a_key_is_printed_alone_listed_and_revoked_by_name(butfor, project):
    grant = ("--name", "CI", "--tenant", "acme", "--without", "content", "--expires", "90d")
    holder = Caller(project.server, butfor("keys", "create", "developer", *grant).stdout.strip())
    me = holder.get("/me")
    assert (me["project"]["id"], me["tenant"], "content" in me["rights"]) == (project.id, "acme", False)
    (listed,) = json.loads(butfor("keys", "--json").stdout)
    left = datetime.fromisoformat(listed["expires_at"]) - datetime.now(UTC)
    assert timedelta(days=89, hours=23) < left < timedelta(days=90)
    assert "developer without content" in butfor("keys").stdout

    butfor("keys", "revoke", "CI")
    assert "revoked on" in butfor("runs", key=holder.key, status=3).stderr
    assert "no key in force" in butfor("keys").stderr
    assert "revoked" in butfor("keys", "--all").stdout


def test_mistakes_are_explained(butfor, project):
    twins = [project.caller("viewer", name="twin") for _ in range(2)]
    assert twins[0].key_id in butfor("keys", "revoke", "twin", status=3).stderr
    assert "no key with that id" in butfor("keys", "revoke", "other", status=3).stderr
    assert (
        "neither a length of time" in butfor("keys", "create", "viewer", "--expires", "soon", status=2).stderr
    )
    assert "“govern”" in butfor("keys", key=twins[0].key, status=3).stderr


def test_the_log_is_searched_and_exported(butfor, project, tmp_path):
    user, auditor = unique("user"), project.key("auditor")
    span = TestSpan("agent", agent("helper", "Hello") | {"user.id": user})
    project.caller("ingest").send(span)
    project.caller("developer", name="=Ada").get(span.path)

    shown = butfor("access-log", "--identifier", user, "--since", "1h", key=auditor).stdout
    assert re.search(rf"=Ada .* read +get_span +{span.trace_id}", shown)
    file = tmp_path / "reads.csv"
    butfor("access-log", "--action", "span", "--output", str(file), key=auditor)
    (row,) = csv.DictReader(file.read_text("utf-8-sig").splitlines())
    assert (row["actor_name"][:5], row["target"]) == ("'=Ada", span.trace_id)

    whole = file.read_bytes()
    butfor("access-log", "--output", str(file), key=project.key("viewer"), status=3)
    assert [found.read_bytes() for found in tmp_path.iterdir()] == [whole]


def test_an_ingest_key_imports_a_transcript_once(butfor, project, tmp_path):
    file, key = tmp_path / "chat.json", project.key("ingest", tenant="acme")
    file.write_text(
        json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}])
    )
    reports = [json.loads(butfor("import", str(file), "--json", key=key).stdout) for _ in range(2)]
    assert [report["known_conversations"] for report in reports] == [0, 1]
    developer = project.caller("developer")
    (run,) = developer.get("/runs")["items"]
    trace = developer.get(f"/traces/{run['trace_id']}")
    assert (trace["tenant"]["value"], trace["tenant"]["verified"]) == ("acme", True)
    assert not any("differ" in warning["message"] for warning in trace["warnings"])


def test_the_manual_and_the_command_know_the_servers_roles():
    lines = (Path(__file__).parents[2] / "docs" / "access.md").read_text().splitlines()
    heading, *rows = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in lines
        if line.startswith("| Right |") or "✓" in line
    )
    written = {
        role: {row[0] for row in rows if row[place]} for place, role in enumerate(heading) if place > 1
    }
    assert written == RIGHTS_OF
    assert set(get_args(Role)) == set(RIGHTS_OF)
