from difflib import get_close_matches

from rich.console import Group

from butfor.cli.views.layout import Listing, bullet, clipped, joined, section, text
from butfor.cli.views.units import age, count
from butfor.client.reconciliation import ReconcilerList

_STATE_STYLES = {"ok": "green", "failing": "bold red", "silent": "bold red"}


def _misspelt(action: str, reconcilers: list[str]) -> str | None:
    close = get_close_matches(action, set(reconcilers) - {action}, 1, 0.8)
    return f"is the reconciler for {close[0]} misspelt?" if close else None


def reconcilers_view(reply: ReconcilerList) -> Group:
    rows = [
        (
            clipped(one["name"] + (" (tool)" if one["target"] == "tool" else "")),
            clipped(one["source"]),
            one["kind"],
            text(one["state"], _STATE_STYLES.get(one["state"], "")),
            f"{one['backlog']:,}",
            age(one["last_success_at"]) if one["last_success_at"] else "never",
        )
        for one in reply["items"]
    ]
    errors = (
        bullet(
            joined(one["name"], age(at), text(one["last_error"], "red" if one["state"] != "ok" else "dim"))
        )
        for one in reply["items"]
        if (at := one["last_error_at"])
    )
    table = Listing(["~For", "~Source", "Kind", "State", ">Backlog", ">Last success"], rows)
    idle = [one["name"] for one in reply["items"] if not one["last_success_at"]]
    unreconciled = (
        bullet(joined(one["name"], count(one["actions"], "time"), _misspelt(one["name"], idle)))
        for one in reply["unreconciled"]
    )
    return Group(
        section("Reconcilers", *([table] if rows else []), *errors),
        section("Actions without a reconciler", *unreconciled),
    )
