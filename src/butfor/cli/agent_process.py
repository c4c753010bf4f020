"""For the commands that run the user's agent in their own process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from butfor.cli.connection import connect

if TYPE_CHECKING:
    from butfor.client import Client

_URL = "BUTFOR_URL"


@contextmanager
def connect_with_agent(url: str | None) -> Iterator["Client"]:
    """`--url` stands for the variable, so the agent fetches its prompts from the same server."""
    before = os.environ.get(_URL)
    if url:
        os.environ[_URL] = url
    try:
        with connect(url) as client:
            yield client
    finally:
        if before is None:
            os.environ.pop(_URL, None)
        else:
            os.environ[_URL] = before
