"""Manifests and their drift."""

import shlex

from rich.console import Group, RenderableType

from butfor.cli.views.layout import Listing, bullet, copyable, indented, text
from butfor.cli.views.units import count, local_time
from butfor.client.manifests import Declaration, DriftReport


def title(agent: str, release: str) -> str:
    return f"{agent} {release}" if release else f"{agent} (no release)"


def declaration_table(declarations: list[Declaration]) -> RenderableType:
    rows = (
        (
            *(one["agent"], one["release"], str(one["revision"])),
            *(local_time(one["declared_at"]), one["declared_by"]),
            one["note"] if one["manifest"] else "Withdrawn",
        )
        for one in declarations
    )
    return Listing(("~Agent", "~Release", ">Revision", "Declared", "~By", "~Note"), rows)


def drift_view(report: DriftReport) -> RenderableType:
    name, runs = title(report["agent"], report["release"]), count(report["runs"], "run")
    if not report["runs"]:
        return text(f"{name}: there is no run to check. `butfor agents` lists agents and releases.", "yellow")
    if not report["drift"]:
        return text(f"{name}: no drift in {runs}.", "green")
    blocks: list[RenderableType] = [text(f"{name} has drifted. {runs} checked.", "bold red")]
    for drift in report["drift"]:
        blocks.append(bullet(f"{drift['summary']} {count(drift['runs'], 'run')}."))
        blocks.append(copyable(f"  butfor runs {shlex.quote(drift['filter'])}", "dim"))
    return Group(*blocks, *([indented(text("There is more.", "dim"))] if report["is_cut"] else []))
