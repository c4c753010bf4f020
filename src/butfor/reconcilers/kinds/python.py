"""A function of the operator's own, which is given the lookup's values and returns records."""

import asyncio
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from butfor.reconcilers.errors import SourceError
from butfor.reconcilers.records import Found, collect
from butfor.reconcilers.source import Lookup, Source, SourceSettings
from butfor.reconcilers.templates import check_template, fill
from butfor.signatures import signature_of


class PythonSettings(SourceSettings):
    settings: dict[str, str] = Field(default_factory=dict)


class PythonLookup(Lookup):
    function: str
    parameters: Annotated[dict[str, Any], AfterValidator(check_template)] = Field(default_factory=dict)

    def templates(self) -> Any:
        return self.parameters


class PythonSource(Source[PythonSettings, PythonLookup]):
    settings_type, lookup_type = PythonSettings, PythonLookup

    def __init__(self, name: str, settings: PythonSettings, folder: Path) -> None:
        super().__init__(name, settings, folder)
        self._given = {key: self.credentials.expand_url(value) for key, value in settings.settings.items()}
        self._functions: dict[str, Callable[..., Any]] = {}

    def accept(self, lookup: PythonLookup) -> None:
        module, _, name = lookup.function.partition(":")
        if not name:
            raise ValueError("function must be written as module:name")
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        try:
            function = self._functions[lookup.function] = getattr(importlib.import_module(module), name)
            signature_of(function).bind(**self._given, **lookup.parameters)
        except Exception as error:  # importing runs the operator's code
            raise ValueError(f"{lookup.function} cannot be used: {type(error).__name__}: {error}") from None

    def read(self, lookup: PythonLookup, values: Mapping[str, Any]) -> Found:
        found = self._functions[lookup.function](**self._given, **fill(lookup.parameters, values))
        if inspect.iscoroutine(found):
            found = asyncio.run(asyncio.wait_for(found, self.settings.timeout))
        if found is None or isinstance(found, Mapping | str):
            raise SourceError(f"{lookup.function} must return a list of records, empty if there are none")
        records, truncated = collect(found)
        return Found(self.credentials.out_of_records(records), truncated)

    def probe(self, lookup: PythonLookup) -> str:
        return "the function loads"


SOURCE = PythonSource
