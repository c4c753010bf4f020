"""`butfor playground`."""

import typer

playground = typer.Typer(help="Run a prompt on the server's models.", no_args_is_help=True)
