"""`butfor manifests`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import end_check, fail
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Since, Until, Url
from butfor.cli.printing import say, show_list, warn
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.client import Client

manifests = group("Declare what a release should use, and find drift.")


Agent = Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")]
Release = Annotated[
    str, typer.Option("--release", metavar="RELEASE", help='The release, or "" for runs that state none.')
]


@contextmanager
def _about(path: Path) -> Iterator[None]:
    from butfor.client import ButforError

    try:
        yield
    except ValueError as error:
        fail(f"{path}: {error}")
    except ButforError as error:
        if error.status != 400:
            raise
        fail(f"{path}: {error}")


def _read(path: Path, release: str | None) -> dict[str, Any]:
    from butfor.cli.manifest_file import read_manifest

    with _about(path):
        return read_manifest(path) | ({} if release is None else {"release": release})


def _in_force(client: "Client", agent: str, release: str | None) -> Mapping[str, Any] | None:
    """With no release, the last to be declared."""
    return next(
        (one["manifest"] for one in client.manifests.all(agent) if release in (None, one["release"])), None
    )


def _warn_if_unseen(client: "Client", agent: str) -> None:
    """A manifest may come before its agent's first run, but one with a misspelt name would never apply."""
    from butfor.client import ButforError

    try:
        client.agents.get(agent)
    except ButforError as error:
        if error.status == 404:
            warn(str(error))


@manifests.command("list")
def list_manifests(as_json: AsJson = False, url: Url = None) -> None:
    """List the manifests in force, the last to be declared first."""
    from butfor.cli.views.manifests import declaration_table

    with connect(url) as client:
        found = list(client.manifests.all())
    show_list(
        found,
        declaration_table,
        as_json,
        "No manifest is in force. `butfor manifests pull AGENT` drafts one.",
    )


@manifests.command()
def pull(
    agent: Agent,
    release: Annotated[
        str | None, typer.Option("--release", metavar="RELEASE", help="The release. Default: the newest.")
    ] = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Draft it from the runs, even if one is in force.")
    ] = False,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print the manifest in force as TOML. If there is none, draft one from what the runs used."""
    from butfor.cli.manifest_file import as_toml

    with connect(url) as client:
        manifest = None if draft else _in_force(client, agent, release)
        if manifest is None:
            manifest = client.manifests.draft(agent, release, since=since, until=until)
            show("This is a draft of what the runs used. Read it before you push it.", stderr=True)
    print_json(manifest) if as_json else typer.echo(as_toml(manifest), nl=False)


@manifests.command()
def push(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Manifests in TOML or JSON.")],
    release: Annotated[
        str | None, typer.Option("--release", metavar="RELEASE", help="The release, instead of the file's.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the history.")] = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Declare manifests. From now on, a run that drifts from one gets a finding."""
    from butfor.cli.views.manifests import title

    documents, results = [_read(path, release) for path in files], []
    with connect(url) as client:
        for path, document in zip(files, documents, strict=True):
            with _about(path):
                results.append(saved := client.manifests.declare(document, note=note))
            _warn_if_unseen(client, saved["declaration"]["agent"])
            if not as_json:
                made, state = saved["declaration"], "declared as" if saved["created"] else "unchanged, at"
                typer.echo(
                    plain(f"{title(made['agent'], made['release'])}: {state} revision {made['revision']}.")
                )
    if as_json:
        print_json(results)


@manifests.command()
def check(
    subjects: Annotated[
        list[str],
        typer.Argument(metavar="FILE|AGENT", help="A file, or an agent for its manifest in force."),
    ],
    release: Annotated[
        str | None,
        typer.Option(
            "--release", metavar="RELEASE", help="The release. Default: the file's, or the last declared."
        ),
    ] = None,
    since: Since = None,
    until: Until = None,
    wait: Annotated[
        float,
        typer.Option(
            "--max-wait", min=0, metavar="SECONDS", help="The longest to wait for the newest runs to be read."
        ),
    ] = 60,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Hold a release's runs against a manifest.

    Exits with 1 on drift, and with 4 if there was no run to check or some have not been read yet.
    """
    from butfor.cli.views.manifests import drift_view

    reports = []
    with connect(url) as client:
        for subject in subjects:
            is_file = subject.lower().endswith((".toml", ".json")) or Path(subject).is_file()
            manifest = _read(Path(subject), release) if is_file else _in_force(client, subject, release)
            if manifest is None:
                within = "" if release is None else f" in release “{release}”"
                fail(f"“{subject}” is no file, and no agent that has a manifest in force{within}.")
            with _about(Path(subject)):
                reports.append(client.manifests.check(manifest, since=since, until=until, wait=wait))
    print_json(reports) if as_json else show(*map(drift_view, reports))
    if is_behind := any(report["lag_seconds"] > wait for report in reports):
        show("The server has not read the newest runs yet. Try again, or raise --max-wait.", stderr=True)
    end_check(
        failed=any(report["drift"] for report in reports),
        undecided=is_behind or not all(report["runs"] for report in reports),
    )


@manifests.command()
def history(agent: Agent, release: Release, as_json: AsJson = False, url: Url = None) -> None:
    """List who declared each revision, newest first. --json has their contents."""
    from butfor.cli.views.manifests import declaration_table

    with connect(url) as client:
        found = list(client.manifests.history(agent, release))
    show_list(found, declaration_table, as_json, "No manifest was ever declared for that release.")


@manifests.command()
def withdraw(agent: Agent, release: Release, as_json: AsJson = False, url: Url = None) -> None:
    """Stop holding new runs against a manifest. Its history stays."""
    from butfor.cli.views.manifests import title

    with connect(url) as client:
        client.manifests.withdraw(agent, release)
    say(
        {"agent": agent, "release": release, "withdrawn": True},
        f"{title(agent, release)}: withdrawn.",
        as_json,
    )
