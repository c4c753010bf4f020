"""For the commands that run the user's agent in their own process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from butfor.cli.connection import chosen_project, connect

if TYPE_CHECKING:
    from butfor.client import Client


@contextmanager
def connect_with_agent(url: str | None) -> Iterator["Client"]:
    """The options stand for their variables, so that the agent fetches its prompts from the same place."""
    options = {"BUTFOR_URL": url, "BUTFOR_PROJECT": chosen_project.get()}
    given = {name: value for name, value in options.items() if value}
    before = {name: os.environ[name] for name in given if name in os.environ}
    os.environ.update(given)
    try:
        with connect(url) as client:
            yield client
    finally:
        for name in given:
            os.environ.pop(name, None)
        os.environ.update(before)
