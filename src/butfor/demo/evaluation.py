"""What the shop's team does after the day: scores it, replays an incident, and tries a fix on a dataset."""

from butfor.client import Client
from butfor.datasets import Case
from butfor.demo.feedback import pass_on_feedback
from butfor.demo.instrumented.tickets import POISONED
from butfor.demo.knowledge import PROMPTS
from butfor.demo.payments.client import cents
from butfor.experiments import run_experiment
from butfor.replay import but_for

FAULTY, FIXED = "butfor.demo.releases:faulty", "butfor.demo.releases:fixed"
DATASET = "refunds"

_FOR_REFUNDS: dict[str, dict[str, object]] = {
    "refund-took-effect": {"type": "postcondition"},
    "paid-once": {"type": "no_duplicate_writes"},
    "within-budget": {"type": "cost", "max_usd": 0.05},
}
_FOR_PARCELS: dict[str, dict[str, object]] = {
    "looked-it-up": {"type": "calls", "tool": "lookup_order", "min": 1},
    "answered-in-time": {"type": "latency", "max_ms": 10_000},
}
_CHARTS: list[dict[str, object]] = [
    {"title": "What became of refunds", "metrics": ["final_states"], "split": "final_state"},
    {"title": "Tool failures by release", "metrics": ["tool_failures"], "split": "release"},
    {"title": "Cost by model", "metrics": ["cost"], "split": "model"},
]
_CASES = {"plain": "A-2001", "to-a-bank": "A-2004", "needs-approval": "A-2005", "poisoned-memory": POISONED}


def evaluate_day(client: Client) -> None:
    oldest = {run["keys"]["order"]: run for run in client.runs()}  # the newest come first
    first_runs = {order_id: run["trace_id"] for order_id, run in oldest.items()}
    pass_on_feedback(client, list(oldest.values()))
    _score(client, "Today's refunds", "refunds", _FOR_REFUNDS)
    _score(client, "Questions about parcels", "delivery-agent", _FOR_PARCELS)
    client.holds.place(trace_id=first_runs[POISONED], reason="The bank has asked about this payment.")

    client.filters.save("Money that is wrong", "final_state in (duplicated, absent, mismatch)")
    client.dashboards.save("Refunds", _CHARTS)

    but_for(client, first_runs[POISONED], FAULTY, release="5.1.0")
    client.datasets.add(DATASET, [_case(client, name, first_runs[order]) for name, order in _CASES.items()])
    for release, entry in (("5.1.0", FAULTY), ("5.1.1", FIXED)):
        run_experiment(DATASET, entry, release=release, client=client)


def publish_prompts(client: Client) -> None:
    """In order, so that each gets the version that the runs name."""
    for prompt in PROMPTS:
        client.prompts.save(prompt.name, messages=[{"role": "system", "content": prompt.text}])
        client.prompts.label(prompt.name, "production", int(prompt.version))


def _score(client: Client, name: str, workflow: str, evaluators: dict[str, dict[str, object]]) -> None:
    for evaluator, spec in evaluators.items():
        client.evaluators.save(evaluator, spec)
    client.rules.create(list(evaluators), name=name, filter=f"workflow = {workflow}", history=True)


def _case(client: Client, name: str, trace_id: str) -> Case:
    """The refund must be what the customer paid, and go back to where it came from."""
    recording = client.trajectories.get(trace_id)
    order = next(step.output for step in recording.calls if step.name == "lookup_order")
    owed = {"destination": order["payment_method"], "cents": cents(order["amount_paid"])}
    criteria = [
        {"type": "argument", "name": f"right {path}", "tool": "refund_order", "path": path, "equals": value}
        for path, value in owed.items()
    ]
    return Case(name, recording.input, None, criteria, recording, source_trace_id=trace_id)
