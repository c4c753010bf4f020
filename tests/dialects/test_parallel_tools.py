"""Runs of the job in examples/frameworks, whose first turn calls two tools at once.

Captured with Agno 3.1.10 (OpenInference 1.0.15), CrewAI 1.15.44 (OpenInference 1.1.21), Microsoft Agent
Framework 1.26.0, and Strands 1.70.0 in the latest GenAI conventions.
"""

from pathlib import Path

import pytest
from support.mapped import run_of, said

from butfor.server.dialects import is_content
from butfor.server.model.trace import Usage
from butfor.server.otlp import Encoding, decode_traces

ORDER = {"order_id": "B-2001"}


@pytest.mark.parametrize(
    ("capture", "workflow"),
    [
        ("agno-openinference", "refund agent"),
        ("crewai-openinference", "Crew.kickoff"),
        ("microsoft-agent-framework", "refund_agent"),
        ("strands-latest", "refund_agent"),
    ],
)
def test_the_run_is_read_whole(capture, workflow):
    body = (Path(__file__).parent / "captures" / f"{capture}.pb").read_bytes()
    spans = decode_traces(body, Encoding.PROTOBUF).records
    run = run_of(*spans)
    assert (run.trace.workflow, run.trace.warnings) == (workflow, [])
    assert run.trace.usage == Usage(4000, 83, 2304, pytest.approx(0.000477))
    assert said(run.turns)[2:] == [
        ("assistant", ("lookup_order", ORDER), ("read_policy", {"topic": "leaks"})),
        ("tool", ORDER | {"item": "kettle", "paid": 59.9}),
        ("tool", "Our policy on leaks: refund in full within 30 days."),
        ("assistant", ("issue_refund", ORDER | {"amount": 59.9})),
        ("tool", {"refund_id": "R-B-2001", "amount": 59.9}),
        ("assistant", "I have refunded $59.90 for order B-2001."),
    ]
    holding = {key for span in spans for key, value in span.attributes.items() if "B-2001" in str(value)}
    assert all(map(is_content, holding))
