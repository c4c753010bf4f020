"""A contract as YAML."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from butfor.contract.formats import too_new
from butfor.contract.kinds import KINDS
from butfor.contract_tests.fields import KNOWN, PREFIXES
from butfor.contract_tests.model import MAX_SIBLINGS, Contract, ContractError, Identity, Step
from butfor.files import read_text, whole_file
from butfor.templates import TemplateError, plain_yaml

FORMAT = 1

_MAX_MEBIBYTES = 1
_VERSION = "butfor_contract"
_KEYS = ("name", "kind", "tool", "action", "stage", "optional", "fields", "once", "steps")
_HEADER = """\
# What every run must record. `butfor contract check` holds runs against it.
# In a name, * stands for anything. Each span of a step has its `fields`; at least one has those in `once`.
"""


def _one_of(word: str, known: tuple[str, ...], what: str, place: str) -> Any:
    if (plain := word.strip().lower()) in known:
        return plain
    close = get_close_matches(plain[:60], known, 1)
    advice = f"Did you mean “{close[0]}”?" if close else f"There are {', '.join(known[:14])}."
    more = " And more: see docs/contract-tests.md." * (not close and len(known) > 14)
    raise ContractError(f"{place}: “{word[:60]}” is no {what}. {advice}{more}")


def _text(value: Any, key: str, place: str) -> str:
    if isinstance(value, str):
        return value
    raise ContractError(f"{place}: `{key}` must be a text. Put it in quotation marks.")


def _list(value: Any, key: str, place: str) -> list[Any]:
    if value is None or isinstance(value, list):
        return value or []
    raise ContractError(f"{place}: `{key}` must be a list.")


def _fields(value: Any, key: str, place: str) -> tuple[str, ...]:
    names = (_text(name, key, place) for name in _list(value, key, place))
    return tuple(
        name if name.startswith(PREFIXES) else _one_of(name, KNOWN, "field", place) for name in names
    )


def _step(given: Any, place: str) -> Step:
    if not isinstance(given, dict):
        raise ContractError(f"{place} must have a `name` and a `kind`.")
    stated = {_one_of(key, _KEYS, "part of a step", place): value for key, value in given.items()}
    if stated.get("name") is None or stated.get("kind") is None:
        raise ContractError(f"{place} must have a `name` and a `kind`.")
    name = _text(stated["name"], "name", place)
    place = f"The step “{name[:60]}”"
    kind, *subject = (_text(stated.get(key, ""), key, place) for key in ("kind", "tool", "action", "stage"))
    if not isinstance(is_optional := stated.get("optional", False), bool):
        raise ContractError(f"{place}: `optional` must be true or false.")
    return Step(
        Identity(name, _one_of(kind, KINDS, "kind", place), *subject),
        _fields(stated.get("fields"), "fields", place),
        _fields(stated.get("once"), "once", place),
        is_optional,
        _steps(stated.get("steps"), place),
    )


def _steps(given: Any, place: str) -> list[Step]:
    listed = enumerate(_list(given, "steps", place), 1)
    steps = [_step(one, f"Step {number} of {place[0].lower()}{place[1:]}") for number, one in listed]
    if len(steps) > MAX_SIBLINGS:
        raise ContractError(f"{place} has over {MAX_SIBLINGS} steps. Let a * in a name stand for several.")
    known: set[Identity] = set()
    for step in steps:
        if step.identity in known:
            raise ContractError(
                f"{place} has {step.identity} twice. One step stands for any number of spans."
            )
        known.add(step.identity)
    return steps


def parse(source: str) -> Contract:
    try:
        document = plain_yaml.read(source)
    except TemplateError as error:
        raise ContractError(str(error).replace("one prompt", "one contract")) from None
    stated = {key.lower(): value for key, value in document.items()} if isinstance(document, dict) else {}
    given = str(stated.get(_VERSION))[:9]
    if (version := int(given) if given.isdecimal() else 0) < 1:
        raise ContractError(f"This is no contract: it lacks the line `{_VERSION}: {FORMAT}`.")
    if version > FORMAT:
        raise ContractError(too_new("It", version, FORMAT))
    for key in stated:
        _one_of(key, (_VERSION, "steps"), "part of a contract", "The file")
    if not (steps := _steps(stated.get("steps"), "The contract")):
        raise ContractError("It has no steps, so any run would pass.")
    return Contract(steps)


def read_contract(path: str | Path) -> Contract:
    """Raises ContractError, which names the file and its mistake."""
    if not os.path.lexists(path):
        raise ContractError(f"There is no contract {path}. Make one with `butfor contract record`.")
    try:
        return parse(read_text(Path(path), _MAX_MEBIBYTES))
    except (ValueError, ContractError) as error:
        raise ContractError(f"{path}: {error}") from None


class _Writer(plain_yaml.Writer):
    def represent_fields(self, names: tuple[str, ...]) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", names, flow_style=True)


_Writer.add_representer(tuple, _Writer.represent_fields)


def _plain(step: Step) -> dict[str, Any]:
    stated = step.identity._asdict() | {"optional": step.is_optional, "fields": step.fields}
    stated |= {"once": step.once, "steps": [_plain(inner) for inner in step.steps]}
    return {key: value for key, value in stated.items() if value or key == "name"}


def written(contract: Contract) -> str:
    document = {_VERSION: FORMAT, "steps": [_plain(step) for step in contract.steps]}
    return _HEADER + yaml.dump(document, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=110)


def write_contract(contract: Contract, path: str | Path) -> None:
    """As YAML. A file that is there is replaced only once the new one is whole."""
    if len((text := written(contract)).encode()) > _MAX_MEBIBYTES << 20:
        raise ContractError("These runs have too many different steps for one contract. Choose fewer.")
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with whole_file(Path(path)) as file:
            file.write(text.encode())
    except OSError as error:
        raise ContractError(f"{path} cannot be written: {error.strerror}.") from None
