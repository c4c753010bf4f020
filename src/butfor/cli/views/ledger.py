"""The ledger's health, an audit, and the check of a bundle."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, bullet, joined, labelled, text
from butfor.cli.views.units import age, count, duration, local_time
from butfor.client.ledger import Audit, Discrepancy, LawfulChanges, LedgerHealth, Timestamping

if TYPE_CHECKING:
    from butfor.proofs.verification import Record, Verification

_MOST_IGNORED_NAMED = 3


def _timestamps(state: Timestamping | None) -> Text:
    if not state:
        return text("off; BUTFOR_TIMESTAMP_URL names an authority")
    latest = f"latest {age(state['latest_at'])}" if state["latest_at"] else "none yet"
    return joined(state["authority"], latest, text(state["error"] or "", "yellow"))


def health_view(health: LedgerHealth) -> RenderableType:
    last, disowned = health["last_audit"], health["disowned_leaves"]
    audited = text("never; run `butfor audit`")
    if last:
        outcome = (
            text(f"found {last['discrepancies']:,} amiss", "bold red") if last["discrepancies"] else "passed"
        )
        audited = joined(age(last["at"]), outcome)
    waiting = f"{count(health['unsealed'], 'record')}, for {duration(health['lag_seconds'] * 1000)}"
    return labelled(
        [
            ("Sealed", f"{count(health['leaves'], 'record')}, signed {age(health['signed_at'])}"),
            (
                "Tampered with",
                text(f"{disowned:,} of them are disowned", "bold red") if disowned else None,
            ),
            ("Unsealed", waiting if health["unsealed"] else "nothing"),
            ("Last audit", audited),
            ("Timestamps", _timestamps(health["timestamping"])),
            ("Public key", health["key"]),
            (
                "Private key",
                "encrypted" if health["is_key_encrypted"] else "not encrypted, in the data folder",
            ),
        ]
    )


def _discrepancy(found: Discrepancy) -> tuple[str, Group]:
    named = ("trace", found["trace_id"]), ("span", found["span_id"]), ("action", found["action_id"])
    ids = joined(*(text(f"{what} {value}", "cyan") for what, value in named if value))
    return found["kind"].replace("_", " "), Group(text(found["message"]), *([ids] if ids else []))


def _lawful(changes: LawfulChanges) -> str:
    ways = ("removed", changes["removed"]), ("took something out of", changes["reduced"])
    return " and ".join(f"{way} {count(number, 'record')}" for way, number in ways if number) + ", on request"


def audit_view(audit: Audit, has_checkpoint: bool) -> Group:
    lawful = [
        (name, _lawful(changes))
        for name, changes in (
            ("Erasure", audit["erasure"]),
            ("Expiry", audit["expiry"]),
            ("Sampling", audit["sampling"]),
        )
        if changes["removed"] or changes["reduced"]
    ]
    if (remapped := audit["remapping"])["changed"] or remapped["sealed_late"]:
        late = f"sealed {remapped['sealed_late']:,} that had not been evidence"
        lawful.append(("Remapping", f"read {count(remapped['changed'], 'record')} anew and {late}"))
    checked = (
        f"{count(audit['evidence'], 'record')} of evidence and {audit['journal_entries']:,} of the journal, "
        f"against the ledger and {count(audit['timestamps'], 'timestamp')}"
    )
    against = "compared with yours" if has_checkpoint else "none given, so a rollback would not show"
    facts = labelled([("Checked", checked), *lawful, ("Checkpoint", against)])
    if not audit["counts"]:
        return Group(text("Nothing was altered, removed, inserted or rolled back.", "bold green"), facts)
    totals = ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in audit["counts"].items())
    unlisted = sum(audit["counts"].values()) - len(audit["discrepancies"])
    return Group(
        labelled(map(_discrepancy, audit["discrepancies"]), style="bold red"),
        *([text(f"and {unlisted:,} more")] if unlisted else []),
        "",
        text(f"The audit failed: {totals}.", "bold red"),
        facts,
    )


def verification_json(result: "Verification") -> Any:
    return {
        "is_whole": not result.problems,
        **json.loads(json.dumps(asdict(result), default=datetime.isoformat)),
    }


def _time(at: datetime | None) -> str:
    return local_time(at.isoformat()) if at else ""


def _note(record: "Record") -> str:
    if record.mapped_again:
        return "sealed only when it was mapped again" if record.sealed_late else "mapped again"
    return f"reduced by {record.reduced_by}" if record.reduced_by else ""


def verification_view(result: "Verification", signer: str, is_authority_checked: bool) -> Group:
    if result.problems:
        return Group(text("The bundle does not verify.", "bold red"), *map(bullet, result.problems))
    columns = {
        "File": [record.file for record in result.records],
        "~Name": [record.name for record in result.records],
        "Received": [_time(record.received_at) for record in result.records],
        "Timestamped": [_time(record.timestamped_at) for record in result.records],
        "Note": [_note(record) for record in result.records],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    has_stamps = any(record.timestamped_at for record in result.records)
    ignored = ", ".join(result.ignored[:_MOST_IGNORED_NAMED]) + ", …" * (
        len(result.ignored) > _MOST_IGNORED_NAMED
    )
    caveats = {
        f"Left out, as macOS or Windows added them: {ignored}": bool(ignored),
        "The task has no evidence: no action, observation or review.": not result.records,
        "It was made without the right to content, and holds none.": not result.has_content,
        "The task has more runs than a bundle takes.": result.is_cut,
        "The server has found other parts of this ledger tampered with.": result.was_log_tampered_with,
        "Who signed the timestamps was not checked. --authority does that.": has_stamps
        and not is_authority_checked,
    }
    return Group(
        Group(Listing([*filled], zip(*filled.values(), strict=True)), "") if result.records else Group(),
        text(f"The bundle is whole: {count(len(result.records), 'record')} in the ledger.", "bold green"),
        labelled(
            [
                ("Project", result.project),
                ("Runs", ", ".join(result.trace_ids)),
                ("Made", local_time(result.made_at)),
                ("Signed by", signer),
                (
                    "It shows",
                    "that the server sealed each record as it stands here",
                ),
                ("But not", "that the records are true, or that the server held no others"),
            ]
        ),
        *(text(caveat, "yellow") for caveat, applies in caveats.items() if applies),
    )
