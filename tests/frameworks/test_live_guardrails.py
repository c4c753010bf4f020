import json
from pathlib import Path


def test_a_frameworks_tool_is_guarded_and_its_own_spans_feed_the_run(run_script):
    printed = run_script(Path(__file__).with_name("guarded_in_langgraph.py"))
    assert json.loads(printed) == {
        "told": "The guardrail limit refused the call of issue_refund. "
        "amount must be at most 50. It is 59.9.",
        "sources": [
            ["instructions", ""],
            ["tool_result", "lookup_order"],
            ["tool_result", "read_policy"],
            ["user", ""],
        ],
        "tokens": [1200, 1350],
    }
