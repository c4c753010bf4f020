import shlex
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import Group
from rich.filesize import decimal
from rich.text import Text

from butfor.cli.views.layout import Cell, copyable, labelled, section, text
from butfor.cli.views.units import age, count, local_time
from butfor.client.backups import SavedBackup
from butfor.contract.backups import Manifest

if TYPE_CHECKING:
    from butfor.server.restoring import Checked, Restored


def _facts(backup: Manifest, listed_at: datetime | None = None) -> list[tuple[str, Cell]]:
    unreadable = count(backup["unreadable_parts"], "damaged part") + " of the span store"
    return [
        ("Backup", f"{backup['id']}, by Butfor {backup['version']}"),
        ("As of", f"{local_time(backup['taken_at'])}, {age(backup['taken_at'])}"),
        ("Encrypted", "yes" if backup["encrypted"] else "no"),
        ("Lacks", text(unreadable, "red") if backup["unreadable_parts"] else None),
        ("Erasures as of", local_time(listed_at.isoformat()) if listed_at else None),
    ]


def saved_view(saved: SavedBackup, where: str) -> Group:
    return Group(text(f"Wrote {decimal(saved['bytes'])} to {where}."), labelled(_facts(saved)))


def saved_list_view(erasures: int, where: str) -> Group:
    return Group(text(f"Wrote a list of {count(erasures, 'erasure')} to {where}."))


def checked_view(checked: "Checked") -> Group:
    unread = "" if checked.contents_read else " With its key, this would also check that it decrypts."
    facts = _facts(checked.backup, checked.erasures_listed_at)
    return Group(text(f"The backup is whole.{unread}", "green"), labelled(facts))


def restored_view(restored: "Restored") -> Group:
    again = restored.reapplied
    changes = [
        count(again.erasures, "erasure"),
        *([f"{count(again.holds, 'hold')} placed or released"] if again.holds else ()),
        *([f"{count(again.revoked_keys, 'key')} revoked"] if again.revoked_keys else ()),
        *([f"{count(again.closed_accounts, 'account')} disabled"] if again.closed_accounts else ()),
    ]
    facts = [
        *_facts(restored.backup, restored.erasures_listed_at),
        ("Applied again", ", ".join(changes) if restored.erasures_listed_at else None),
        (
            "Holds",
            f"{count(sum(restored.spans.values()), 'span')} in {count(len(restored.spans), 'project')}",
        ),
        ("Trial", "its server sends no alert and forwards nothing" if restored.is_trial else None),
    ]
    commands = f"butfor serve --data-dir {shlex.quote(restored.data_dir)}", "butfor audit"
    return Group(
        text(f"Restored to {restored.data_dir}.", "green"),
        labelled(facts),
        section("Next", *map(copyable, commands)),
    )


def _cautions(restored: "Restored") -> Iterator[str]:
    if not (listed_at := restored.erasures_listed_at) or listed_at < datetime.fromisoformat(
        restored.backup["taken_at"]
    ):
        cause = "The list of erasures is older than the backup" if listed_at else "No erasures were given"
        yield (
            f"{cause}: everyone who was erased after the backup is back, and keys revoked since work again. "
            "To prevent that, restore again with --erasures."
        )
    if unnamed := restored.reapplied.without_mentions:
        yield (
            f"For {count(unnamed, 'erasure')}, the person's runs went, but not mentions in others' runs: "
            "this backup cannot read who it was. Repeat each with `butfor erasures start`."
        )
    yield "A backup holds no settings. Without BUTFOR_ADMIN_KEY, its server starts with sign-in off."
    if not restored.is_trial:
        yield (
            "Its server will send alerts and forward spans as the original did, some of them a second time. "
            "An audit against a checkpoint from after the backup will report a rollback."
        )


def cautions(restored: "Restored") -> list[Text]:
    return [line for caution in _cautions(restored) for line in (text(""), text(caution, "yellow"))]
