"""What one activation of each guardrail costs the caller, with nothing recorded and with its span spooled.

    python benchmarks/guardrail_overhead.py

Each guards a tool that takes 1 kB of arguments, in a run that has read 20 results of 1 kB and made 20 model
calls. The figure is the time over that of the same call unguarded, in the best round. Beside them stands a
bare OpenTelemetry span.
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.sdk.trace import TracerProvider

import butfor
from butfor import guardrails
from butfor.guardrails import Guardrail
from butfor.guardrails.guardrail import Settings
from butfor.sdk.guarding import Guards

CALLS_IN_A_ROUND = 100
PROSE = ("The parcel with the kettle was left in the porch on Tuesday, and nobody signed for it. " * 12)[
    :1000
]
ON_ARGUMENTS: Settings = {"targets": "tool_arguments", "on_error": "closed"}
SHAPE = {"type": "object", "required": ["to"], "properties": {"cents": {"type": "integer", "minimum": 1}}}


def is_small(arguments: dict[str, int]) -> bool:
    return arguments["cents"] < 10_000


CONTENDERS = {
    "allowed_tools": guardrails.allowed_tools(["refund"], **ON_ARGUMENTS),
    "argument": guardrails.argument("refund", "cents", max=10_000, **ON_ARGUMENTS),
    "step_budget": guardrails.step_budget(max_tool_calls=1000, **ON_ARGUMENTS),
    "cost_budget": guardrails.cost_budget(max_usd=9, prices={"m": {"input": 1, "output": 1}}, **ON_ARGUMENTS),
    "schema": guardrails.schema(SHAPE, **ON_ARGUMENTS),
    "secrets": guardrails.secrets(**ON_ARGUMENTS),
    "personal_data": guardrails.personal_data(**ON_ARGUMENTS),
    "injection": guardrails.injection(**ON_ARGUMENTS),
    "untrusted_target": guardrails.untrusted_target(**ON_ARGUMENTS),
    "a function, timeout=None": Guardrail(is_small, timeout=None, **ON_ARGUMENTS),
    "a function, in its own thread": Guardrail(is_small, **ON_ARGUMENTS),
}


class Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        return None


def microseconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    for _ in range(CALLS_IN_A_ROUND):
        call()
    return (time.perf_counter() - began) / CALLS_IN_A_ROUND * 1e6


def one_round(guardrail: Guardrail | None) -> float:
    @butfor.tool(effect="write", guardrails=guardrail)
    def refund(to: str, cents: int, note: str) -> None:
        return None

    with butfor.task("ticket", input="Refund me to acct_1000234."):
        for number in range(20):
            butfor.tool("lookup", output=f"{number} {PROSE}").end()
            butfor.llm(model="m", input_tokens=900, output_tokens=30).end()
        taken = microseconds(lambda: refund("acct_1000234", 1250, PROSE))
    butfor.flush()
    return taken


def best(rounds: int) -> dict[str, float]:
    everyone = {"unguarded": None, **CONTENDERS}
    taken = [{name: one_round(one) for name, one in everyone.items()} for _ in range(rounds)]
    least = {name: min(one[name] for one in taken) for name in everyone}
    return {name: least[name] - least["unguarded"] for name in CONTENDERS}


def feeding(rounds: int) -> float:
    """What an unguarded call pays once `butfor.guardrails` is imported."""
    fed = min(one_round(None) for _ in range(rounds))
    watcher, Guards.watcher = Guards.watcher, None
    unfed = min(one_round(None) for _ in range(rounds))
    Guards.watcher = watcher
    return fed - unfed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    tracer = TracerProvider().get_tracer("benchmark")

    def bare_span() -> None:
        with tracer.start_as_current_span("span"):
            pass

    unrecorded, fed = best(rounds), feeding(rounds)
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink, tempfile.TemporaryDirectory() as spool:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        butfor.init(url=f"http://127.0.0.1:{sink.server_port}", key="", spool_dir=spool)
        recorded = best(rounds)
        butfor.shutdown()
        sink.shutdown()
    print(f"{'':32}{'no init':>10}{'recorded':>10}")
    for name in CONTENDERS:
        print(f"{name:32}{unrecorded[name]:7.0f} µs{recorded[name]:7.0f} µs")
    print(f"{'feeding the run with a call':32}{fed:7.0f} µs")
    print(f"{'a bare OpenTelemetry span':42}{min(microseconds(bare_span) for _ in range(rounds)):7.0f} µs")


if __name__ == "__main__":
    main()
