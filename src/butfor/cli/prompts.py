"""`butfor prompts`."""

import typer

prompts = typer.Typer(help="Keep versioned prompts, and move their labels.", no_args_is_help=True)
