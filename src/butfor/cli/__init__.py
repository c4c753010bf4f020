"""The `butfor` command. A command imports what is slow to load only when it runs."""

from typing import Annotated

import typer

from butfor.cli.serve import serve

app = typer.Typer(
    name="butfor",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"butfor {version('butfor')}")
        raise typer.Exit


@app.callback()
def butfor(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Observability for LLM agents that shows cause, not only order."""


app.command()(serve)


def main() -> None:
    app(prog_name="butfor")
