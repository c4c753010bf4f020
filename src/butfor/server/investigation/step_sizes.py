"""How many rows a job reads at once. Large steps spread the cost of a query, but large rows fill memory."""

from collections.abc import Collection

from butfor.server.model.scope import Scope
from butfor.server.model.task import Task

_CHARACTERS = 16_000_000
_FEWEST_ROWS = 50


def size_of(tasks: Collection[Task]) -> tuple[int, int]:
    """In rows and characters."""
    return sum(len(task.contents) for task in tasks), sum(task.characters for task in tasks)


class StepSizes:
    """In each project it goes by the size of the rows of the last step."""

    def __init__(self, first_rows: int, most_rows: int) -> None:
        self._first_rows, self._most_rows = first_rows, most_rows
        self._rows: dict[str, int] = {}

    def rows(self, project: Scope) -> int:
        return self._rows.get(project.project, self._first_rows)

    def note(self, project: Scope, rows: int, characters: int) -> None:
        if characters:
            fitting = max(rows * _CHARACTERS // characters, _FEWEST_ROWS)
            self._rows[project.project] = min(fitting, self._most_rows)
