from collections.abc import Iterator

from butfor.server.evaluation.judges.service import Judges
from butfor.server.evaluation.parts import Parts
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.model.scope import Scope


class Scores:
    def __init__(self, parts: Parts, trajectories: Trajectories, judges: Judges) -> None:
        self._parts = parts
        self._trajectories = trajectories
        self._judges = judges

    def work(self, scope: Scope) -> Iterator[None]:
        yield from ()
