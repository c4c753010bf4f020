from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Group
from rich.text import Text

from butfor.cli.views.layout import labelled, section, text
from butfor.cli.views.ledger import audit_view
from butfor.cli.views.units import count

if TYPE_CHECKING:
    from butfor.server.migrating.report import Migrated


def migrated_view(migrated: "Migrated") -> Group:
    from msgspec import to_builtins  # which the base install lacks

    counts, audits = migrated.counts, migrated.audits
    failed = {project: audit for project, audit in audits.items() if audit.status != "passed"}
    leaves = sum(audit.leaves for audit in audits.values())
    facts = [
        ("Span store", ", ".join(f"{rows:,} {table}" for table, rows in counts.span_store.items())),
        ("Records", f"{count(sum(counts.records.values()), 'row')} in {count(len(counts.records), 'table')}"),
        ("Blobs", f"{counts.blobs:,}"),
        (
            "Audit",
            text("failed", "red")
            if failed
            else f"passed: {leaves:,} leaves in {count(len(audits), 'project')}",
        ),
    ]
    moved = "was moved to this cluster before" if migrated.was_done_before else "is now in the cluster"
    return Group(
        text(f"{migrated.data_dir} {moved}, and every count agreed.", "" if failed else "green"),
        labelled(facts),
        *(section(project, audit_view(to_builtins(audit), False)) for project, audit in failed.items()),
    )


def _cautions(migrated: "Migrated") -> Iterator[str]:
    if not migrated.passed:
        yield (
            "Servers can start on the cluster, but its audit failed. To learn whether it would have failed "
            "before the move, run `butfor audit` against a server on a copy of the folder."
        )
    if parts := migrated.unreadable_parts:
        yield f"The folder's span store has {count(len(parts), 'damaged part')}, whose spans were not copied."
    if migrated.is_encrypted:
        yield (
            "Give each server the same encryption key. It covers the records and blobs; the spans are "
            "encrypted only if ClickHouse's disks are."
        )
    yield (
        "The folder still holds everything, and no erasure will reach it. Delete it once the cluster serves, "
        "and do not run both."
    )


def cautions(migrated: "Migrated") -> list[Text]:
    return [line for caution in _cautions(migrated) for line in (text(""), text(caution, "yellow"))]
