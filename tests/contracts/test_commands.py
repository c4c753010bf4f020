import json
import subprocess
import sys
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.mapped import GOLDEN, truth_of
from support.projects import Project
from support.spans import unique

from butfor import Client
from butfor.importing import Importer

FILE = Path("butfor-contract.yaml")

# As JavaScript's exporter sends: JSON, in chunks.
SENDS_FILES = """
import gzip, os, sys, urllib.request
for path in sys.argv[1:]:
    body = gzip.compress(open(path, "rb").read())
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    address = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
    request = urllib.request.Request(address, iter([body[:99], body[99:]]), headers)
    assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read() == b"{}"
print("the agent's own output")
"""

USES_THE_SDK = """
import sys, butfor
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

stock = TracerProvider()
stock.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
butfor.init("shop", content_purpose="tests")
with butfor.agent("support", input=str(butfor.prompt(sys.argv[1]).render())):
    stock.get_tracer("stock").start_span("over grpc").end()
"""


def without_tool_results(capture, folder):
    folder.mkdir()
    for file in (GOLDEN / capture).glob("traces-*.pb"):
        request = ExportTraceServiceRequest.FromString(file.read_bytes())
        for span in (s for r in request.resource_spans for scope in r.scope_spans for s in scope.spans):
            for attribute in [one for one in span.attributes if one.key == "gen_ai.tool.call.result"]:
                span.attributes.remove(attribute)
        (folder / file.name).write_bytes(request.SerializeToString())
    return folder


def test_a_golden_trace_with_its_tool_result_removed_fails_the_check(contract, tmp_path):
    good, upgraded = GOLDEN / "pydantic-ai", without_tool_results("pydantic-ai", tmp_path / "upgraded")
    assert f"Wrote {FILE}: 4 steps" in contract("record", good).stdout
    assert "is unchanged" in contract("record", good).stdout
    assert "is kept (1 run, 6 spans)" in contract("check", good).stdout
    assert "“execute_tool lookup_order” no longer has result." in contract("check", upgraded, status=1).stdout
    reply = json.loads(contract("check", upgraded, "--json", status=1).stdout)
    assert {(breach["step"][-1], *breach["fields"]) for breach in reply["breaches"]} == {
        ("execute_tool lookup_order", "result"),
        ("execute_tool issue_refund", "result"),
    }

    before = FILE.read_text()
    assert "--replace" in contract("record", upgraded, status=3).stderr
    assert FILE.read_text() == before
    assert "Accepted" in contract("check", upgraded, "--accept").stdout
    assert json.loads(contract("check", upgraded, "--json").stdout)["passed"]
    contract("record", good, "--replace")
    assert FILE.read_text() == before


def test_transcripts_make_a_contract_that_further_runs_widen(contract):
    def transcript(name, *tools):
        calls = [
            {"id": t, "type": "function", "function": {"name": t, "arguments": '{"a": 1}'}} for t in tools
        ]
        messages = [{"role": "user", "content": "Refund it"}, {"role": "assistant", "tool_calls": calls}]
        messages += [{"role": "tool", "tool_call_id": tool, "content": "done"} for tool in tools]
        Path(name).write_text(json.dumps([*messages, {"role": "assistant", "content": "Done."}]))
        return name

    contract("record", transcript("long.json", "lookup", "refund"), "-c", "contracts/chat.yaml")
    short = transcript("short.json", "lookup"), "-c", "contracts/chat.yaml"
    assert "refund” is missing" in contract("check", *short, status=1).stdout
    assert json.loads(contract("record", *short, "--add", "--json").stdout)["optional_steps"] == 1
    contract("check", *short)


def test_a_command_is_run_against_a_receiver(contract, capfd, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "unused")
    files = sorted((GOLDEN / "vercel-ai-v5").glob("traces-*.json"))
    contract("record", *files)
    checked = contract("check", "--json", "--repeats", 2, "--", sys.executable, "-c", SENDS_FILES, *files)
    assert (json.loads(checked.stdout)["runs"], capfd.readouterr().err.count("own output")) == (2, 2)
    contract("check", "--", "sh", "-c", 'test -z "$OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"', status=1)

    before = FILE.read_text()
    assert "No span arrived" in contract("check", "--accept", "--", "true", status=1).stdout
    assert "No span arrived" in contract("record", "--replace", "--", "true", status=3).stderr
    assert FILE.read_text() == before
    sends_rubbish = sys.executable, "-c", SENDS_FILES, FILE
    assert "What the command sent cannot be read" in contract("check", "--", *sends_rubbish, status=3).stderr


def test_a_command_may_use_grpc_and_the_sdk_with_its_prompts(contract, server):
    with Client(server.url) as client:
        client.prompts.save(name := unique("greeting"), "Hello")
        client.prompts.label(name, "production", 1)
    contract("record", "--grpc", "--url", server.url, "--", sys.executable, "-c", USES_THE_SDK, name)
    assert "fields: [input" in FILE.read_text()
    assert "    steps:\n      - name: over grpc" in FILE.read_text()


def test_a_run_on_a_server_gives_the_contract_of_its_files(contract, guarded_server, monkeypatch):
    project, capture = Project(guarded_server), "otel-openai-v2-logs"
    with Client(guarded_server.url, project.key("admin")) as client:
        importer = Importer(client)
        for file in (GOLDEN / capture).glob("*.pb"):
            importer.add(file)
        importer.finish()
    source = "--run", truth_of(capture)["trace_ids"][0], "--url", guarded_server.url
    monkeypatch.setenv("BUTFOR_KEY", project.key("developer"))
    contract("record", *source)
    assert "tool_results" in FILE.read_text()
    assert "is unchanged" in contract("record", GOLDEN / capture).stdout
    monkeypatch.setenv("BUTFOR_KEY", project.key("viewer"))
    assert "content" in contract("check", *source, status=3).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "cut.pb", "-c", "none.yaml"], "There is no contract none.yaml"),
        (["check"], "Give one source of runs"),
        (["check", "cut.pb", "--", "true"], "Give one source of runs"),
        (["check", "cut.pb", "--repeats", "2"], "are for a command"),
        (["check", "absent.json"], "There is no file or folder absent.json"),
        (["check", "cut.pb"], "cut.pb"),
        (["check", "."], "cut.pb"),
        (["check", "--", "false"], "ended with status 1"),
        (["check", "--", "./absent"], "./absent cannot be run"),
    ],
)
def test_what_cannot_be_checked_has_a_status_of_its_own(contract, arguments, message):
    FILE.write_text("butfor_contract: 1\nsteps: [{name: run, kind: agent}]")
    Path("cut.pb").write_bytes((GOLDEN / "pydantic-ai/traces-001.pb").read_bytes()[:-50])
    assert (
        message
        in contract(
            *arguments, status=2 if message in ("Give one source of runs", "are for a command") else 3
        ).stderr
    )


def test_files_are_checked_and_examined_with_none_of_the_server_s_packages(contract):
    contract("record", GOLDEN / "mcp")
    code = f"""
import sys
sys.modules.update(dict.fromkeys("chdb clickhouse_connect fastapi sqlalchemy genai_prices grpc".split()))
sys.modules.update(dict.fromkeys("jinja2 lark cachetools pyarrow".split()))
from butfor.cli import app
app(["doctor", {str(GOLDEN / "pydantic-ai")!r}], standalone_mode=False)
assert app(["contract", "check", {str(GOLDEN / "mcp")!r}], standalone_mode=False) == 0
sys.modules["msgspec"] = None
app(["contract", "check", "any.json"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "is kept" in done.stdout) == (3, True), done.stderr
    assert 'pip install ".[contract]"' in done.stderr
