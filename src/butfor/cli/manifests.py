"""`butfor manifests`."""

import typer

manifests = typer.Typer(help="Declare what a release should use, and find drift.", no_args_is_help=True)
