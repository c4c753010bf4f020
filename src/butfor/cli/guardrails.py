"""`butfor guardrails`."""

import typer

guardrails = typer.Typer(help="See what guardrails did, and try one on past runs.", no_args_is_help=True)
