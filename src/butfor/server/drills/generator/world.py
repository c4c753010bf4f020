"""What all the runs of one made-up incident share, and what they leave behind."""

from random import Random

from butfor.contract import attributes as names
from butfor.server.drills.generator.businesses import APPROVERS, BUSINESSES, MODELS
from butfor.server.drills.generator.recording import Recording
from butfor.server.model.raw import RawSpan
from butfor.server.model.task import Observation


class World:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.business = random.choice(BUSINESSES)
        self.provider, self.model = random.choice(MODELS)
        self.approvers = [f"{name}@{self.business.domain}" for name in random.sample(APPROVERS, 3)]
        self.limit = random.choice((200, 250, 300, 400))  # above it, a person decides
        self.fee, self.old_fee = random.sample((2.5, 3.75, 4.5, 6.25, 7.5, 8.25), 2)
        self.policy_version, self.prompt_version = random.randint(5, 19), random.randint(5, 30)
        self.index_version = random.randint(20, 90)
        self.release = f"{random.randint(1, 4)}.{random.randint(2, 19)}.{random.randint(0, 5)}"
        self.observations: list[Observation] = []
        self._recordings: list[Recording] = []
        self._numbers = iter(random.sample(range(100_000, 1_000_000), 1000))

    @property
    def spans(self) -> list[RawSpan]:
        return [span for recording in self._recordings for span in recording.spans]

    def fresh(self, prefix: str) -> str:
        return f"{prefix}-{next(self._numbers)}"

    def record(self, service: str, start_ns: int) -> Recording:
        resource = {names.SERVICE: service, names.RELEASE: self.release, names.ENVIRONMENT: "production"}
        self._recordings.append(Recording(self.random, resource, start_ns))
        return self._recordings[-1]
