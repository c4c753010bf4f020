"""`butfor calibration`."""

import typer

calibration = typer.Typer(help="Compare judges with people's labels.", no_args_is_help=True)
