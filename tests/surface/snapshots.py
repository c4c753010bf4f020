"""What programs may rely on, kept as text, so that a change which would break them fails a test.

A surface is a module `NAME_facts.py` in this folder. Its `facts()` yields one-line promises, and `NAME.txt`
keeps them. A promise may be added, but never taken back. A `demand` is the reverse: it may be dropped, but
never laid on a thing that is already promised.

`make surface` records what was added, for every surface or, with `ARGS=NAME`, for one.
"""

import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

FOLDER = Path(__file__).parent
_DEMANDS = " demands "


def demand(thing, what):
    """`thing` is itself a fact, such as a command or a function, and `what` is what its callers must do."""
    return f"{thing}{_DEMANDS}{what}"


def names():
    return sorted(path.name.removesuffix("_facts.py") for path in FOLDER.glob("*_facts.py"))


@dataclass(frozen=True)
class Snapshot:
    path: Path
    facts: frozenset[str]

    @classmethod
    def of(cls, name):
        return cls(FOLDER / f"{name}.txt", frozenset(import_module(f"surface.{name}_facts").facts()))

    def kept(self):
        return set(self.path.read_text(encoding="utf-8").splitlines()) if self.path.exists() else set()

    def breaks(self):
        kept = self.kept()
        gone = [fact for fact in kept - self.facts if _DEMANDS not in fact]
        laid = [fact for fact in self.facts - kept if fact.partition(_DEMANDS)[0] in kept]
        return [f"no longer: {fact}" for fact in sorted(gone)] + [f"newly: {fact}" for fact in sorted(laid)]

    def refusal(self):
        """Empty unless something broke."""
        lines = "".join(f"\n  {line}" for line in self.breaks())
        return lines and f"This would break programs that rely on {self.path.name}:{lines}"

    def complaint(self):
        """Empty if the file holds exactly the facts."""
        lines = "".join(f"\n  {fact}" for fact in sorted(self.facts ^ self.kept()))
        return self.refusal() or (lines and f"Nothing broke. Run `make surface` to record:{lines}")

    def record(self):
        if refusal := self.refusal():
            sys.exit(refusal)
        self.path.write_text("".join(f"{fact}\n" for fact in sorted(self.facts)), encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] or names():
        Snapshot.of(name).record()
