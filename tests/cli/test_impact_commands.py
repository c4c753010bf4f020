import csv
import json

import pytest
from support.desk import Poisoning, rollout


@pytest.fixture(scope="module")
def poisoning(server):
    return Poisoning(server)


def test_blast_radius_gives_totals_and_says_when_it_stops_early(butfor, poisoning):
    shown = butfor("blast-radius", "memory", poisoning.key, "2").stdout
    assert "5 runs used it, and 5 writes followed: 3 unverified, 1 confirmed, 1 duplicated." in shown
    assert next(line for line in shown.splitlines() if "P-9" in line).split()[-3:] == [
        "pay_out",
        "duplicated",
        "to",
    ]
    assert (
        "Not examined yet: 3 more runs"
        in butfor("blast-radius", "memory", poisoning.key, "2", "-n", "2").stdout
    )


def test_blast_radius_exports_by_the_files_ending(butfor, poisoning, tmp_path):
    source = ("blast-radius", "memory", poisoning.key, "2", "-n", "1", "--output")
    for name in ("list.csv", "list.JSON"):
        assert "Wrote 5 writes" in butfor(*source, str(tmp_path / name)).stderr
    with (tmp_path / "list.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["keys"] for row in csv.DictReader(file) if row["name"] == "pay_out"] == [
            "order=P-3",
            "order=P-9",
        ]
    assert len(json.loads((tmp_path / "list.JSON").read_bytes())["runs"]) == 5
    assert ".csv or .json" in butfor(*source, str(tmp_path / "list.xlsx"), status=2).stderr
    assert "Cannot write" in butfor(*source, str(tmp_path / "nowhere/list.csv"), status=3).stderr


def test_a_refused_export_leaves_an_earlier_file_as_it_was(butfor, tmp_path):
    (path := tmp_path / "list.csv").write_text("earlier")
    assert (
        "has no version"
        in butfor("blast-radius", "release", "1", "2", "--output", str(path), status=3).stderr
    )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_what_changed_prints_counts_intervals_and_the_command_for_the_runs(butfor, server):
    shown = butfor("what-changed", f"workflow = {rollout(server)}").stdout
    assert "12 of 20 failed, 60.0% (38.7% to 78.1%)" in shown
    assert "artifact.prompt.main = 13" in shown
    assert (
        len(json.loads(butfor("runs", shown.split("butfor runs ")[1].split("'")[1], "--json").stdout)) == 12
    )
