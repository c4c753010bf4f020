"""The doctor's advice and contracts, against real libraries."""

from pathlib import Path

from support.mapped import mapped
from support.spans import unique

from butfor import Client, contract_tests
from butfor.server.doctor.emitters import emitter_of

LANGCHAIN = "openinference.instrumentation.langchain"
CONTENT = ["asked", "sent", "returned", "told", "seen", "proposed"]


def content_mends(checkup):
    return [mend for mend in checkup["workflows"][0]["mends"] if mend["code"] == "content_off"]


def test_pydantic_ai(server, run_script):
    name, snippet = unique("mended"), emitter_of(mapped(scope="pydantic-ai")[0]).content
    script, question = Path(__file__).with_name("mended_pydantic_ai.py"), "Refund order B-2001."
    run_script(script, question, name, snippet.replace("..., ", ""), OTEL_EXPORTER_OTLP_ENDPOINT=server.url)
    with Client(server.url) as client:
        [mend] = content_mends(client.doctor(name))
        assert (mend["snippet"], mend["questions"], mend["runs"]) == (snippet, CONTENT, 1)
        assert content_mends(client.doctor(name, sample=2)) == []
        runs = client.runs(f"workflow = {name}", order="oldest")
        silent, first, second = (
            contract_tests.Recording.of_traces(client, [run["trace_id"]]) for run in runs
        )
    contract = contract_tests.describe(first)
    assert contract_tests.check(contract, second, strict=True).passed
    messages = [breach.message for breach in contract_tests.check(contract, silent).breaches]
    assert "“execute_tool issue_refund” no longer has arguments, result." in messages


def test_openinference(server, run_script):
    release, snippet = unique("release"), emitter_of(mapped(scope=LANGCHAIN)[0]).content
    settings = {"OPENINFERENCE_HIDE_INPUTS": "true", "OPENINFERENCE_HIDE_OUTPUTS": "true"}
    settings |= {"OTEL_RESOURCE_ATTRIBUTES": f"service.version={release}"}
    script = Path(__file__).with_name("mended_langgraph.py")
    run_script(script, "Refund order B-2001.", snippet, OTEL_EXPORTER_OTLP_ENDPOINT=server.url, **settings)
    with Client(server.url) as client:
        [mend] = content_mends(client.doctor(filter=f"release = {release}"))
        assert (mend["snippet"], mend["questions"], mend["runs"]) == (snippet, CONTENT, 1)
        assert content_mends(client.doctor(filter=f"release = {release}", sample=1)) == []
