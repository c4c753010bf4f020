"""The kinds of source. Each module here is one, by its own name, and names its class as `SOURCE`."""

from importlib import import_module
from typing import Any

from butfor.discovery import names_in
from butfor.reconcilers.source import Source


def source_type(kind: str) -> type[Source[Any, Any]]:
    """Only the kinds that a file uses are imported, so none needs another's libraries."""
    kinds = names_in(__name__)
    if kind not in kinds:
        raise ValueError(f"kind must be one of {', '.join(kinds)}")
    try:
        found: type[Source[Any, Any]] = import_module(f"{__name__}.{kind}").SOURCE
    except ModuleNotFoundError as error:
        raise ValueError(f"the kind {kind} needs {error.name}, which is not installed") from None
    return found
