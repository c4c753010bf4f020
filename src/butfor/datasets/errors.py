"""What goes wrong with cases."""

from butfor.datasets.columns import Part
from butfor.errors import ButforError


class CaseFileError(ButforError, ValueError):
    """The message names the line and the cause. `columns` are those that the file seems to have."""

    def __init__(
        self, cause: str, line: int | None = None, columns: dict[str, Part | None] | None = None
    ) -> None:
        super().__init__(f"Line {line}: {cause}" if line else cause)
        self.line = line
        self.columns = columns or {}


class CannotMinimizeError(ButforError):
    """The message says why, and what to do."""
