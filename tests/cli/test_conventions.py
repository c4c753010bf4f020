"""The rules of docs/cli.md, held for every command, present and future."""

import ast
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from support.server import free_port
from surface.commands import arguments_of, choices_of, every_command, is_group, options_of, repeats
from typer.testing import CliRunner

from butfor import cli

COMMANDS = {name: command for name, command in every_command().items() if not is_group(command)}
GROUPS = {name: command for name, command in every_command().items() if is_group(command)}
OPTIONS = [(name, flag, one) for name in COMMANDS for flag, one in options_of(COMMANDS[name]).items()]

RUN_UNTIL_STOPPED = {"butfor serve", "butfor demo", "butfor mcp"}
OTHER_SPELLINGS = {
    *("--out", "--export", "--report", "--server", "--from-time", "--after", "--before", "--max", "--count"),
    *("--trace", "--where", "--query", "--by", "--no-input", "--repeat", "--store", "--api-key"),
}
OTHER_VERBS = {"ls", "all", "get", "describe", "view", "new", "make", "rm", "del", "drop", "edit", "update"}


def taking(flag):
    return {name for name, own, _ in OPTIONS if own == flag}


def test_every_command_that_ends_takes_json():
    assert COMMANDS.keys() - taking("--json") == RUN_UNTIL_STOPPED


def test_the_server_and_the_project_are_chosen_together():
    assert taking("--url") == taking("--project")


def test_a_flag_has_one_spelling_and_one_shape():
    shapes, meanings = defaultdict(set), defaultdict(set)
    for _, flag, option in OPTIONS:
        shapes[flag].add((frozenset(option.opts), bool(option.is_flag)))
        for spelling in option.opts:
            meanings[spelling].add(flag)
    assert {flag: found for flag, found in shapes.items() if len(found) > 1} == {}
    assert {spelling: flags for spelling, flags in meanings.items() if len(flags) > 1} == {}
    assert not shapes.keys() & OTHER_SPELLINGS


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--output", "FILE"),
        ("--limit", "N"),
        ("--since", "WHEN"),
        ("--until", "WHEN"),
        ("--filter", "FILTER"),
    ],
)
def test_a_common_flag_takes_the_same_everywhere(flag, value):
    assert {option.metavar for _, own, option in OPTIONS if own == flag} == {value}


def test_an_act_has_one_verb():
    for name, group in GROUPS.items():
        verbs = {own.partition("-")[0] for own in group.commands} - {"make"}  # as in make-case
        assert not (verbs | set(group.commands)) & OTHER_VERBS, name
        assert not {"add", "create"} <= set(group.commands), name
        assert not {"remove", "delete"} <= set(group.commands), name
    assert {name for name in COMMANDS if name.endswith(" delete")} <= taking("--yes")


def test_a_group_has_no_options_and_what_it_runs_alone_needs_no_argument():
    for name, group in list(GROUPS.items())[1:]:
        assert group.params == [], name
        if group.default:
            assert not any(one.required for one in group.commands[group.default].params), name


def test_everything_has_help_that_says_what_it_is():
    faults = [name for name, command in every_command().items() if not command.help.endswith(".")]
    for name, command in COMMANDS.items():
        for one in command.params:
            is_option, help = one not in arguments_of(command), one.help or ""
            if not help.endswith(".") or re.match("Default|Likewise|Such as|As `|Repeatable", help):
                faults.append(f"{name} {one.name}: {help!r}")
            if is_option and repeats(one) and "Repeatable" not in help:
                faults.append(f"{name} {one.name} does not say that it is repeatable")
            if not (one.metavar or (is_option and (one.is_flag or choices_of(one)))):
                faults.append(f"{name} {one.name} has no name for its value")
    assert faults == []


def test_an_exit_status_is_never_a_bare_number():
    calls = (
        (path.name, node)
        for path in Path(cli.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "typer.Exit"
    )
    unnamed = [
        (name, call.lineno)
        for name, call in calls
        if any(isinstance(node, ast.Constant | ast.Compare | ast.UnaryOp) for node in ast.walk(call))
    ]
    assert unnamed == []


def needing_only_a_server():
    for name in sorted(taking("--url") & taking("--json")):
        if not any(one.required for one in COMMANDS[name].params):
            yield name.split()[1:]


def ask(words, url, *more):
    """The tree is built once, which is most of what a call costs."""
    with CliRunner().isolation(env={"BUTFOR_URL": url, "BUTFOR_KEY": None}) as (stdout, *_):
        status = every_command()["butfor"].main([*words, *more], standalone_mode=False)
        return status or 0, stdout.getvalue()


def test_with_no_server_the_status_is_2_or_3_and_nothing_is_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nowhere = f"http://127.0.0.1:{free_port()}"
    ended = {" ".join(words): ask(words, nowhere, "--json") for words in needing_only_a_server()}
    incomplete = {name for name, ending in ended.items() if ending == (2, b"")}
    assert {name: ending for name, ending in ended.items() if ending != (3, b"")}.keys() == incomplete
    assert not any(name.endswith((" list", " show")) for name in incomplete)


def test_what_a_group_runs_alone_prints_only_json(server):
    for name, group in list(GROUPS.items())[1:]:
        if group.default and name not in ("butfor people", "butfor keys"):  # these need sign-in
            status, printed = ask(name.split()[1:], server.url, "--json")
            assert (status, type(json.loads(printed)) in (list, dict)) == (0, True), name


def test_a_fault_of_butfors_own_is_not_taken_for_a_failed_check():
    code = "import butfor.cli, butfor.cli.finding as f; f.connect = None; butfor.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "runs"], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (3, True)
