"""The `butfor` command. A command imports what is slow to load only when it runs."""

import io
import sys
import traceback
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
from butfor.cli.exits import Status
from butfor.cli.experiments import experiments
from butfor.cli.explain import explain
from butfor.cli.export import export
from butfor.cli.feedback import feedback
from butfor.cli.filters import filters
from butfor.cli.finding import runs, search
from butfor.cli.forwarding import forwarding
from butfor.cli.gate import gate
from butfor.cli.groups import Root
from butfor.cli.guardrails import guardrails
from butfor.cli.importing import import_files
from butfor.cli.incidents import incidents
from butfor.cli.inspection import review, show_run, status
from butfor.cli.issuers import issuers
from butfor.cli.judges import judges
from butfor.cli.ledger import audit, bundle, ledger, verify
from butfor.cli.manifests import manifests
from butfor.cli.mcp import mcp
from butfor.cli.metrics import metrics
from butfor.cli.migration import migrate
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

Root.by_heading = {
    "Get started": {"demo": demo, "serve": serve, "import": import_files, "status": status, "doctor": doctor},
    "Investigate": {
        "explain": explain,
        "search": search,
        "runs": runs,
        "show": show_run,
        "incidents": incidents,
        "blast-radius": blast_radius,
        "what-changed": what_changed,
        "second-opinion": second_opinion,
        "drills": drills,
        "mcp": mcp,
    },
    "Tell Butfor what you know": {"review": review, "tools": tools, "prices": prices, "reconcile": reconcile},
    "Prove a cause, and keep it fixed": {
        "replay": replay,
        "datasets": datasets,
        "experiments": experiments,
        "gate": gate,
        "contract": contract,
    },
    "Score runs": {
        "evaluate": evaluate,
        "evaluators": evaluators,
        "rules": rules,
        "scores": scores,
        "judges": judges,
        "calibration": calibration,
        "feedback": feedback,
    },
    "Version and guard an agent": {
        "prompts": prompts,
        "playground": playground,
        "agents": agents,
        "manifests": manifests,
        "guardrails": guardrails,
        "safety-case": safety_case,
    },
    "Watch production": {
        "metrics": metrics,
        "dashboards": dashboards,
        "filters": filters,
        "alerts": alerts,
        "sampling": sampling,
        "forwarding": forwarding,
        "export": export,
    },
    "Govern access and data": {
        "projects": projects,
        "keys": keys,
        "people": people,
        "issuers": issuers,
        "access-log": access_log,
        "capture": capture,
        "retention": retention,
        "holds": holds,
        "erasures": erasures,
    },
    "Prove that the record is whole": {"ledger": ledger, "audit": audit, "bundle": bundle, "verify": verify},
    "Look after the server": {"backup": backup, "restore": restore, "remap": remap, "migrate": migrate},
}
_EPILOG = (
    "The exit status is 0 if it is done, 1 if a check failed, 2 for a wrong command line, 3 if it could not "
    "be done, and 4 if a check could not tell. A server that asks for a key gets the one in BUTFOR_KEY."
)

app = typer.Typer(
    epilog=_EPILOG,
    name="butfor",
    cls=Root,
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
        raise typer.Exit(Status.DONE)


@app.callback()
def butfor(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Observability for LLM agents that shows cause, not only order."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="butfor")
    except Exception:  # Python would exit with 1, which says that a check failed
        traceback.print_exc()
        sys.exit(Status.ERROR)
