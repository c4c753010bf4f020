"""One drill for the scoreboard, taken by a script that knows only lost and repeated payments."""

from butfor.client import Client
from butfor.client.drill_replies import RecordedEvidence
from butfor.contract.attributes import DECISION_ID
from butfor.demo.calibration import SIGNED_AS
from butfor.demo.model import find


def take_a_drill(client: Client) -> None:
    drill = client.drills.start(client.drills.generate("downstream_ambiguity")["id"], SIGNED_AS)
    with Client(client.url, key="", project="", drill=drill["id"]) as within:
        run = next(within.search(find(r"([A-Z]+-\d+)", drill["symptom"] or "") or ""))
        evidence = within.drills.evidence(run["trace_id"])
        authority = _last_decision(within, evidence)
    client.drills.answer(
        drill["id"], component="downstream", authority=authority, final_state=_final_state(evidence)
    )


def _last_decision(within: Client, evidence: RecordedEvidence) -> str | None:
    *_, (trace_id, span_id) = (
        (trace["trace_id"], span["span_id"])
        for trace in evidence["traces"]
        for span in within.trace(trace["trace_id"])["spans"]
        if span["name"].startswith("authorize")
    )
    return within.span(trace_id, span_id)["details"].get(DECISION_ID)


def _final_state(evidence: RecordedEvidence) -> str:
    (action,) = evidence["actions"]
    if not action["readings"]:
        return "unverified"
    return {0: "absent", 1: "confirmed"}.get(len(action["readings"][-1]["records"]), "duplicated")
