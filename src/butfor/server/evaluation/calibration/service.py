from butfor.server.evaluation.parts import Parts
from butfor.server.evaluation.scores.service import Scores
from butfor.server.evaluation.trajectories.service import Trajectories


class Calibration:
    def __init__(self, parts: Parts, trajectories: Trajectories, scores: Scores) -> None:
        self._parts = parts
        self._trajectories = trajectories
        self._scores = scores
