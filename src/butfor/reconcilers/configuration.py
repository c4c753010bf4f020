"""Reads the reconcilers' file. It contacts no source."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from butfor.contract.formats import too_new
from butfor.files import read_toml
from butfor.reconcilers.credentials import holds_password
from butfor.reconcilers.errors import ConfigurationError
from butfor.reconcilers.kinds import source_type
from butfor.reconcilers.records import plain
from butfor.reconcilers.source import Lookup, Source
from butfor.reconcilers.templates import paths_in
from butfor.reconcilers.work import Declaration, Expecting, Target

FORMAT = 1

_VERSION = "butfor_reconcilers"
_TARGETS: dict[str, Target] = {"actions": "action", "tools": "tool"}


@dataclass(frozen=True, slots=True)
class Reconciler:
    declaration: Declaration
    source: Source[Any, Any]
    lookup: Lookup


def _unknown(what: str, name: object, known: Any) -> str:
    close = difflib.get_close_matches(str(name).lower(), known, 1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known) or 'none is declared'}"
    return f"there is no {what} {name!r}. {hint}"


def _fault(fault: Any, model: type[BaseModel]) -> str:
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return _unknown("setting", place, list(model.model_fields))
    if fault["type"] == "missing":
        return f"{place} is missing"
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"


def _validated(model: type[BaseModel], table: dict[str, Any]) -> Any:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise ValueError("; ".join(_fault(fault, model) for fault in error.errors())) from None


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        message = str(error)
        raise ConfigurationError(f"{place}: {message}{'' if message[-1:] in '.?' else '.'}") from None


def _tables(document: dict[str, Any], section: str) -> dict[str, dict[str, Any]]:
    tables = document.get(section, {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise ValueError(f"write each of the {section} as a table with a name: [{section}.NAME]")
    return tables


def _source(name: str, table: dict[str, Any], folder: Path) -> Source[Any, Any]:
    kind = str(table.get("kind", "")).strip().lower()
    of_kind = source_type(kind)
    if holds_password(str(table.get("url", ""))):
        raise ValueError("url holds a password. Take it from the environment, with ${NAME}")
    return of_kind(name, _validated(of_kind.settings_type, table | {"kind": kind}), folder)


def _reconciler(target: Target, name: str, table: dict[str, Any], sources: dict[str, Any]) -> Reconciler:
    if "source" not in table:
        raise ValueError("source is missing")
    if not (source := sources.get(str(table["source"]))):
        raise ValueError(_unknown("source", table["source"], list(sources)))
    lookup = _validated(source.lookup_type, table)
    try:
        source.accept(lookup)
    except ValueError as error:
        raise ValueError(source.credentials.out_of_message(str(error))) from None
    if not (needs := sorted(set(paths_in(lookup.templates())))):
        raise ValueError(f"the lookup takes no value from the {target}, so it would find the same for all")
    stated = plain(lookup.model_dump(include=set(Expecting.model_fields)))
    stated |= {"target": target, "name": name, "source": source.name, "needs": needs}
    stated |= source.settings.model_dump(include={"kind", "timeout"})
    return Reconciler(_validated(Declaration, stated), source, lookup)


def _require_known_format(stated: object) -> None:
    if type(stated) is not int or stated < 1:
        raise ValueError(f"{_VERSION} is the number of the file's format, such as {FORMAT}")
    if stated > FORMAT:
        raise ValueError(too_new("it", stated, FORMAT))


def load(path: Path) -> list[Reconciler]:
    """Raises ConfigurationError."""
    with _reading(str(path)):
        document = read_toml(path)
        _require_known_format(document.pop(_VERSION, FORMAT))
        if unknown := document.keys() - {"sources", *_TARGETS}:
            raise ValueError(_unknown("section", min(unknown), ["sources", *_TARGETS]))
        tables = {section: _tables(document, section) for section in ("sources", *_TARGETS)}
        if not any(tables[section] for section in _TARGETS):
            raise ValueError("It declares no reconciler. Add a table [actions.NAME] or [tools.NAME]")
    sources, reconcilers = {}, []
    for name, table in tables["sources"].items():
        with _reading(f"{path}, [sources.{name}]"):
            sources[name] = _source(name, table, path.resolve().parent)
    for section, target in _TARGETS.items():
        for name, table in tables[section].items():
            with _reading(f"{path}, [{section}.{name}]"):
                reconcilers.append(_reconciler(target, name, table, sources))
    return reconcilers
