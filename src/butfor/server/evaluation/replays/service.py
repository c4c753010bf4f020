from butfor.server.evaluation.parts import Parts
from butfor.server.evaluation.trajectories.service import Trajectories


class Replays:
    def __init__(self, parts: Parts, trajectories: Trajectories) -> None:
        self._parts = parts
        self._trajectories = trajectories
