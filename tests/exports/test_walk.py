import json
from contextlib import closing

from butfor.server.model.filter import AllOf
from butfor.server.model.scope import Scope
from butfor.server.store.run_walk import walk
from butfor.server.store.stores import Stores


def test_runs_that_began_together_come_once_across_windows(tmp_path):
    runs = [("default", f"{number:032x}", number // 5, number % 4 == 0) for number in range(12)]
    with closing(Stores(tmp_path, min_free_bytes=0)) as stores:
        lines = "\n".join(map(json.dumps, runs)).encode()
        stores.engine.insert("runs", ["project", "trace_id", "start_ns", "dropped"], lines)
        stored, every = (
            [
                int(run.trace_id, 16)
                for run in walk(stores.engine, Scope("default", "admin"), AllOf(), all_traffic, 3)
            ]
            for all_traffic in (False, True)
        )
    assert stored == [11, 10, 9, 7, 6, 5, 3, 2, 1]
    assert every == list(range(11, -1, -1))
