"""`butfor prompts push`, `pull` and `check`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import Status, check_failed, confirm, end_check, fail, wrong_usage
from butfor.cli.options import AsJson, DryRun, Url, Yes
from butfor.cli.printing import warn
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.prompts.pushing import Step

_FOLDER = Path("prompts")
_PULLED = {
    "new": "written from version {version}",
    "updated": "updated to version {version}",
    "unchanged": "unchanged, version {version}",
    "edited": "kept, with edits that are not pushed yet",
    "conflict": "not updated to version {version}. {reason}",
    "unlabelled": "skipped, since no version has that label",
}

Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH", help="Files called NAME.prompt.yaml, or folders. Default: prompts."),
]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the prompt's history.")]


def confirm_breaking(what: str, warnings: list[str], yes: bool) -> None:

    warn(*(f"{what}: {warning}" for warning in warnings))
    if warnings and not yes:
        confirm("Move the label all the same?")


def _report(step: "Step", label: str | None, is_done: bool) -> None:
    from butfor.cli.views.layout import indented, text
    from butfor.cli.views.prompts import diff_blocks, warning_lines
    from butfor.templates import compare

    if step.makes_version:
        said = f"saved as version {step.version}" if is_done else "new"
        said = f"differs from version {step.version}" if step.stored and not is_done else said
    else:
        said = {
            "changed": "its description is updated" if is_done else "its description differs",
            "unchanged": f"unchanged, version {step.version}",
            "behind": f"behind: the server is at version {step.version}. Pull it, or push with --force",
            "conflict": f"differs from version {step.version}, which it was not made from",
        }[step.state]
    if label and step.moves_label and step.state != "behind":
        said += f"; {label} is now there" if is_done else f"; {label} is not there yet"
    show(text(f"{step.local.name}: {said}."), *map(indented, warning_lines(map(asdict, step.warnings))))
    if step.stored and not is_done:
        show(*diff_blocks(asdict(compare(step.stored.template, step.local.file.template))))


def push(
    paths: Paths = None,
    label: Annotated[
        str | None, typer.Option("--label", metavar="LABEL", help="Move this label to what is pushed.")
    ] = None,
    note: Note = "",
    dry_run: DryRun = False,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and exit with 1 if the server differs.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Save on top of versions that the files were not made from.")
    ] = False,
    allow_secrets: Annotated[
        bool, typer.Option("--allow-secrets", help="Save what looks like a secret and is only an example.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save each file that has changed as a new version. If one is refused, none is saved."""
    from butfor.prompts.folder import read_all
    from butfor.prompts.pushing import Push
    from butfor.templates import LATEST, label_fault

    label = None if label == LATEST else label
    if label is not None and (fault := label_fault(label)):
        wrong_usage(fault)
    is_real = not (dry_run or check)
    files, faults = read_all(paths or [_FOLDER])
    if faults:
        fail(
            "Nothing was pushed.",
            *map(plain, faults),
            status=Status.ERROR if is_real else Status.CHECK_FAILED,
        )
    with connect(url) as client:
        pushing = Push(client, label, force, allow_secrets)
        steps = pushing.plan(files)
        refusals = [plain(f"{step.local.path}: {step.refusal}") for step in steps if step.refusal]
        if refusals and is_real:
            fail("Nothing was pushed.", *refusals)
        for step in steps:
            confirm_breaking(step.local.name, step.breaks, yes or not is_real)
        for step in steps:
            if is_real:
                pushing.carry_out(step, note)
            if not as_json:
                _report(step, label, is_real)
    if as_json:
        print_json([step.to_json() for step in steps])
    if refusals:
        check_failed("A push would be refused.", *refusals)
    if check and any(step.state != "unchanged" or (label and step.moves_label) for step in steps):
        check_failed("The server differs from the files.")


def pull(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="The prompts. Default: all that are not archived."),
    ] = None,
    folder: Annotated[Path, typer.Option("--dir", metavar="DIR", help="Where the files are.")] = _FOLDER,
    label: Annotated[
        str, typer.Option("--label", metavar="LABEL", help="Take the versions with this label.")
    ] = "latest",
    dry_run: DryRun = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite edits that are not pushed.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write prompts as files. Edits that are not pushed are kept."""
    from butfor.prompts.pulling import Pull
    from butfor.templates import name_fault

    with connect(url) as client:
        for name in names or ():
            client.prompts.version(name, label)  # for the server's word on a name or a label that it lacks
        prompts = list(map(client.prompts.get, names) if names else client.prompts.all())
        if fault := next(filter(None, (name_fault(prompt["name"]) for prompt in prompts)), None):
            fail(fault)
        pulling = Pull(client, folder, label, force, dry_run)
        pulled = [pulling.one(prompt) for prompt in sorted(prompts, key=lambda prompt: prompt["name"])]
    if as_json:
        print_json(list(map(asdict, pulled)))
    for one in () if as_json else pulled:
        would = "would be " * (dry_run and one.state in ("new", "updated"))
        typer.echo(plain(f"{one.file}: {would}{_PULLED[one.state].format(**asdict(one)).rstrip('.')}."))
    if not pulled:
        typer.echo("The project has no prompts. `butfor prompts push` makes one.", err=True)
    elif all(one.state == "unlabelled" for one in pulled):
        fail(f"No prompt has the label “{label}”.")
    if any(one.state == "conflict" for one in pulled):
        fail("Some files were kept. `butfor prompts diff FILE` shows what differs; --force overwrites them.")


def check(
    paths: Paths = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on any warning.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check files as saving would, with no server. Exits with 1 on a mistake or a secret."""
    from butfor import templates
    from butfor.cli.views.layout import indented, text
    from butfor.cli.views.prompts import warning_lines
    from butfor.prompts.folder import read_all

    files, faults = read_all(paths or [_FOLDER])
    reports = []
    kinds: set[str] = set()
    for local in files:
        template = local.file.template
        warnings = list(map(asdict, templates.check(template)))
        kinds.update(warning["kind"] for warning in warnings)
        needs = {"variables": template.variables, "placeholders": template.placeholders}
        reports.append({"name": local.name, "digest": template.digest, **needs, "warnings": warnings})
        if not as_json:
            found = f"{len(warnings)} warning{'s' * (len(warnings) > 1)}" if warnings else "good"
            show(text(f"{local.path}: {found}."), *map(indented, warning_lines(warnings)))
    if as_json:
        print_json(reports)
    if faults:
        check_failed("A push would be refused.", *map(plain, faults))
    end_check(failed="secret" in kinds or (strict and bool(kinds)))
