"""The file, its mistakes, and Python plug-ins."""

import sys

import pytest
from rich.console import Console

from butfor.cli.views.reconcilers import reconcilers_view
from butfor.reconcilers.configuration import load
from butfor.reconcilers.errors import ConfigurationError, SourceError
from butfor.reconcilers.reading import Caller

SOUND = """
[sources.shop]
kind = "sql"
url = "sqlite:///shop.db"

[actions.refund]
source = "shop"
query = "SELECT * FROM refunds WHERE order_id = :order_id"
"""

PLUG_IN = """
import threading
from dataclasses import dataclass
from decimal import Decimal

release = threading.Event()

@dataclass
class Member:
    login: str
    quota: Decimal

def members(token, login):
    yield Member(login, Decimal("1.50"))

async def later(token, login):
    return [{"login": login}]

def fails(token, login):
    raise PermissionError(f"{token} may not read {login}")

def forgets(token, login):
    pass

def hangs(token, login):
    release.wait()
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[actions.", "[action.", "no section 'action'. Did you mean actions?"),
        ("[actions.refund]", "[[actions]]", "[actions.NAME]"),
        (
            "query =",
            "Query =",
            "[actions.refund]: query is missing; there is no setting 'Query'. Did you mean query?",
        ),
        ('source = "shop"', 'source = "shops"', "no source 'shops'. Did you mean shop?"),
        ('"sql"', '"mongo"', "kind must be one of http, python, sql"),
        ("[sources.", "butfor_reconcilers = 2\nnovel = true\n[sources.", "has format 2, from a newer Butfor"),
        ("[sources.", "butfor_reconcilers = 'one'\n[sources.", "the number of the file's format"),
        ("kind =", "kind:", "It is not TOML"),
        ("sqlite:///shop.db", "${NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE is not set"),
        ("sqlite:///shop.db", "postgresql://me:hunter2@127.0.0.1/shop", "url holds a password"),
        ("sqlite:///shop.db", "postgresql://127.0.0.1/shop?password=hunter2", "url holds a password"),
        ("sqlite:///shop.db", "${GARBLED}", "url is not a database URL"),
        ("sqlite:///shop.db", "nosuch://127.0.0.1/shop", "no dialect"),
        ("sqlite:///shop.db", "sqlite://shop.db", "url needs three slashes"),
        ("SELECT *", "DELETE", "must start with SELECT or WITH"),
        (':order_id"', ':order_id; DELETE FROM refunds"', "one statement"),
        (":order_id", "'{arguments.order_id}'", "never pasted into a query"),
        (":order_id", "':order_id'", "without quotes"),
        (":order_id", "1", "takes no value from the action"),
        ("query =", 'parameters = { order = "{keys.order}" }\nquery =', "the query has no :order,"),
        ("query =", 'parameters = { order_id = "{order_id}" }\nquery =', "must start with one of arguments"),
        ("query =", 'parameters = { order_id = "keys.order" }\nquery =', "write {keys.order}"),
        ("query =", 'expected = { cents = "{arguments.[}" }\nquery =', "not a JMESPath expression"),
        ("query =", 'condition = "rows.size() > 0"\nquery =', "undeclared reference to 'rows'"),
        ("query =", 'deadline = "5m"\nquery =', "deadline: Input should be a valid number"),
    ],
)
def test_a_mistake_is_named(declare, monkeypatch, old, new, message):
    monkeypatch.setenv("GARBLED", "hunter2")
    with pytest.raises(ConfigurationError) as refusal:
        declare(SOUND.replace(old, new))
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_check_names_the_missing_database_file(declare, tmp_path):
    reconciler = declare(SOUND.replace("shop.db", "shp.db"))
    with pytest.raises(SourceError) as failure:
        reconciler.source.probe(reconciler.lookup)
    assert str(failure.value) == f"there is no file {tmp_path.resolve() / 'shp.db'}"


def test_the_status_points_at_a_misspelt_action(capsys):
    declared = {"name": "issue_refnd", "target": "action", "source": "shop", "kind": "sql", "state": "ok"}
    idle = declared | {"backlog": 0, "last_success_at": None, "last_error_at": None}
    unreconciled = [{"name": name, "actions": 2} for name in ("issue_refund", "send_email")]
    Console(width=100).print(reconcilers_view({"items": [idle], "unreconciled": unreconciled}))
    assert [line.strip() for line in capsys.readouterr().out.splitlines()[-2:]] == [
        "- issue_refund · 2 times · is the reconciler for issue_refnd misspelt?",
        "- send_email · 2 times",
    ]


def test_a_file_may_state_its_format(declare):
    assert declare(f"butfor_reconcilers = 1{SOUND}").declaration == declare(SOUND).declaration


def test_a_file_from_windows_reads_the_same(tmp_path):
    (tmp_path / "plain.toml").write_text(SOUND)
    (tmp_path / "windows.toml").write_text(SOUND, encoding="utf-8-sig", newline="\r\n")
    assert load(tmp_path / "windows.toml")[0].declaration == load(tmp_path / "plain.toml")[0].declaration


def test_a_declaration_holds_no_query_and_no_address(declare):
    assert declare(SOUND).declaration.model_dump(exclude_none=True) == {
        "target": "action",
        "name": "refund",
        "kind": "sql",
        "source": "shop",
        "timeout": 10,
        "needs": ["arguments.order_id"],
    }


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    (tmp_path / "directory_lookups.py").write_text(PLUG_IN)
    monkeypatch.setenv("DIRECTORY_TOKEN", "t0k3n")
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield (
        lambda function, timeout=20: (
            f"""
        [sources.directory]
        kind = "python"
        settings = {{ token = "${{DIRECTORY_TOKEN}}" }}
        timeout = {timeout}
        concurrency = 1

        [actions.revoke]
        source = "directory"
        function = "directory_lookups:{function}"
        parameters = {{ login = "{{arguments.login}}" }}
        """
        )
    )
    sys.modules.pop("directory_lookups").release.set()


def test_a_plug_in_may_yield_dataclasses_or_be_async(plug_in, look_up):
    assert look_up(plug_in("members"), login="ann").records == [{"login": "ann", "quota": 1.5}]
    assert look_up(plug_in("later"), login="ann").records == [{"login": "ann"}]


def test_a_plug_in_that_fails_or_returns_nothing_is_no_absence(plug_in, look_up):
    error = "directory could not be read: PermissionError: [REDACTED] may not read [value]."
    assert look_up(plug_in("fails"), login="ann") == error
    assert "must return a list" in look_up(plug_in("forgets"), login="ann")


def test_a_plug_in_that_cannot_be_called_is_refused_at_the_start(plug_in, declare):
    with pytest.raises(ConfigurationError, match="has no attribute 'nobody'"):
        declare(plug_in("nobody"))
    with pytest.raises(ConfigurationError, match="missing a required argument: 'login'"):
        declare(plug_in("members").replace("{ login", "{ user"))


def test_a_plug_in_that_hangs_takes_only_so_many_threads(plug_in, declare):
    one = declare(plug_in("hangs", timeout=0.01))
    outcomes = Caller(one.source).together(
        [lambda: one.source.read(one.lookup, {"arguments.login": "a"})] * 3
    )
    assert all(isinstance(outcome, SourceError) for outcome in outcomes)
    assert [*map(str, outcomes)] == [
        *["no answer within 0.01 seconds"] * 2,
        "earlier reads have still not returned",
    ]
