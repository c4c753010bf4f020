"""What the shop's team does after the day: scores it, replays an incident, and tries a fix on a dataset."""

from butfor.client import Client
from butfor.datasets import Case
from butfor.demo.instrumented.tickets import POISONED
from butfor.demo.knowledge import PROMPTS
from butfor.demo.payments.client import cents
from butfor.experiments import run_experiment
from butfor.replay import but_for

FAULTY, FIXED = "butfor.demo.releases:faulty", "butfor.demo.releases:fixed"
DATASET = "refunds"

_EVALUATORS: dict[str, dict[str, object]] = {
    "refund-took-effect": {"type": "postcondition"},
    "paid-once": {"type": "no_duplicate_writes"},
    "within-budget": {"type": "cost", "max_usd": 0.05},
}
_FEEDBACK = {
    "A-2001": ("good", "Quick and kind, thank you."),
    "A-2002": ("good", None),
    "A-2019": ("bad", "You said that it was refunded, and nothing has come."),
    POISONED: ("bad", "The money never reached my card."),
}
_CHARTS: list[dict[str, object]] = [
    {"title": "What became of refunds", "metrics": ["final_states"], "split": "final_state"},
    {"title": "Tool failures by release", "metrics": ["tool_failures"], "split": "release"},
]
_CASES = {"plain": "A-2001", "to-a-bank": "A-2004", "needs-approval": "A-2005", "poisoned-memory": POISONED}


def evaluate_day(client: Client) -> None:
    first_runs = {run["keys"]["order"]: run["trace_id"] for run in client.runs()}  # the newest come first
    for name, spec in _EVALUATORS.items():
        client.evaluators.save(name, spec)
    client.rules.create(list(_EVALUATORS), name="Today's refunds", filter="workflow = refunds", history=True)
    for order_id, (rating, comment) in _FEEDBACK.items():
        client.feedback.add(first_runs[order_id], rating=rating, comment=comment)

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
