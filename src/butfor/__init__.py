"""Observability for LLM agents that shows cause, not only order."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from butfor.client import ButforError, Client

__all__ = ["ButforError", "Client"]


def __getattr__(name: str) -> object:
    # The client loads on first use, because every command and the server import this package.
    if name in __all__:
        from butfor import client

        return getattr(client, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
