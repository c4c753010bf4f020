"""`butfor scores`."""

import typer

scores = typer.Typer(help="List and add scores.", no_args_is_help=True)
