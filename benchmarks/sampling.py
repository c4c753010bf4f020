"""Processor time for each task of mixed traffic, in each job that must have it before sampling can drop it.

python benchmarks/sampling.py [TASKS]
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.sampled import SampledShop
from support.workshop import opened_stores

from butfor.server.settings import Settings
from butfor.server.wiring import wire

AT_ONCE = 500


def main(tasks: int) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stores = stack.enter_context(opened_stores(folder))
        shop = SampledShop(wire(Settings(data_dir=folder, settle_seconds=0), stores, "", stack))
        shop.turn_on(rate=0.01, good_runs=40)
        for first in range(0, tasks, AT_ONCE):
            shop.record(*shop.traffic.tasks(min(AT_ONCE, tasks - first)))
        jobs = {"the run list": shop.services.run_index, **shop.jobs, "sealing": shop.services.ledger}
        for name, job in (jobs | {"sampling": shop.sampling}).items():
            began = time.process_time()
            list(job.work(shop.scope))
            print(f"{name:20}{(time.process_time() - began) * 1000 / tasks:6.2f} ms a task")
        state = shop.sampling.state(shop.scope)
        print(f"kept {state.kept_runs:,}, dropped {state.dropped_runs:,}, undecided {state.backlog.due:,}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)
