"""What a Python program may rely on: the public packages, the pytest plug-in, and how Butfor is installed."""

import tomllib
from pathlib import Path
from unittest.mock import Mock

import butfor
from butfor import client, contract_tests, datasets, evaluators, experiments, guardrails, redaction, replay
from butfor.experiments.pytest_cases import CaseUnderTest
from butfor.sdk import pytest_plugin
from surface.describing import Surface

ROOT = Path(__file__).parents[2]
PUBLIC = [butfor, client, guardrails, evaluators, datasets, experiments, replay, contract_tests, redaction]

_CONSTRUCTED = {
    *(butfor.Client, butfor.Decision, butfor.Proposal, butfor.Reference, butfor.Signer, butfor.Template),
    *(guardrails.Guardrail, guardrails.Verdict, datasets.Case, replay.Change),
    *(evaluators.Result, evaluators.Trajectory, evaluators.TrajectoryStep),
}
# The other members of these serve Butfor's own modules.
ONLY = {
    butfor.Step: "trace_id span set event fail stream start end call call_async",
    butfor.Template: "text messages model parameters tools type variables placeholders digest "
    "render render_messages from_json to_json",
    guardrails.Guardrail: "name version targets only mode on_fail on_error spec describe",
    guardrails.RunSoFar: "sources model_calls tool_calls context incomplete",
    guardrails.Source: "kind value name from_prompt",
    guardrails.Verdict: "outcome reason detail replacement",
    evaluators.Function: "name version",
    replay.Change: "kind name span_id original version value absent",
    replay.Replayed: "trajectory ending reason notes live_calls recorded_calls error",
    contract_tests.Recording: "of_files of_traces notes",
    contract_tests.Watch: "check",
    CaseUnderTest: "case check",
}
_FOR_DEVELOPMENT = {"test", "lint"}


def facts():
    only = {kind: names.split() for kind, names in ONLY.items()}
    with butfor.Client("http://127.0.0.1") as sample:
        surface = Surface(PUBLIC, _CONSTRUCTED, only, [sample])
        yield from surface.facts()
    yield from _plug_in()
    yield from surface.members("pytest fixture butfor_case", CaseUnderTest)
    yield from _installation()


def _plug_in():
    parser, config = Mock(), Mock()
    pytest_plugin.pytest_addoption(parser)
    pytest_plugin.pytest_configure(config)
    yield from (f"pytest {call.args[0]}" for call in parser.getgroup().addoption.call_args_list)
    for call in config.addinivalue_line.call_args_list:
        yield f"pytest mark {call.args[1].partition(':')[0]}"
    yield from (f"pytest fixture {name}" for name in vars(pytest_plugin) if name.startswith("butfor_"))


def _installation():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    yield from (f"extra {name}" for name in project["optional-dependencies"].keys() - _FOR_DEVELOPMENT)
    yield from (f"script {name}" for name in project["scripts"])
    for group, entries in project["entry-points"].items():
        yield from (f"entry point {group} {name}" for name in entries)
