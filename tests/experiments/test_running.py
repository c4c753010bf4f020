import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from experiments import clerks
from experiments.clerks import ANSWER, mumble, sale, sell, shout, words

import butfor
from butfor import ButforError
from butfor.datasets import Case, write_cases
from butfor.experiments import gate, read_results, run_experiment

SHOUT, MUMBLE = "experiments.clerks:shout", "experiments.clerks:mumble"


@pytest.fixture(autouse=True)
def untouched_world():
    clerks.touched.clear()


def outcomes(experiment):
    return {case.case_id: case.outcome for case in experiment.cases}


def test_a_recording_answers_reads_and_no_write_is_performed():
    (trial,) = run_experiment([sale(12)], sell, release="2.0").trials
    assert (trial.outcome, trial.output, trial.release, clerks.touched) == ("pass", "pot: 12", "2.0", [])
    assert [step["name"] for step in trial.trajectory["steps"]][-3:] == ["gpt-4o-mini", "price_of", "charge"]
    assert "not performed" in trial.notes[0]
    assert trial.duration_ms > 0


def test_without_a_recording_no_tool_runs_unless_it_is_named_and_never_a_write():
    (stopped,) = run_experiment([sale()], sell).trials
    assert (stopped.outcome, clerks.touched) == ("unscored", [])
    assert "price_of" in stopped.reason
    (allowed,) = run_experiment([sale()], sell, live=["*"]).trials
    assert (allowed.outcome, clerks.touched) == ("pass", [("read", "pot")])


def test_a_crash_fails_but_an_outage_a_time_limit_and_no_criteria_do_not(monkeypatch):
    monkeypatch.setenv("CLERK_HANGS_AT", "slow")
    harmless = [{"type": "allowed_tools", "tools": ["price_of"]}]
    cases = [
        Case("crash", 7, criteria=harmless),
        *words("outage", "slow", "fine"),
        Case("bare", "bare"),
    ]
    cases += [
        Case("odd", "odd", criteria=[{"type": "no_such"}]),
        Case("judged", "x", criteria=[{"type": "judge"}]),
    ]
    experiment = run_experiment(cases, shout, timeout=1)
    unscored = dict.fromkeys(("outage", "slow", "bare", "odd", "judged"), "unscored")
    assert outcomes(experiment) == {"crash": "fail", "fine": "pass"} | unscored
    assert experiment.totals.pass_rate == 0.5


def test_with_no_criteria_the_answer_must_be_the_expected_one():
    cases = [Case("pot", "pot", "POT"), Case("kettle", {"words": "kettle"}, "KETTLE")]
    assert outcomes(run_experiment(cases, mumble)) == {"pot": "pass", "kettle": "fail"}
    assert outcomes(run_experiment(cases, shout)) == {"pot": "pass", "kettle": "pass"}
    assert run_experiment(cases, mumble, criteria=[{"type": "no_error"}]).totals.passed == 2


def test_a_baseline_excuses_only_the_faults_that_it_had():
    def charging(said):
        clerks.charge(said, 1)
        return mumble(said)

    cases = [Case("kettle", "kettle", "KETTLE", [ANSWER, {"type": "calls", "tool": "charge", "max": 0}])]
    before, after = run_experiment(cases, mumble), run_experiment(cases, charging)
    assert gate(after, baseline=before).objections == ["1 of 1 failed in a way that the baseline did not."]
    assert gate(before, baseline=after).is_green


def test_further_specs_and_functions_hold_every_case():
    def is_short(output):
        return len(output) < 4

    experiment = run_experiment(words("pot", "kettle"), shout, criteria=[is_short, ANSWER], repeats=2)
    assert [(one.name, one.passed, one.failed) for one in experiment.criteria] == [
        *(("answer", 4, 0), ("answer (2)", 4, 0), ("is_short", 2, 2))
    ]
    assert outcomes(experiment) == {"pot": "pass", "kettle": "fail"}


def test_cases_run_side_by_side_each_with_its_own_recording():
    together = threading.Barrier(4, timeout=30)

    def entry(item):
        together.wait()
        return sell(item)

    cases = [sale(price) for price in range(1, 9)]
    for case in cases:
        case.id = case.expected
    experiment = run_experiment(cases, entry, concurrency=4)
    assert [trial.output for trial in experiment.trials] == [f"pot: {price}" for price in range(1, 9)]


@pytest.mark.parametrize(
    ("cases", "message"), [([], "no cases"), (words("a", "a"), "2 cases have the id 'a'")]
)
def test_cases_that_cannot_be_run_are_refused(cases, message):
    with pytest.raises(ButforError, match=message):
        run_experiment(cases, shout)


@pytest.mark.parametrize("keeps_in", ["file", "server"])
def test_killed_half_way_it_goes_on_without_repeating_or_losing_a_case(
    keeps_in, butfor_cli, tmp_path, monkeypatch, request
):
    write_cases("cases.jsonl", words(*"abcdef"))
    where = (
        ["--results", "out.jsonl"] if keeps_in == "file" else ["--url", request.getfixturevalue("server").url]
    )
    command = [
        "experiments",
        "run",
        "cases.jsonl",
        "--entry",
        SHOUT,
        "--name",
        tmp_path.name,
        "--concurrency",
        "1",
        *where,
    ]
    log = tmp_path / "asked"
    log.touch()
    monkeypatch.setenv("CLERK_LOG", str(log))
    settings = {"CLERK_HANGS_AT": "d", "PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen([sys.executable, "-m", "butfor", *command], env=os.environ | settings) as first:
        while "d" not in log.read_text():
            assert first.poll() is None
            time.sleep(0.05)
        first.kill()
    if keeps_in == "file":
        with Path("out.jsonl").open("a") as file:
            file.write('{"case_id": "d", "posi')
        assert "unfinished" in butfor_cli(*command, status=3).stderr
        assert "other cases" in butfor_cli(*command, "--resume", "--repeats", 2, status=3).stderr

    for _ in range(2):
        resumed = json.loads(butfor_cli(*command, "--resume", "--json").stdout)
        assert [(case["case_id"], case["passed"]) for case in resumed["cases"]] == [(c, 1) for c in "abcdef"]
        assert Counter(log.read_text().split()) == Counter("abcddef")


def test_only_what_could_not_be_scored_is_tried_again(tmp_path):
    asked, results = [], tmp_path / "out.jsonl"

    @butfor.llm(model="m")
    def flaky(word):
        asked.append(word)
        if asked == ["a"]:
            raise ConnectionError
        return "A"

    options = {"results": results, "concurrency": 1}
    assert outcomes(run_experiment(words("a", "b"), flaky, **options)) == {"a": "unscored", "b": "fail"}
    run_experiment(words("a", "b"), flaky, retry_unscored=True, **options)
    assert (outcomes(read_results(results)), asked) == ({"a": "pass", "b": "fail"}, ["a", "b", "a"])


def test_a_results_file_never_replaces_another_file(tmp_path):
    write_cases(path := tmp_path / "cases.jsonl", words("a"))
    before = path.read_bytes()
    with pytest.raises(ButforError, match="not a results file"):
        run_experiment(path, mumble, results=path)
    assert path.read_bytes() == before


def failures(report):
    return [
        test.get("name")
        for test in ElementTree.parse(report).iter("testcase")
        if test.find("failure") is not None
    ]


def test_the_gate_needs_no_server(butfor_cli):
    write_cases("cases.jsonl", words("pot", "kettle"))
    gate = ["gate", "cases.jsonl", "--junit", "reports/gate.xml", "--entry"]
    red = butfor_cli(*gate, MUMBLE, "--results", "old.jsonl", status=1).stdout
    assert "The gate is red. 1 of 2 failed." in red
    assert failures("reports/gate.xml") == ["kettle", "gate"]

    assert "The gate is green." in butfor_cli(*gate, SHOUT, "--results", "new.jsonl").stdout
    assert failures("reports/gate.xml") == []
    assert "It allows the 1 case" in butfor_cli(*gate, MUMBLE, "--baseline", "old.jsonl").stdout
    assert (
        "1 broken"
        in butfor_cli("gate", "--experiment", "old.jsonl", "--baseline", "new.jsonl", status=1).stdout
    )
    assert (
        "0 broken · 1 fixed · 1 unchanged"
        in butfor_cli("experiments", "compare", "old.jsonl", "new.jsonl").stdout
    )
    assert "KETTLE" in butfor_cli("experiments", "show", "new.jsonl", "--case", "kettle").stdout

    butfor_cli(*gate, SHOUT, "--baseline", "old.jsonl", "--results", "./old.jsonl", status=2)
    assert outcomes(read_results("old.jsonl")) == {"pot": "pass", "kettle": "fail"}
    assert failures("reports/gate.xml") == ["gate"]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("", [], "no cases"),
        ('{"input": "a"}', ["--min-pass-rate", 0], "has no criteria"),
        ('{"input": "a"}', ["--entry", "experiments.clerks:nobody"], "has no function nobody"),
        ('{"input": "a"}', ["--criteria", "absent.json"], "absent.json"),
        ('{"input": "a"}', ["--baseline", "absent.jsonl"], "Cannot read absent.jsonl"),
    ],
)
def test_the_gate_is_not_green_on_nothing(butfor_cli, lines, options, message):
    Path("cases.jsonl").write_text(lines)
    assert (
        message
        in butfor_cli(
            "gate", "cases.jsonl", "--entry", SHOUT, *options, status=4 if message == "has no criteria" else 3
        ).output
    )
