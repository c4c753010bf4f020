"""For `butfor migrate`, in its own process: it copies a few rows at a time, and dies midway."""

import os
import signal


def die_after_an_insert(table, number):
    from butfor.server.migrating import rows
    from butfor.server.store.cluster.engine import ServerEngine

    insert, seen = ServerEngine.insert, []

    def inserting(engine, name, *arguments, **options):
        insert(engine, name, *arguments, **options)
        seen.append(name)
        if seen.count(table) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    rows.ROWS_AT_ONCE, ServerEngine.insert = 7, inserting
