"""A gate's verdict as JUnit XML: a test for each case, and one for the verdict itself."""

import re
from collections import defaultdict
from xml.etree import ElementTree

from butfor.experiments.gating import GateVerdict
from butfor.experiments.results import CaseResult, Experiment, ExperimentSetup, Trial

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit_xml(experiment: Experiment, verdict: GateVerdict) -> bytes:
    """A report with a test for each case, and one for the verdict."""
    setup, runs = experiment.setup, defaultdict(list)
    for trial in experiment.trials:
        runs[trial.case_id].append(trial)
    group = f"butfor.{setup.dataset or 'cases'}"
    root = ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name=group)
    properties = _add(suite, "properties")
    for name in ("release", "entry", "dataset", "dataset_version", "repeats"):
        if value := getattr(setup, name):
            _add(properties, "property", name=name, value=str(value))

    for case in experiment.cases:
        seconds = sum(run.duration_ms or 0 for run in runs[case.case_id]) / 1000
        test = _add(suite, "testcase", classname=group, name=case.case_id, time=f"{seconds:.3f}")
        if case.outcome != "pass":
            tag, message = _mark(case, verdict)
            _add(test, tag, describe(runs[case.case_id]), message=message)
    whole = _add(suite, "testcase", classname="butfor", name="gate", time="0")
    if not verdict.is_green:
        _add(whole, "failure", "\n".join(verdict.objections), message=" ".join(verdict.objections))

    tests = suite.findall("testcase")
    totals = {"tests": str(len(tests)), "time": f"{sum(float(test.attrib['time']) for test in tests):.3f}"}
    for total, tag in (("failures", "failure"), ("errors", "error")):
        totals[total] = str(len(suite.findall(f"testcase/{tag}")))
    root.attrib.update(totals)
    suite.attrib.update(totals, skipped=str(len(suite.findall("testcase/skipped"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def unfinished_xml() -> bytes:
    return junit_xml(
        Experiment(ExperimentSetup("", 0)), GateVerdict(["The gate did not finish. See its log."])
    )


def describe(runs: list[Trial]) -> str:
    """Why each run of a case did not pass."""
    lines = []
    for run in sorted(runs, key=lambda run: run.repeat):
        reasons = [f"{c.name}: {c.reason}" for c in run.criteria if c.outcome in ("fail", "unscored")]
        if run.outcome != "pass":
            which = f"Run {run.repeat + 1} of {len(runs)}: " if len(runs) > 1 else ""
            lines += [which + reason for reason in dict.fromkeys([run.reason, *reasons])]
    return "\n".join(lines)


def _mark(case: CaseResult, verdict: GateVerdict) -> tuple[str, str]:
    if case.outcome == "unscored":
        return "error", f"Could not score: {case.reason}"
    if case.case_id in verdict.tolerated:
        return "skipped", f"Failed, within what the gate allows: {case.reason}"
    return "failure", case.reason


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name: _legal(one) for name, one in attributes.items()})
    element.text = _legal(text) or None
    return element


def _legal(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
