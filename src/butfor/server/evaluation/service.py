"""Wires the evaluation services together."""

from butfor.server.evaluation.calibration.service import Calibration
from butfor.server.evaluation.datasets.service import Datasets
from butfor.server.evaluation.experiments.service import Experiments
from butfor.server.evaluation.feedback.service import Feedback
from butfor.server.evaluation.judges.service import Judges
from butfor.server.evaluation.replays.service import Replays
from butfor.server.evaluation.scores.service import Scores
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.parts import Parts


class Evaluation:
    def __init__(self, parts: Parts) -> None:
        self.trajectories = Trajectories(parts)
        self.judges = Judges(parts, self.trajectories)
        self.scores = Scores(parts, self.trajectories, self.judges)
        self.calibration = Calibration(parts, self.trajectories, self.scores)
        self.feedback = Feedback(parts)
        self.replays = Replays(parts, self.trajectories)
        self.datasets = Datasets(parts, self.trajectories, self.feedback)
        self.experiments = Experiments(parts)
