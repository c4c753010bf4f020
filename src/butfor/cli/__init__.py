"""The `butfor` command. A command imports what is slow to load only when it runs."""

import io
import sys
from typing import Annotated

import typer

from butfor.cli.access_log import access_log
from butfor.cli.agents import agents
from butfor.cli.alerts import alerts
from butfor.cli.backups import backup, restore
from butfor.cli.blast_radius import blast_radius
from butfor.cli.calibration import calibration
from butfor.cli.capture import capture
from butfor.cli.contract import contract
from butfor.cli.dashboards import dashboards
from butfor.cli.datasets import datasets
from butfor.cli.demo import demo
from butfor.cli.doctor import doctor
from butfor.cli.drills import drills
from butfor.cli.erasures import erasures
from butfor.cli.evaluate import evaluate
from butfor.cli.evaluators import evaluators
from butfor.cli.experiments import experiments
from butfor.cli.explain import explain
from butfor.cli.export import export
from butfor.cli.feedback import feedback
from butfor.cli.filters import filters
from butfor.cli.finding import runs, search
from butfor.cli.forwarding import forwarding
from butfor.cli.gate import gate
from butfor.cli.guardrails import guardrails
from butfor.cli.importing import import_files
from butfor.cli.incidents import incidents
from butfor.cli.inspection import review, show, status
from butfor.cli.issuers import issuers
from butfor.cli.judges import judges
from butfor.cli.ledger import audit, bundle, ledger, verify
from butfor.cli.manifests import manifests
from butfor.cli.mcp import mcp
from butfor.cli.metrics import metrics
from butfor.cli.migration import migrate
from butfor.cli.options import Commands
from butfor.cli.people import people
from butfor.cli.playground import playground
from butfor.cli.prices import prices
from butfor.cli.projects import keys, projects
from butfor.cli.prompts import prompts
from butfor.cli.reconcile import reconcile
from butfor.cli.remap import remap
from butfor.cli.replay import replay
from butfor.cli.retention import holds, retention
from butfor.cli.rules import rules
from butfor.cli.safety_case import safety_case
from butfor.cli.sampling import sampling
from butfor.cli.scores import scores
from butfor.cli.second_opinion import second_opinion
from butfor.cli.serve import serve
from butfor.cli.tools import tools
from butfor.cli.what_changed import what_changed

app = typer.Typer(
    name="butfor",
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"butfor {version('butfor')}")
        raise typer.Exit


@app.callback()
def butfor(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Observability for LLM agents that shows cause, not only order."""


app.command()(demo)
app.command()(serve)
app.command("import")(import_files)
app.command()(explain)
app.command()(blast_radius)
app.command()(what_changed)
app.command()(search)
app.command()(runs)
app.command()(metrics)
app.command()(show)
app.command()(review)
app.command()(status)
app.command()(doctor)
app.add_typer(contract, name="contract")
app.command()(mcp)
app.command()(reconcile)
app.command()(evaluate)
app.command()(replay)
app.command()(gate)
app.command()(second_opinion)
app.add_typer(incidents, name="incidents")
app.add_typer(dashboards, name="dashboards")
app.add_typer(filters, name="filters")
app.add_typer(export, name="export")
app.add_typer(alerts, name="alerts")
app.add_typer(drills, name="drills")
app.add_typer(evaluators, name="evaluators")
app.add_typer(rules, name="rules")
app.add_typer(scores, name="scores")
app.add_typer(judges, name="judges")
app.add_typer(calibration, name="calibration")
app.add_typer(feedback, name="feedback")
app.add_typer(datasets, name="datasets")
app.add_typer(experiments, name="experiments")
app.add_typer(prompts, name="prompts")
app.add_typer(playground, name="playground")
app.add_typer(agents, name="agents")
app.add_typer(manifests, name="manifests")
app.add_typer(guardrails, name="guardrails")
app.command()(safety_case)
app.add_typer(forwarding, name="forwarding")
app.command()(remap)
app.add_typer(prices, name="prices")
app.add_typer(tools, name="tools")
app.add_typer(projects, name="projects")
app.add_typer(keys, name="keys")
app.add_typer(access_log, name="access-log")
app.add_typer(people, name="people")
app.add_typer(issuers, name="issuers")
app.add_typer(capture, name="capture")
app.add_typer(retention, name="retention")
app.add_typer(sampling, name="sampling")
app.add_typer(holds, name="holds")
app.add_typer(erasures, name="erasures")
app.add_typer(ledger, name="ledger")
app.command()(audit)
app.command()(bundle)
app.command()(verify)
app.command()(backup)
app.command()(restore)
app.command()(migrate)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="butfor")
