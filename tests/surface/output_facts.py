"""The fields of `--json` that the command line names itself.

The rest are the API's replies or the SDK's objects, which have snapshots of their own.
"""

import ast
import dataclasses
import inspect
import textwrap
from typing import get_args, get_type_hints

from butfor.cli.experiments import experiment_json
from butfor.cli.views.contract import summary
from butfor.cli.views.ledger import verification_json
from butfor.contract_tests.model import Outcome
from butfor.importing.report import Report
from butfor.prompts.pulling import Pulled
from butfor.prompts.pushing import Step
from butfor.proofs.verification import Verification
from surface.commands import every_command, is_group

_PRINTING = {"print_json", "say", "show_reply"}
# The classes that commands print whole, and the functions that make what they print.
_SHAPES = {
    "butfor import": [Report],
    "butfor verify": [Verification, verification_json],
    "butfor contract check": [Outcome],
    "butfor contract record": [summary],
    "butfor prompts pull": [Pulled],
    "butfor prompts push": [Step.to_json],
    **{f"butfor {name}": [experiment_json] for name in ("gate", "experiments run", "experiments show")},
}


def _tree(function):
    return ast.parse(textwrap.dedent(inspect.getsource(function)))


def _keys(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            yield from (key.value for key in node.keys if isinstance(key, ast.Constant))


def _printed_by(function, seen):
    """Also by the functions of the command line that it calls."""
    for node in ast.walk(_tree(function)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            called = inspect.unwrap(function.__globals__.get(node.func.id))
            if node.func.id in _PRINTING:
                yield from _keys(node.args[0])
            elif inspect.isfunction(called) and called.__module__.startswith("butfor.cli"):
                yield from () if called in seen else _printed_by(called, seen | {called})


def _fields(hint, prefix=""):
    if dataclasses.is_dataclass(hint):
        hints = get_type_hints(hint)
        for field in dataclasses.fields(hint):
            yield prefix + field.name
            yield from _fields(hints[field.name], f"{prefix}{field.name}.")
    for inner in get_args(hint):
        yield from _fields(inner, prefix)


def facts():
    for name, command in every_command().items():
        fields = [] if is_group(command) else [*_printed_by(inspect.unwrap(command.callback), set())]
        for shape in _SHAPES.get(name, ()):
            fields += _fields(shape) if isinstance(shape, type) else _keys(_tree(shape))
        yield from (f"{name} --json may give {field}" for field in fields)
