"""Each page is followed from top to bottom, as its reader would."""

import re
from contextlib import nullcontext

import pytest
from docs.file_samples import LOADERS
from docs.manual import ROOT, WRITTEN, calls_of
from docs.stand_ins import STAND_INS

import butfor
from docs import command_line

# These lines are parsed and not run.
ONLY_PARSED = {
    r"butfor (serve|demo|restore)\b": "starts a server or makes its folder",
    r"butfor\.demo\.|A-1053 --dataset": "needs the demo, whose tests run the same",
    r"butfor show B-2001": "needs an example's run, as in tests/frameworks",
    r"FH-607939|butfor drills (start|answer)": "is about a drill that is made up anew each time",
    r"--url https://|http://jaeger": "names another host",
}
STATUSES = {"--require writes_guarded": 1}  # the application has no guardrail
# These tests run every sample of one language on a page, and check more than that it runs.
RUN_ELSEWHERE = {
    ("contract", "js"): "sdk/test_docs.py::test_the_javascript_example_is_a_whole_action",
    ("feedback", "html"): "browser/test_feedback.py::test_the_manuals_snippet_rates_a_run_from_another_site",
    ("guardrail-detectors", "python"): "guardrails/test_guardrail_docs.py::test_the_examples_run",
    ("guardrails", "python"): "guardrails/test_guardrail_docs.py::test_the_examples_run",
    ("replay", "python"): "replay/test_docs.py::test_the_pages_agent_is_replayed_as_it_says",
    ("sdk", "python"): "sdk/test_docs.py::test_the_sdk_pages_examples_run_in_order",
    ("verified", "python"): "attestation/test_sdk.py::test_the_pages_examples_give_a_verified_task",
}


def words(line):
    return set(re.findall(r"[\w.]+", line))


def is_run(line):
    return any(calls_of("butfor", line)) and not any(re.search(one, line) for one in ONLY_PARSED)


def to_follow(page):
    """The samples that are neither output, nor another test's, nor commands of other programs."""
    return [
        sample
        for sample in page.samples
        if sample.language != "text"
        and not sample.example
        and (page.name, sample.language) not in RUN_ELSEWHERE
        if sample.language not in ("sh", "console") or any(map(is_run, sample.lines()))
    ]


def follow(reader, page, sample):
    """Gives a file's sample back if a later command must read it."""
    match sample.language:
        case "python":
            reader.run(sample)
            assert butfor.flush()
        case "sh" | "console":
            for line in filter(is_run, sample.lines()):
                reader.type(line, next((status for one, status in STATUSES.items() if one in line), 0))
        case "filter":
            for line in sample.lines():
                reader.admin.get("/runs", filter=line)
        case "json" | "toml" | "yaml":
            loaders = [
                load for (name, sign), load in LOADERS.items() if name == page.name and sign in sample.text
            ]
            if not loaders:
                return sample
            loaders[0](reader, reader.write(f"sample.{sample.language}", sample.text))
        case _:
            pytest.fail(f"Nothing tests the sample at {sample.place}. Output has the language `text`.")
    return None


@pytest.mark.parametrize("page", list(filter(to_follow, WRITTEN)), ids=repr)
def test_a_reader_can_follow_the_page(page, reader):
    with STAND_INS.get(page.name, nullcontext)(reader):
        for sample in (sample for sample in page.samples if sample.file_name):
            reader.write(sample.file_name, sample.text)
        files = [follow(reader, page, sample) for sample in to_follow(page)]
    named = {word for arguments in reader.commands_run for word in arguments}
    unread = [
        one.place for one in files if one and (one.file_name or "").partition("/")[0] not in named - {""}
    ]
    assert unread == [], "No command names these files. Give them a loader in file_samples.py."


@pytest.mark.parametrize("page", WRITTEN, ids=repr)
def test_every_command_parses(page):
    for line in page.shell_lines():
        for call in calls_of("butfor", line):
            command_line.parse(call.arguments)


def test_a_sample_that_needs_a_framework_is_from_an_example_that_is_run():
    run = "".join(path.read_text() for path in ROOT.glob("tests/frameworks/test_*.py"))
    for sample in (sample for page in WRITTEN for sample in page.samples if sample.example):
        path = ROOT / sample.example
        assert f'"{path.name}"' in run
        lines = path.read_text().splitlines()
        rest = iter(lines)
        for line in filter(None, sample.lines()):
            is_imported = line.startswith("from ") and any(words(line) <= words(one) for one in lines)
            assert is_imported or line in rest, f"{sample.place}: {path.name} lacks {line!r}"


@pytest.mark.parametrize(("samples", "test"), RUN_ELSEWHERE.items(), ids=str)
def test_the_other_tests_exist(samples, test):
    file, name = test.split("::")
    source = (ROOT / "tests" / file).read_text()
    assert f"def {name}(" in source
    assert samples[0] in source
