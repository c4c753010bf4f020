import json
import re
import shlex

import pytest
from typer.testing import CliRunner

from butfor.cli import app


@pytest.fixture
def butfor(project):
    def run(*arguments):
        settings = {"BUTFOR_URL": project.server.url, "BUTFOR_KEY": project.admin.key, "COLUMNS": "300"}
        return CliRunner().invoke(app, list(map(str, arguments)), env=settings)

    return run


def test_pull_push_and_check_in_ci(desk, butfor, tmp_path):
    desk.run(model="gpt-4.1", guardrails={'no "secrets"': {}})
    (file := tmp_path / "desk.toml").write_text(butfor("manifests", "pull", desk.name).stdout)
    assert (
        butfor("manifests", "push", file, "--note", "First").stdout
        == f"{desk.name} 2.0: declared as revision 1.\n"
    )
    assert butfor("manifests", "pull", desk.name).stdout == file.read_text()
    assert "unchanged" in butfor("manifests", "push", file).stdout
    assert desk.name in butfor("manifests", "list").stdout
    assert re.search(
        "release-bot.*First", butfor("manifests", "history", desk.name, "--release", "2.0").stdout
    )
    passed = butfor("manifests", "check", file)
    assert (passed.exit_code, passed.stdout.strip()) == (0, f"{desk.name} 2.0: no drift in 1 run.")
    assert butfor("manifests", "check", file, "--release", "9").exit_code == 4

    (misspelt := tmp_path / "misspelt.json").write_text(
        json.dumps({"agent": desk.name.upper(), "release": "1"})
    )
    assert f"Did you mean {desk.name}?" in butfor("manifests", "push", misspelt).stderr

    drifted = desk.run(model="gpt-5", guardrails={'no "secrets"': {}})
    failed = butfor("manifests", "check", desk.name)
    assert failed.exit_code == 1
    assert "The gpt-5 model was used, and the manifest does not list it. 1 run." in failed.stdout
    _, *command = shlex.split(failed.stdout.splitlines()[-1])
    assert drifted in butfor(*command, "--json").stdout


def test_a_file_as_people_write_it(desk, butfor, tmp_path):
    lines = [
        *(f'agent = "{desk.name}"', "release = 2.10", 'tools = ["lookup"]', "[Models]", 'gpt-4.1 = "*"'),
        *("[indexes]", "help = 2030-01-31", "[flags]", "fast = true", "[prompts]", "kept-elsewhere = [7, 8]"),
        *(
            "[guardrails]",
            'pii.names = "shadow"',
            'limit = { tools = "pay" }',
            "[owners]",
            'tools.lookup = "Åsa"',
        ),
    ]
    (file := tmp_path / "desk.toml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    (saved,) = json.loads(butfor("manifests", "push", file, "--json").stdout)
    usual = {"mode": "enforcing", "version": ["*"], "tools": [], "required": True}
    assert {key: value for key, value in saved["declaration"]["manifest"].items() if value} == {
        "agent": desk.name,
        "release": "2.10",
        "models": {"gpt-4.1": ["*"]},
        "prompts": {"kept-elsewhere": ["7", "8"]},
        "tools": {"lookup": ["*"]},
        "indexes": {"help": ["2030-01-31"]},
        "flags": {"fast": ["true", "True"]},
        "guardrails": {"pii.names": usual | {"mode": "shadow"}, "limit": usual | {"tools": ["pay"]}},
        "owners": {"tools.lookup": "Åsa"},
    }


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "agent: Field required"),
        ("agent = support", "line 1"),
        ('agent = "a\\tb"\nrelease = "1"', "agent: Take out the line break, tab"),
        ('agent = "a"\nrelease = "1"\n[tool]\nx = 1', "tool: "),
        ('agent = "a"\nrelease = "1"\n[guardrails]\nx = "on"', "guardrails.x.mode"),
        ('agent = "a"\nrelease = "1"\n[owners]\nlookup = "me"', "“lookup”"),
        ('{"tools": ' + "[" * 5000, "nests"),
    ],
    ids=range(7),
)
def test_a_mistake_is_named_with_its_file(butfor, tmp_path, text, named):
    (file := tmp_path / "wrong.toml").write_text(text)
    refused = butfor("manifests", "push", file)
    assert (refused.exit_code, "wrong.toml: " in refused.stderr, named in refused.stderr) == (3, True, True)
