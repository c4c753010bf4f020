"""`butfor rules`."""

import typer

rules = typer.Typer(help="Run evaluators on live traffic and on history.", no_args_is_help=True)
