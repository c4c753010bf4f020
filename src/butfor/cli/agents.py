"""`butfor agents`."""

import typer

agents = typer.Typer(help="See what each release of an agent is made of.", no_args_is_help=True)
