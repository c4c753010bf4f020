"""What `butfor contract` prints."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType

from butfor.cli.views.layout import indented, section, text
from butfor.cli.views.units import count
from butfor.contract_tests import Breach, Contract, Outcome
from butfor.contract_tests.fields import CONTENT

_MOST_NOTES = 20


def summary(contract: Contract) -> dict[str, Any]:
    steps = [step for step, _ in contract.walk()]
    fields = [name for step in steps for name in (*step.fields, *step.once)]
    return {
        "steps": len(steps),
        "optional_steps": sum(step.is_optional for step in steps),
        "fields": len(fields),
        "asks_for_content": not CONTENT.isdisjoint(fields),
    }


def recorded(contract: Contract, path: Path, *, is_unchanged: bool) -> Iterator[RenderableType]:
    facts = summary(contract)
    optional = f" ({facts['optional_steps']:,} optional)" if facts["optional_steps"] else ""
    holds = f"{count(facts['steps'], 'step')}{optional} and {count(facts['fields'], 'field')}"
    yield text(f"{path} is unchanged: {holds}." if is_unchanged else f"Wrote {path}: {holds}.")
    if not facts["asks_for_content"]:
        yield text(
            "These runs hold no messages, arguments or results, so the contract asks for none. "
            "`butfor doctor` says how to record them.",
            "yellow",
        )


def _breach(breach: Breach) -> RenderableType:
    place = [" > ".join(breach.step)] * (len(breach.step) > 1)
    place += [f"trace {breach.trace_id}, span {breach.span_id}"] * bool(breach.trace_id)
    return Group(text(breach.message), *(indented(text(line, "dim")) for line in place))


def checked(outcome: Outcome, path: Path, *, is_accepted: bool) -> Iterator[RenderableType]:
    runs = f"{count(outcome.runs, 'run')}, {count(outcome.spans, 'span')}"
    if outcome.passed:
        yield text(f"{path} is kept ({runs}).", "green")
    else:
        yield text(f"{path} is broken in {count(len(outcome.breaches), 'place')} ({runs}):", "bold red")
        yield from (indented(_breach(breach)) for breach in outcome.breaches)
    rest = len(outcome.notes) - _MOST_NOTES
    notes = outcome.notes[:_MOST_NOTES] + [f"And {rest:,} more, which --json lists."] * (rest > 0)
    yield section("Notes", *map(text, notes))
    if is_accepted:
        yield from ("", text(f"Accepted: {path} now describes these runs."))
    elif not outcome.passed and outcome.spans:
        yield from ("", text("If the change is meant, run this again with --accept.", "dim"))
