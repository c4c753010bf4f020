"""A remapping: its progress, and what it changed."""

from rich.console import Group
from rich.text import Text

from butfor.cli.views.layout import Listing, bullet, section, text
from butfor.cli.views.units import count
from butfor.client.remapping import Remap, RemappingState

_STEPS = {
    "erasing": "Looking for spans of erased people",
    "listing": "Deriving the runs again",
    "explaining": "Explaining the tasks again",
    "done": "Done",
}


def progress(remap: Remap) -> Text:
    return text(_STEPS.get(remap["step"]) or f"Read {remap['read']:,} of {count(remap['total'], 'span')}")


def remap_view(remap: Remap) -> Group:
    if remap["step"] != "done":
        return Group(progress(remap), text("It goes on in the server.", "dim"))
    if not remap["read"]:
        return Group(text(f"No span waits to be mapped with version {remap['version']}."))
    changed = "would change" if remap["is_dry_run"] else "changed"
    outcome = f"Of {count(remap['read'], 'span')} under an older mapping, {remap['changed']:,} {changed}."
    rows = [(f"{one['spans']:,}", one["description"], one["trace_id"] or "") for one in remap["changes"]]
    left = (bullet(f"{count(one['spans'], 'span')}: {one['description']}.") for one in remap["left"])
    return Group(
        text(outcome, "bold"),
        section("Changes", *([Listing([">Spans", "~What", "Example run"], rows)] if rows else [])),
        section("Left as they are", *left),
    )


def remapping_notice(state: RemappingState) -> Group:
    if (latest := state["latest"]) and latest["step"] != "done":
        return section("Remapping", progress(latest))
    if not state["outdated_spans"]:
        return Group()
    older = f"An older version has read {count(state['outdated_spans'], 'span')}."
    return section("Mapping", text(f"{older} `butfor remap --dry-run` says what would change.", "yellow"))
