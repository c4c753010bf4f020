"""`butfor experiments`."""

import typer

experiments = typer.Typer(
    help="Run a release over a dataset, and compare it with another.", no_args_is_help=True
)
