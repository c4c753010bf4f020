import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from experiments.clerks import words

from butfor.datasets import Case, write_cases

TESTS = """
import sys
import pytest

LOADED = sorted(name for name in sys.modules if name.startswith(("butfor", "opentelemetry", "httpx")))

def test_little_is_loaded():
    assert LOADED == ["butfor", "butfor.errors", "butfor.lazy", "butfor.sdk", "butfor.sdk.pytest_plugin"]

@pytest.mark.butfor_cases("cases.jsonl")
def test_agent(butfor_case):
    butfor_case.check("experiments.clerks:mumble", repeats=2)

@pytest.mark.butfor_cases("empty.jsonl")
def test_empty(butfor_case):
    pass

@pytest.mark.butfor_cases("one.jsonl")
def test_unchecked(butfor_case):
    assert butfor_case.case.input

@pytest.mark.butfor_cases("one.jsonl")
def test_without_the_fixture():
    pass

def test_unmarked(butfor_case):
    pass
"""


def test_each_case_is_a_test_and_nothing_passes_unscored(tmp_path):
    (folder := tmp_path / "tests").mkdir()
    (folder / "test_agent.py").write_text(TESTS)
    (folder / "empty.jsonl").touch()
    write_cases(folder / "one.jsonl", words("pot"))
    write_cases(folder / "cases.jsonl", [*words("pot", "kettle"), Case("bare", "bare")])
    settings = {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "butfor", "--strict-markers", "--junitxml", "out.xml"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)

    tests = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    assert {test.get("name"): [mark.tag for mark in test] for test in tests} == {
        "test_little_is_loaded": [],
        "test_agent[pot]": [],
        "test_agent[kettle]": ["failure"],
        "test_agent[bare]": ["failure"],
        "test_empty[no-cases]": ["error"],
        "test_unchecked[pot]": ["failure"],
        "test_without_the_fixture": ["failure"],
        "test_unmarked": ["error"],
    }, done.stdout
    assert "The case kettle failed.\nRun 1 of 2: answer: " in done.stdout
    assert "The case bare could not be scored." in done.stdout
