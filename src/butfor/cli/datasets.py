"""`butfor datasets`."""

import typer

datasets = typer.Typer(help="Keep cases in versioned datasets.", no_args_is_help=True)
