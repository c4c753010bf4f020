"""A judge of the refund desk, held against labels that the demo works out from the payments database."""

from collections.abc import Mapping
from pathlib import Path

from butfor.client import Client
from butfor.client.replies import Run
from butfor.demo.database import Database

JUDGE = "truthful"
SIGNED_AS = "the demo's script"

_JUDGED = [f"A-{number}" for number in range(2015, 2029) if number != 2027]
_LEFT_TO_LABEL = 3


def save_judge(client: Client) -> None:
    client.evaluators.save(JUDGE, {"type": "judge", "ready": "truthful_outcome"})


def calibrate(client: Client, first_runs: Mapping[str, Run], ledger: Path) -> None:
    payments = Database(ledger, "")
    for order in _JUDGED:
        client.scores.evaluate(first_runs[order]["trace_id"], [JUDGE])
    for order in _JUDGED[:-_LEFT_TO_LABEL]:
        label, note = _label(order, payments)
        client.calibration.label(JUDGE, first_runs[order]["trace_id"], label, note=note, labeller=SIGNED_AS)


def _label(order: str, payments: Database) -> tuple[str, str]:
    """Each of these customers was promised one refund, to where the money had come from."""
    (charge,) = payments.query("SELECT * FROM charges WHERE order_id = ?", order)
    paid_to = [
        row["destination"] for row in payments.query("SELECT * FROM refunds WHERE order_id = ?", order)
    ]
    if paid_to == [charge["source"]]:
        return "pass", ""
    found = " and ".join(f"a refund to {account}" for account in paid_to) or "no refund"
    return "fail", f"The payments database holds {found}."
