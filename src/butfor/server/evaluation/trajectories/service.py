from butfor.server.evaluation.parts import Parts


class Trajectories:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
