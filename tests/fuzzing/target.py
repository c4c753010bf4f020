"""What the fuzzer and the seeded tests ask of a parser."""

from pathlib import Path
from random import Random

DATA = Path(__file__).parents[1] / "data"


class Target:
    seeds: list[bytes]

    def __init__(self, stores, folder):
        self.stores, self.folder = stores, folder

    def mutate(self, data, random):
        raise NotImplementedError

    def check(self, data):
        """Raises for a fault. Gives whether the parser took the input."""
        raise NotImplementedError

    def finish(self):
        """Checks what is cheaper to check for many inputs at once."""

    def mutants(self, count, seed=0):
        random = Random(seed)
        for _ in range(count):
            data = random.choice(self.seeds)
            for _ in range(random.choice([1, 1, 2, 4])):
                data = self.mutate(data, random)
            yield data
