"""`butfor evaluators`."""

import typer

evaluators = typer.Typer(help="Define evaluators, and see their versions.", no_args_is_help=True)
