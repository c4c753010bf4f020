"""Runs the `butfor` command in a process of its own, forked from one that has loaded the server's modules.

Loading them is most of a server's start, and the tests start over a hundred.
"""

import multiprocessing
import os
import sys
import threading
from pathlib import Path
from types import ModuleType
from unittest import mock

from support import past_projects

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["support.warmed"])
_starting = threading.Lock()


def _hash_quickly():
    """Argon2id at its least cost, for a server in which tests make people by the dozen."""
    from argon2 import PasswordHasher

    from butfor.server.people import passwords

    passwords._hasher = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)


def _run(arguments, environment, log, hashes_quickly, prepare, test_began):
    from butfor.cli import main

    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if hashes_quickly:
        _hash_quickly()
    if "BUTFOR_ADMIN_KEY" in environment:
        past_projects.let_rest(test_began, environment)
    if prepare:
        prepare()
    sys.argv[1:] = arguments
    main()


def _start(process):
    # Before Python 3.12.8, the process that preloads is not told of sys.path.
    with _starting, mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        # A child runs the main module again if it can find it.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = main


def _answer(pipe, function, arguments):
    pipe.send(function(*arguments))


def in_a_fork(function, *arguments):
    """What it returns. For one that opens a data folder, since the engine opens only one in a process."""
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    with ours:
        with theirs:
            _start(process := _CONTEXT.Process(target=_answer, args=(theirs, function, arguments)))
        try:
            return ours.recv()
        except EOFError:
            raise RuntimeError(f"{function.__name__} failed in its process") from None
        finally:
            process.join()


class ForkedCommand(_CONTEXT.Process):
    def __init__(self, arguments, environment, log, hashes_quickly=False, prepare=None):
        """`prepare` is called in the new process."""
        given = arguments, environment, log, hashes_quickly, prepare, past_projects.start_of_the_test()
        super().__init__(target=_run, args=given, daemon=True)
        _start(self)

    def wait(self, seconds=None):
        """The exit status, or None if it is still running."""
        self.join(seconds)
        return self.exitcode
