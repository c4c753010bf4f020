"""`butfor judges`."""

import typer

judges = typer.Typer(help="See the model endpoints, and what judges have spent.", no_args_is_help=True)
