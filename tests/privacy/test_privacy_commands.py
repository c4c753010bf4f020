import json

import pytest
from support.desk import Run
from support.removal import spans_of, until
from typer.testing import CliRunner

from butfor import Client
from butfor.cli import app


@pytest.fixture
def butfor(admin):
    def run(*arguments, status=0):
        settings = {"BUTFOR_URL": admin.server.url, "BUTFOR_KEY": admin.key, "COLUMNS": None}
        result = CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_a_person_is_erased_only_when_that_is_confirmed(admin, butfor, tmp_path):
    held, plain = (Run(context={"user.id": "customer-77", "butfor.task.id": task}) for task in ("t-1", "t-2"))
    admin.send(held.root, plain.root)
    hold = json.loads(butfor("holds", "place", "--task", "t-1", "--reason", "Case \x1b[31m7", "--json"))
    assert "task t-1" in (listed := butfor("holds")) and "Case \\u001b[31m7" in listed

    assert f"Kept by hold {hold['id']}  1 run, 1 span: “Case" in butfor(
        "erasures", "start", "customer-77", "--dry-run"
    )
    assert "No run has this user id" in butfor("erasures", "start", "custmer-77", "--dry-run")
    assert "Add --yes" in butfor("erasures", "start", "customer-77", status=2)
    assert "No erasure" in butfor("erasures")

    told = butfor("erasures", "start", "customer-77", "--reference", "<Ticket 9> customer-77", "--yes")
    assert "complete, but for what a hold keeps" in told and "Ticket 9" in told
    (record,) = json.loads(butfor("erasures", "--user", "customer-77", "--json"))
    assert butfor("erasures", "show", record["id"]) in told
    butfor("erasures", "show", record["id"], "-o", str(tmp_path / "record.html"))
    page = (tmp_path / "record.html").read_text()
    assert "Complete, with exceptions" in page and "</code> keeps 1 run, 1 span." in page
    assert "Case " not in page  # a hold's reason is not for the person who is handed the record
    assert "&lt;Ticket 9&gt; [erased]" in page and "customer-77" not in page
    assert (spans_of(admin, plain.trace_id), spans_of(admin, held.trace_id)) == ([], ["payout"])

    butfor("holds", "release", hold["id"], "--yes")
    until(lambda: spans_of(admin, held.trace_id), lambda names: names == [])


def test_a_period_changes_alone_and_asks_only_if_something_would_go(admin, butfor):
    admin.send(Run().root)
    assert butfor("retention").count("for good") == 4
    assert "as long as its trace" in butfor("retention", "set", "--traces", "6W", "--evidence", "7y")
    assert admin.get("/retention")["evidence_days"] == 2557  # seven years may hold two leap days
    setting = json.loads(
        butfor("retention", "set", "--content", "12h", "--evidence", "forever", "-y", "--json")
    )
    assert [setting[f"{name}_days"] for name in ("content", "traces", "evidence")] == [0.5, 42, None]

    at_once = ("retention", "set", "--content", "0.000001h")
    assert butfor(*at_once, "--dry-run") == "This would remove the content of 1 record now.\n"
    assert "Add --yes" in butfor(*at_once, status=2)
    for period in "0", "-1d", "3m", "nan", "":
        assert "is no period" in butfor("retention", "set", f"--traces={period}", status=2)
    assert admin.get("/retention")["content_days"] == 0.5


def test_the_client_refuses_a_misspelt_period(admin):
    with Client(admin.server.url, key=admin.key) as client, pytest.raises(TypeError, match="traces_days"):
        client.retention.preview(trace_days=3)
