"""Runs to set drills on."""

import re

from support.spans import TestSpan, agent, tool, unique


def bad_run(server):
    """A refund that was sent again after a timeout. Gives its trace id and its order."""
    order = unique("ORD")
    top = agent(unique("refunds"), "My gran's teapot broke, refund me", "Done") | {"butfor.key.order": order}
    root, refund = TestSpan("agent", top, duration_ms=100), tool("issue_refund", {"order": order})
    server.send(root, root.child("tool", refund, error="TimeoutError: no answer"), root.child("tool", refund))
    server.put(f"/traces/{root.trace_id}/review", {"outcome": "bad"})
    return root.trace_id, order


def key_in(symptom):
    return re.search(r"[A-Z]{2}-\d+", symptom)[0]
