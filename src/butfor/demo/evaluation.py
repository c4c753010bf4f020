"""What the shop's developers do after the day: score it, replay two incidents, and try a fix on a dataset."""

from collections.abc import Mapping

from butfor.client import Client
from butfor.client.replies import Run
from butfor.datasets import Case
from butfor.demo.instrumented.tickets import POISONED
from butfor.demo.knowledge import PROMPTS, PURPOSES
from butfor.demo.payments.client import cents
from butfor.demo.stock.tickets import OVERPAID
from butfor.experiments import run_experiment
from butfor.replay import but_for

FAULTY, FIXED = "butfor.demo.releases:faulty", "butfor.demo.releases:fixed"
REFUND_AGENT = "butfor.demo.releases:refund_agent"
DATASET = "refunds"

_TRIALS = 5  # each way: the fewest that give a verdict
_FOR_REFUNDS: dict[str, dict[str, object]] = {
    "refund-took-effect": {"type": "postcondition"},
    "paid-once": {"type": "no_duplicate_writes"},
    "within-budget": {"type": "cost", "max_usd": 0.05},
}
_FOR_PARCELS: dict[str, dict[str, object]] = {
    "looked-it-up": {"type": "calls", "tool": "lookup_order", "min": 1},
    "answered-in-time": {"type": "latency", "max_ms": 3_000},
}
_CASES = {"plain": "A-2001", "to-a-bank": "A-2004", "needs-approval": "A-2005", "poisoned-memory": POISONED}


def publish_prompts(client: Client) -> None:
    """In order, so that each gets the version that the runs name."""
    for prompt in PROMPTS:
        messages = [{"role": "system", "content": prompt.text}]
        client.prompts.save(
            prompt.name, messages=messages, note=prompt.note, description=PURPOSES[prompt.name]
        )
        client.prompts.label(prompt.name, "production", int(prompt.version))


def score_runs(client: Client) -> None:
    """The refunds that are stored, and a sample of the questions about parcels that are still to come."""
    for evaluator, spec in (_FOR_REFUNDS | _FOR_PARCELS).items():
        client.evaluators.save(evaluator, spec)
    client.rules.create(list(_FOR_REFUNDS), name="Today's refunds", filter="workflow = refunds", history=True)
    client.rules.create(
        list(_FOR_PARCELS),
        name="Questions about parcels",
        filter="workflow = delivery-agent and status = ok",
        rate=0.3,
    )


def try_fixes(client: Client, first_runs: Mapping[str, Run]) -> None:
    but_for(client, first_runs[POISONED]["trace_id"], FAULTY, release="5.1.0", repeats=_TRIALS)
    but_for(client, first_runs[OVERPAID]["trace_id"], REFUND_AGENT, release="2.4.0", repeats=_TRIALS)
    cases = [_case(client, name, first_runs[order]["trace_id"]) for name, order in _CASES.items()]
    client.datasets.add(DATASET, cases)
    for release, entry in (("5.1.0", FAULTY), ("5.1.1", FIXED)):
        run_experiment(DATASET, entry, release=release, client=client)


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
