import shlex
from collections.abc import Iterator

from rich.console import RenderableType

from butfor.cli.views.layout import bullet, copyable, labelled, section, text
from butfor.cli.views.units import count, local_time
from butfor.client.what_changed import Factor, Rate, Trait, WhatChanged


def what_changed_view(found: WhatChanged) -> Iterator[RenderableType]:
    yield text(found["summary"], "bold")
    compared = f"{count(found['candidates'], 'candidate')} compared"
    yield text(
        f"{found['failed']:,} of {count(found['runs'], 'run')} failed ({found['failing']}); {compared}.",
        "dim",
    )
    for factor in found["factors"]:
        if not factor["explained_by"]:
            yield section(factor["condition"], _details(factor))
            yield copyable(f"  butfor runs {shlex.quote(factor['failed_filter'])}")
    overlapping = (
        bullet(
            f"{factor['condition']}: {_rate(factor['having'])}; see {' and '.join(factor['explained_by'])}"
        )
        for factor in found["factors"]
        if factor["explained_by"]
    )
    yield section("Explained by the above", *overlapping)
    yield section("Notes", *map(bullet, found["notes"]))


def _trait(trait: Trait) -> str:
    return f"{trait['field']} {'=' if trait['present'] else '!='} {trait['value']}"


def _rate(rate: Rate) -> str:
    share = rate["failed"] / rate["runs"]
    interval = f"{rate['low']:.1%} to {rate['high']:.1%}"
    return f"{rate['failed']:,} of {rate['runs']:,} failed, {share:.1%} ({interval})"


def _details(factor: Factor) -> RenderableType:
    difference, low, high = (
        100 * factor[name] for name in ("difference", "difference_low", "difference_high")
    )
    return labelled(
        [
            ("Same runs", ", ".join(map(_trait, factor["traits"][1:]))),
            ("These runs", _rate(factor["having"])),
            ("The others", _rate(factor["others"])),
            (
                "Difference",
                f"{difference:+.1f} points ({low:+.1f} to {high:+.1f}), p = {factor['p_value']:.1g}",
            ),
            ("First seen", factor["first_at"] and local_time(factor["first_at"])),
        ]
    )
