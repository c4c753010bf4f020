"""`butfor evaluators`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail, wrong_usage
from butfor.cli.groups import group
from butfor.cli.lookup import RunArgument, only_run
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say, show_list, show_reply
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.evaluators import Evaluator

evaluators = group("Define evaluators, try them, and see their versions.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The evaluator's name.")]
Inline = Annotated[
    str | None, typer.Option("--spec", metavar="JSON", help='A spec, such as {"type": "no_error"}.')
]
SpecFile = Annotated[
    Path | None, typer.Option("--file", metavar="FILE", help="A .json or .toml file of specs.")
]


@evaluators.command("list")
def list_evaluators(
    archived: Annotated[bool, typer.Option("--archived", help="List archived evaluators too.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the evaluators."""
    from butfor.cli.views.scores import evaluator_list

    with connect(url) as client:
        found = client.evaluators.all(archived=archived)
    show_list(found, evaluator_list, as_json, "There are no evaluators. `butfor evaluators save` makes one.")


def _by_name(specs: list[dict[str, Any]], name: str | None) -> dict[str, dict[str, Any]]:
    if name and len(specs) > 1:
        fail(f"There are {len(specs)} specs for one name. Leave NAME out, and give each a `name`.")
    named = {}
    for place, spec in enumerate(specs, 1):
        if not isinstance(own := name or spec.get("name"), str):
            fail("Give a NAME." if len(specs) == 1 else f"Spec {place} has no `name`.")
        if own in named:
            fail(f"Two specs are called {own!r}.")
        named[own] = spec
    return named


@evaluators.command("save")
def save_evaluators(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="What to call it. Default: each spec's `name`.")
    ] = None,
    inline: Inline = None,
    path: SpecFile = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make an evaluator, or a new version of one. A spec that has not changed makes no version."""
    from butfor.cli.evaluator_files import given_specs
    from butfor.client import ButforError

    specs, saved = _by_name(given_specs(inline, path), name), []
    with connect(url) as client:
        before = {one["name"]: one["version"] for one in client.evaluators.all(archived=True)}
        for own, spec in specs.items():
            try:
                saved.append(one := client.evaluators.save(own, spec, description))
            except ButforError as error:
                fail(f"{own}: {error}")
            how = "unchanged" if before.get(one["name"]) == one["version"] else "saved"
            show(plain(f"{one['name']}@{one['version']} {how}"), stderr=as_json)
    if as_json:
        print_json(saved)


def _named(client: "Client", reference: str) -> "Evaluator":
    name, at, version = reference.partition("@")
    if at and not version.isdecimal():
        wrong_usage(f"A version is a number, as in {name}@2.")
    return client.evaluators.get(name, int(version) if at else None)


@evaluators.command("show")
def show_evaluator(
    reference: Annotated[
        str, typer.Argument(metavar="NAME[@VERSION]", help="The evaluator. Default: its latest version.")
    ],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show a version's spec."""
    from butfor.cli.views.scores import evaluator_record

    with connect(url) as client:
        found = _named(client, reference)
    show_reply(found, evaluator_record, as_json)


@evaluators.command("history")
def list_versions(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """List an evaluator's versions."""
    from butfor.cli.views.scores import evaluator_list

    with connect(url) as client:
        show_list(client.evaluators.versions(name), evaluator_list, as_json, "")


@evaluators.command("diff")
def compare_versions(
    name: Name,
    old: Annotated[
        int | None, typer.Argument(metavar="FROM", help="The earlier version. Default: the one before TO.")
    ] = None,
    new: Annotated[
        int | None, typer.Argument(metavar="TO", help="The later version. Default: the latest.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show what differs between two versions."""
    from butfor.cli.views.scores import difference

    with connect(url) as client:
        after = client.evaluators.get(name, new)
        if after["spec"] is None:
            fail("Specs take the right “content”, in the whole project.")
        if after["latest_version"] == 1:
            fail(f"{name} has only one version.")
        before = client.evaluators.get(name, after["version"] - 1 if old is None else old)
    print_json({"from": before, "to": after}) if as_json else show(difference(before, after))


@evaluators.command("try")
def try_evaluator(
    run: RunArgument,
    reference: Annotated[
        str | None, typer.Argument(metavar="NAME[@VERSION]", help="A saved evaluator, or else give a spec.")
    ] = None,
    inline: Inline = None,
    path: SpecFile = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run an evaluator on a run, and store nothing."""
    from butfor.cli.evaluator_files import given_specs
    from butfor.cli.views.scores import trial_record

    if bool(reference) == (inline is not None or path is not None):
        wrong_usage("Give a saved evaluator's name, or --spec, or --file.")
    chosen: list[Any] = [reference] if reference else given_specs(inline, path)
    with connect(url) as client:
        trace_id = only_run(client, run)
        trials = [client.evaluators.run(one, trace_id) for one in chosen]
    for one, trial in zip(chosen, trials, strict=True):
        trial["evaluator"] = trial["evaluator"] or str(one.get("name", one["type"]))
    print_json(trials) if as_json else show(*(part for one in trials for part in (trial_record(one), "")))


@evaluators.command("archive")
def archive_evaluator(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Take an evaluator off the lists. Its versions and its scores stay."""
    with connect(url) as client:
        changed = client.evaluators.archive(name)
    say(changed, f"Archived {changed['name']}.", as_json)


@evaluators.command("restore")
def restore_evaluator(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Bring an archived evaluator back."""
    with connect(url) as client:
        changed = client.evaluators.restore(name)
    say(changed, f"Restored {changed['name']}.", as_json)
