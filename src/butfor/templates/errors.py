"""What is raised for a template that cannot be read or filled in."""

from collections.abc import Sequence

from butfor.errors import ButforError


class TemplateError(ButforError, ValueError):
    """The message says where the mistake is, and what to write instead."""


class MissingVariableError(TemplateError):
    """`names` are the variables that were given no value."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)
