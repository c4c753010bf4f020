import subprocess
import sys

TESTS = """
import sys

import pytest

LOADED_AT_START = "butfor.contract_tests" in sys.modules


def run_agent(result, reply="Done."):
    import butfor
    from opentelemetry.sdk.logs import LoggerProvider
    from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
    from opentelemetry.sdk.trace import TracerProvider

    stock = TracerProvider().get_tracer("stock")  # not the global provider
    logs = LoggerProvider()
    logs.add_log_record_processor(SimpleLogRecordProcessor(InMemoryLogRecordExporter()))
    with butfor.agent("support", input="Refund it"):
        butfor.tool(lambda order: result)("A-1042")
        with stock.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}):
            body = {"index": 0, "message": {"role": "assistant", "content": reply}}
            if reply:
                logs.get_logger("stock").emit(event_name="gen_ai.choice", body=body)


def test_starts_light():
    assert not LOADED_AT_START


def test_records(butfor_contract):
    run_agent({"paid": 5})
    butfor_contract.check("refund.yaml")


@pytest.fixture
def refusing(request):
    request.config.option.butfor_accept = False


def test_kept(refusing, butfor_contract):
    run_agent({"paid": 7})
    assert butfor_contract.check("refund.yaml").spans == 3


def test_broken(butfor_contract):
    run_agent({}, reply=None)
    butfor_contract.check("refund.yaml")


def test_spans_count_once(butfor_contract):
    run_agent({"paid": 7})
    butfor_contract.check("refund.yaml")
    butfor_contract.check("refund.yaml")


def test_not_recorded(butfor_contract):
    run_agent({"paid": 7})
    butfor_contract.check("other.yaml")


def test_never_checks(butfor_contract):
    run_agent({"paid": 7})
"""


def test_the_fixture_sees_the_sdk_and_other_providers(tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_agent.py").write_text(TESTS)
    options = "-q", "-rA", "--butfor-accept", "-p", "butfor.sdk.pytest_plugin", "--disable-plugin-autoload"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert "4 failed, 3 passed" in done.stdout, done.stdout
    for expected in (
        "PASSED tests/test_agent.py::test_kept",
        "has nothing in result.",
        "“chat” no longer has output_messages, reply.",
        "No span arrived",
        "other.yaml. To record it, run pytest with --butfor-accept.",
        "The test never checked its contract.",
    ):
        assert expected in done.stdout
    assert [file.name for file in (tmp_path / "tests").glob("*.yaml")] == ["refund.yaml"]
