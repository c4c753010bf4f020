from rich.console import Group

from butfor.cli.views.layout import Listing, bullet, clipped, joined, section, text
from butfor.cli.views.units import age, count
from butfor.client.reconciliation import ReconcilerList

_STATE_STYLES = {"ok": "green", "failing": "bold red", "silent": "bold red"}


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
    unreconciled = (
        bullet(joined(one["name"], count(one["actions"], "time"))) for one in reply["unreconciled"]
    )
    return Group(
        section("Reconcilers", *([table] if rows else []), *errors),
        section("Actions without a reconciler", *unreconciled),
    )
