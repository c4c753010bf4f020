from butfor.server.evaluation.parts import Parts
from butfor.server.evaluation.replays.service import Replays
from butfor.server.evaluation.trajectories.service import Trajectories


class Datasets:
    def __init__(self, parts: Parts, trajectories: Trajectories, replays: Replays) -> None:
        self._parts = parts
        self._trajectories = trajectories
        self._replays = replays
