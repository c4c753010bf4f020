"""`butfor feedback`."""

import typer

feedback = typer.Typer(help="List and add feedback.", no_args_is_help=True)
