"""Fuzzes one parser with atheris: `python tests/fuzzing/run.py TARGET --seconds 60`."""

import argparse
import gc
import logging
import os
import shutil
import sys
import tempfile
import time
import traceback
from hashlib import sha256
from pathlib import Path
from random import Random
from types import FunctionType

MODULES = {
    "otlp": ["server.otlp", "server.dialects", "server.ingest", "server.store.rows", "contract.shapes"],
    "filters": ["server.investigation.filter_language", "server.store.filter_sql", "server.store.words"],
    "histories": ["server.store.histories", "server.store.cutting"],
    "imports": ["importing"],
    "datasets": ["datasets", "evaluators"],
    "bundles": ["proofs"],
}
MAX_BYTES = 2**16


class Campaign:
    """Goes on after a fault, and keeps the first input that fails at each place."""

    def __init__(self, target, seconds, findings):
        self._target, self._findings = target, findings
        self._ends_at = time.process_time() + seconds
        self._runs = self._taken = 0
        self._places = set()

    def mutate(self, data, max_size, seed):
        return self._target.mutate(data, Random(seed))[:max_size]

    def run(self, data):
        self._runs += 1
        self._taken += bool(self._trying(self._target.check, data))
        if time.process_time() > self._ends_at:
            self._trying(lambda _: self._target.finish(), data)
            print(f"{self._runs:,} inputs, {self._taken:,} taken, {len(self._places)} faults", flush=True)
            self._target.stores.close()
            shutil.rmtree(self._target.folder)
            os._exit(bool(self._places))  # libFuzzer never returns, and counts only wall time

    def _trying(self, check, data):
        try:
            return check(data)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            frame = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
            if (place := (frame.filename, frame.lineno, type(error))) not in self._places:
                self._places.add(place)
                self._findings.mkdir(parents=True, exist_ok=True)
                (path := self._findings / sha256(data).hexdigest()[:12]).write_bytes(data)
                print(
                    f"Fault with {path}", *traceback.format_exception(error, limit=-4), sep="\n", flush=True
                )
            return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=MODULES)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU")
    parser.add_argument("--findings", type=Path, default=Path("build/fuzzing"), help="for inputs that fail")
    options = parser.parse_args()
    sys.path[0] = str(Path(__file__).parents[1])
    logging.getLogger("butfor").addHandler(logging.NullHandler())

    import atheris
    from fuzzing.targets import TARGETS

    from butfor.server.store.stores import Stores

    instrument(atheris, tuple(f"butfor.{name}" for name in MODULES[options.target]))
    folder = Path(tempfile.mkdtemp(prefix="butfor-fuzzing-"))
    target = TARGETS[options.target](Stores(folder / "data", 0), folder)
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(target.seeds):
        (corpus / str(number)).write_bytes(seed)
    campaign = Campaign(target, options.seconds, options.findings / options.target)
    flags = [sys.argv[0], str(corpus), f"-max_len={MAX_BYTES}", "-len_control=0", "-rss_limit_mb=4096"]
    atheris.Setup(flags, campaign.run, custom_mutator=campaign.mutate)
    atheris.Fuzz()


def instrument(atheris, prefixes):
    """atheris's hook on imports takes a package whole or not at all."""
    for function in [one for one in gc.get_objects() if type(one) is FunctionType]:
        is_written = "<locals>" not in function.__qualname__ and function.__code__.co_filename.endswith(".py")
        if is_written and (function.__module__ or "").startswith(prefixes):
            atheris.instrument_func(function)


if __name__ == "__main__":
    main()
