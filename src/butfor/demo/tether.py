"""Runs a module as `python -m` would, for only as long as standard input stays open.

The system closes that pipe when the parent dies, so even a parent that is killed leaves no child.
"""

import os
import runpy
import signal
import sys
import threading
import time

STOP_SECONDS = 10


def _stop_with_the_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
