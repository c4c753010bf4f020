from butfor.server.evaluation.datasets.service import Datasets
from butfor.server.evaluation.parts import Parts


class Experiments:
    def __init__(self, parts: Parts, datasets: Datasets) -> None:
        self._parts = parts
        self._datasets = datasets
