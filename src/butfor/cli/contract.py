"""`butfor contract`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from butfor.cli.connection import connect
from butfor.cli.exits import end_check, fail, wrong_usage
from butfor.cli.extras import require_extra
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.contract_tests import Recording

contract = group("Describe what a good run records, and check that later runs still do.")

_COMMAND = "butfor.command"

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="FILE | -- COMMAND",
        readable=False,
        help="Files or folders that `butfor import` reads; or, after --, a command that runs the agent.",
    ),
]
ContractPath = Annotated[Path, typer.Option("--contract", "-c", metavar="PATH", help="The contract's file.")]
Traces = Annotated[
    list[str] | None,
    typer.Option("--run", metavar="ID", help="The trace id of a run on a server. Repeatable."),
]
Workflow = Annotated[str | None, typer.Option(metavar="NAME", help="Only the runs of this workflow.")]
Repeats = Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Run the command this many times.")]
Port = Annotated[
    int,
    typer.Option(
        min=0,
        max=65535,
        metavar="PORT",
        show_default=False,
        help="Receive on this port. Default: a free one.",
    ),
]
Grpc = Annotated[bool, typer.Option("--grpc", help="The command exports over gRPC, and not HTTP.")]


class _WithCommand(TyperCommand):
    """Keeps what follows `--` apart from the files."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta[_COMMAND] = args[at + 1 :]
        return super().parse_args(ctx, args[:at])


@contextmanager
def reading_runs() -> Iterator[None]:
    require_extra("contract")
    from butfor.contract_tests import ContractError

    try:
        yield
    except ContractError as error:
        fail(str(error))


def recording_of(files: list[Path]) -> "Recording":
    from butfor.contract_tests import Recording

    recording = Recording.of_files(files)
    show(*map(plain, recording.notes), stderr=True)
    return recording


def _recordings(context: typer.Context) -> list["Recording"]:
    from butfor.contract_tests import Recording

    given, command = context.params, context.meta[_COMMAND]
    if sum(map(bool, (given["files"], given["traces"], command))) != 1:
        wrong_usage(
            "Give one source of runs: files, --run ID, or -- and a command such as `python agent.py`."
        )
    if not command and (given["repeats"] > 1 or given["port"] or given["grpc"]):
        wrong_usage("--repeats, --port and --grpc are for a command, given after --.")
    if given["files"]:
        return [recording_of(list(map(Path, given["files"])))]
    if given["traces"]:
        with connect(given["url"]) as client:
            return [Recording.of_traces(client, given["traces"])]
    from butfor.contract_tests.receiver import run_command
    from butfor.sdk.settings import server_url

    server = server_url(given["url"]) if given["url"] or os.environ.get("BUTFOR_URL") else None
    return [
        run_command(command, port=given["port"], grpc=given["grpc"], prompts_from=server)
        for _ in range(given["repeats"])
    ]


@contract.command(cls=_WithCommand)
def record(
    context: typer.Context,
    files: Files = None,
    path: ContractPath = Path("butfor-contract.yaml"),
    traces: Traces = None,
    workflow: Workflow = None,
    add: Annotated[
        bool, typer.Option("--add", help="Widen the contract, so that these runs keep it too.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Write over a contract that differs.")] = False,
    repeats: Repeats = 1,
    port: Port = 0,
    grpc: Grpc = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write a contract from good runs: their steps, kinds, nesting and fields, with no content or ids.

    A step that only some of the runs have is optional.
    """

    with reading_runs():
        from butfor import contract_tests
        from butfor.cli.views.contract import recorded, summary
        from butfor.contract_tests.files import written

        if add and replace:
            wrong_usage("Give --add or --replace, and not both.")
        earlier = contract_tests.read_contract(path) if add or (path.exists() and not replace) else None
        recordings = _recordings(context)
        if earlier and add:
            made = contract_tests.widened(earlier, *recordings, workflow=workflow)
        else:
            made = contract_tests.describe(*recordings, workflow=workflow)
        is_unchanged = earlier is not None and written(earlier) == written(made)
        if earlier and not (add or is_unchanged):
            fail(f"{path} holds another contract. Widen it with --add, or write over it with --replace.")
        if not is_unchanged:
            contract_tests.write_contract(made, path)
    if as_json:
        print_json({"contract": str(path), "changed": not is_unchanged, **summary(made)})
    else:
        show(*recorded(made, path, is_unchanged=is_unchanged))


@contract.command(cls=_WithCommand)
def check(
    context: typer.Context,
    files: Files = None,
    path: ContractPath = Path("butfor-contract.yaml"),
    traces: Traces = None,
    workflow: Workflow = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on new steps too.")] = False,
    accept: Annotated[
        bool,
        typer.Option("--accept", help="The change is meant: bring the contract in line with these runs."),
    ] = False,
    repeats: Repeats = 1,
    port: Port = 0,
    grpc: Grpc = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Check runs against a contract, and name each span and field that breaks it. Needs no server.

    Exits with 1 if it is broken, or no span arrived.
    """

    with reading_runs():
        from butfor import contract_tests
        from butfor.cli.views.contract import checked

        held, recordings = contract_tests.read_contract(path), _recordings(context)
        outcome = contract_tests.check(held, *recordings, workflow=workflow, strict=strict)
        has_spans = all(breach.fault != "no_spans" for breach in outcome.breaches)
        if is_accepted := accept and has_spans and bool(outcome.breaches or outcome.notes):
            contract_tests.write_contract(contract_tests.accepted(held, *recordings, workflow=workflow), path)
    if as_json:
        print_json(
            {"contract": str(path), "passed": outcome.passed, "accepted": is_accepted} | asdict(outcome)
        )
    else:
        show(*checked(outcome, path, is_accepted=is_accepted))
    end_check(failed=not (outcome.passed or is_accepted))
