import json
from pathlib import Path


def test_an_async_agent_on_openais_sdk_is_replayed_and_experimented_on(run_script):
    assert json.loads(run_script(Path(__file__).with_name("replayed_with_openai.py"))) == {
        "replays": [
            ["I have refunded $59.90 for order B-2001.", 3, 0],
            ["I have refunded $12.00 for order B-2001.", 1, 2],
        ],
        "cases": {"same": "pass", "other": "fail"},
        "touched": ["lookup_order", "issue_refund"],
    }
