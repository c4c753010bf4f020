import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasets.refunder import incident
from support.records import in_records

from butfor import ButforError
from butfor.datasets import Case, load_cases


def inputs(client, reference):
    return [(case.id, case.input) for case in load_cases(reference, client).cases]


def test_each_change_is_a_version_and_each_version_stays(client, name):
    client.datasets.add(name, [Case("a", 1), Case("b/c", 2), Case("d", 3)], note="First three")
    client.datasets.change_case(name, "b/c", input=2**70)
    client.datasets.remove_cases(name, ["a"])
    client.datasets.add(name, [Case("a", 4), Case("d", 3)])
    client.datasets.restore(name, 1)

    assert [inputs(client, f"{name}@{version}") for version in range(6)] == [
        [],
        [("a", 1), ("b/c", 2), ("d", 3)],
        [("a", 1), ("b/c", 2**70), ("d", 3)],
        [("b/c", 2**70), ("d", 3)],
        [("b/c", 2**70), ("d", 3), ("a", 4)],
        [("b/c", 2), ("d", 3), ("a", 1)],
    ]
    told = ("version", "action", "added", "edited", "removed", "cases", "note")
    assert [tuple(one[key] for key in told) for one in client.datasets.versions(name)] == [
        (5, "restore", 0, 2, 0, 3, "As in version 1"),
        (4, "import", 1, 0, 0, 3, ""),
        (3, "remove", 0, 0, 1, 2, ""),
        (2, "edit", 0, 1, 0, 3, ""),
        (1, "import", 3, 0, 0, 3, "First three"),
    ]
    changes = [(one["before"]["input"], one["after"]["input"]) for one in client.datasets.changes(name)]
    assert sorted(changes) == [(4, 1), (2**70, 2)]
    with pytest.raises(ButforError, match=r"has no version 6\. Its latest is 5"):
        client.datasets.get(f"{name}@6")
    with pytest.raises(ButforError, match="A version never changes"):
        client.datasets.remove_cases(f"{name}@1", ["a"])


def test_storage_grows_with_the_change_and_long_lists_are_whole(client, server, name):
    client.datasets.add(name, (Case(str(number), number) for number in range(2100)))
    for number in range(3):
        client.datasets.change_case(name, "7", expected=number)
    dataset_id = client.datasets.get(name)["id"]

    def rows():
        return in_records(server, "SELECT count(*) FROM dataset_cases WHERE dataset_id = :id", id=dataset_id)[
            0
        ]

    assert rows() == (2103,)
    assert [case["input"] for case in client.datasets.cases(name)] == list(range(2100))
    assert [case["id"] for case in client.datasets.cases(name, search="2099")] == ["2099"]
    client.datasets.delete(name)
    assert rows() == (0,)


def test_changes_made_at_once_are_all_kept(client, name):
    with ThreadPoolExecutor(6) as pool:
        made = list(
            pool.map(lambda number: client.datasets.add(name, [Case(str(number), number)]), range(12))
        )
        list(
            pool.map(
                lambda parts: client.datasets.change_case(name, "0", **parts),
                [{"input": "x"}, {"expected": "y"}],
            )
        )
    assert sorted(change["version"] for change in made) == list(range(1, 13))
    assert sorted(int(id) for id, _ in inputs(client, name)) == list(range(12))
    assert [client.datasets.case(name, "0")[part] for part in ("input", "expected")] == ["x", "y"]
    with pytest.raises(ButforError, match="changed in version 14, after you read it"):
        client.datasets.change_case(name, "0", input="stale", seen_in=12)


def test_an_import_is_all_or_nothing_and_does_not_double(datasets, client, name, tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("Asks;Answer\nHi;Hello\nBye;Ciao;!\n")
    mapped = (name, path, "--column", "input=asks")
    assert "Line 3: this row has 3 cells" in datasets("import", *mapped, status=3).stderr
    path.write_text("Asks;Answer\nHi;Hello\nBye;Ciao\n")
    assert "a new dataset, would have 2 cases" in datasets("import", *mapped, "--dry-run").stdout
    assert name not in datasets().stdout

    assert datasets("import", *mapped).stdout.splitlines() == [
        f"{name}@1, a new dataset, has 2 cases: 2 added.",
        "input     Asks",
        "expected  Answer",
    ]
    assert datasets("import", *mapped).stdout.startswith(f"Nothing changed. {name}@1 has 2 cases.\n")
    path.write_text("Asks;Answer\nHi;Good day\n")
    assert datasets("import", *mapped, "--replace").stdout.startswith(
        f"{name}@2 has 1 case: 1 edited, 1 removed.\n"
    )
    assert "Ciao" in datasets("show", f"{name}@1").stdout
    assert "cases.csv" in datasets("history", name).stdout


@pytest.mark.parametrize("file", ["cases.csv", "cases.jsonl"])
def test_an_export_imports_as_the_same_cases(datasets, client, name, tmp_path, file):
    cases = [incident(), Case("=x", "- a\n- b", 42, metadata={"big": 2**70}, source_trace_id="0f" * 16)]
    client.datasets.add(name, cases)
    datasets("export", name, "--output", tmp_path / file)
    assert load_cases(tmp_path / file).cases == cases
    assert "Nothing changed" in datasets("import", name, tmp_path / file).stdout


def test_a_secret_is_not_stored_and_the_import_says_so(client, name):
    change = client.datasets.add(name, [Case("a", "My card is 4111 1111 1111 1111"), Case("b", "Hello")])
    exported = io.BytesIO()
    client.datasets.export(name, exported)
    assert (change["masked"], b"4111 1111 1111" in exported.getvalue()) == (1, False)
    assert json.loads(exported.getvalue().splitlines()[0])["input"].startswith("My card is [REDACTED")


@pytest.mark.parametrize("bad", ["two words", "cases.csv", "x" * 101, "-x"])
def test_a_name_cannot_be_taken_for_a_file_or_an_option(client, bad):
    with pytest.raises(ButforError, match="A dataset's name has up to 100"):
        client.datasets.create(bad)


def test_a_refused_change_leaves_no_version(client, name):
    client.datasets.add(name, [Case("a", 1)])
    with pytest.raises(ButforError, match=r"has no case “b”\. Nothing was removed"):
        client.datasets.remove_cases(name, ["a", "b"])
    with pytest.raises(ButforError, match="Criterion 1 is not valid"):
        client.datasets.change_case(name, "a", criteria=[{"type": "calls", "min": "many"}])
    assert (client.datasets.get(name)["version"], inputs(client, name)) == (1, [("a", 1)])
