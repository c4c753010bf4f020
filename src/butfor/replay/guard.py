"""The second line: what code outside the SDK's steps may not do in a replay.

It catches mistakes, and is no sandbox. Its hooks stay for the life of the process, and act only in a replay.
"""

import os
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import wraps
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import FrameType
from typing import Any

from butfor.replay.callers import LIBRARIES, callers, is_applications_doing
from butfor.replay.state import STATE, State, is_permitted

_SOCKETS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_PROCESSES = (
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.fork",
    "os.forkpty",
    "os.posix_spawn",
    "os.spawn",
)
_FILE_PAIRS = ("os.rename", "os.link", "os.symlink")
_FILES = (*_FILE_PAIRS, "os.remove", "os.rmdir", "os.truncate", "os.chmod", "os.chown", "shutil.rmtree")
_SCRATCH = ("tempfile.mkstemp", "tempfile.mkdtemp")
_WATCHED = frozenset(
    {*_SOCKETS, *_PROCESSES, *_FILES, *_SCRATCH, "open", "sqlite3.connect", "sys.setprofile"}
)
_WRITING = os.O_WRONLY | os.O_RDWR
# They write caches, logs and scratch files, or run `uname` for a client's headers.
_HARMLESS = frozenset(
    {"importlib._bootstrap_external", "tempfile", "logging", "logging.handlers", "platform"}
)
_NEAR_FRAMES = 8
_STATEMENTS = frozenset({"execute", "executemany", "executescript", "connect"})
_DRIVERS = ("psycopg", "MySQLdb", "oracledb")  # in Python, above a C library that has its own sockets


def guarding(*, beyond_network: bool = True) -> State | None:
    state = STATE.get()
    return None if state is None or is_permitted(beyond_network=beyond_network) else state


def refuse(state: State, deed: str) -> None:
    frame = next((frame for frame in callers() if not frame.f_code.co_filename.startswith(LIBRARIES)), None)
    place = f" ({Path(frame.f_code.co_filename).name}, line {frame.f_lineno})" if frame else ""
    step = "llm" if is_permitted() else "step"
    where = "inside a model call" if is_permitted() else "outside any step that a replay can answer"
    state.stop(
        "outside_sdk",
        f"The agent tried to {deed} {where}{place}. Make that code a tool, an action, a retrieval or "
        f'a memory step. If it changes nothing, `butfor.{step}(replay="live")` lets it run.',
    )


def _is_harmless(state: State) -> bool:
    """Only where the library itself acts, and not a module that it is importing."""
    if is_permitted() and not is_applications_doing(state.package):
        return True  # a provider's library keeps caches and asks helpers for credentials
    for frame, _ in zip(callers(), range(_NEAR_FRAMES), strict=False):
        if frame.f_globals.get("__name__") in _HARMLESS:
            return True
        if not frame.f_code.co_filename.startswith(LIBRARIES):
            break
    return False


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in _WATCHED or (state := guarding(beyond_network=event not in _SOCKETS)) is None:
        return
    if event in _SOCKETS:
        refuse(state, f"connect to {args[1]}")
    elif event in _SCRATCH:
        state.scratch.append(os.fsdecode(args[0]))
    elif event == "sqlite3.connect":
        refuse(state, f"open the database {args[0]}")
    elif event == "sys.setprofile":
        # Python drops a profile function that raises, which would let a `finally` block reach the database.
        if sys.getprofile() is _on_call and state.stopped:
            state.check()
    elif event in _PROCESSES:
        if not _is_harmless(state):
            refuse(state, "start a process")
    elif event != "open" or args[2] & _WRITING:
        _check_file(state, event, args)


def _check_file(state: State, event: str, args: tuple[Any, ...]) -> None:
    if event in ("os.remove", "os.rmdir") and args[1] != -1:
        return  # within a folder that `rmtree` has been let into
    for path in args[: 2 if event in _FILE_PAIRS else 1]:
        if isinstance(path, int):
            continue
        name = os.fsdecode(path)
        if (
            name != os.devnull
            and "__pycache__" not in name
            and not name.startswith(tuple(state.scratch))
            and not _is_harmless(state)
        ):
            refuse(state, f"change the file {name}")


def _on_call(frame: FrameType, event: str, called: Any) -> None:
    """A database connection that is already open raises no audit event."""
    if event == "c_call":
        if not called.__name__.startswith("execute") or called.__name__ not in _STATEMENTS:
            return
    elif (
        event != "call"
        or frame.f_code.co_name not in _STATEMENTS
        or not frame.f_globals.get("__name__", "").startswith(_DRIVERS)
    ):
        return
    if state := guarding():
        refuse(state, "use a database")


class _Watchers(threading.local):
    count = 0


_watchers = _Watchers()


@contextmanager
def watching_databases() -> Iterator[None]:
    """In this thread, unless a profiler has it. Runs on one event loop overlap, so they are counted."""
    _watchers.count += 1
    if sys.getprofile() is None:
        sys.setprofile(_on_call)
    try:
        yield
    finally:
        _watchers.count -= 1
        if not _watchers.count and sys.getprofile() is _on_call:
            Context().run(sys.setprofile, None)


def _checked_send(send: Callable[..., Any]) -> Callable[..., Any]:
    """A connection that is kept alive raises no audit event either."""

    @wraps(send)
    def checked(connection: socket.socket, *args: Any, **kwargs: Any) -> Any:
        if (state := guarding(beyond_network=False)) and (peer := _peer_of(connection)) and not _is_httpx():
            refuse(state, f"send to {peer}")
        return send(connection, *args, **kwargs)

    return checked


def _is_httpx() -> bool:
    """Its requests are checked whole. All else that it sends closes or acknowledges a model's reply."""
    return any(frame.f_globals.get("__name__", "").startswith("httpcore") for frame in callers())


def _peer_of(connection: socket.socket) -> object:
    """Nothing for the pair of sockets that wakes an event loop."""
    with suppress(OSError):
        return connection.getpeername()
    return None


def _refusing(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if state := guarding():
            refuse(state, "use another process")
        return function(*args, **kwargs)

    return checked


def install() -> None:
    sys.addaudithook(_audit)
    for kind, name in ((socket.socket, "send"), (socket.socket, "sendall"), (ssl.SSLSocket, "send")):
        setattr(kind, name, _checked_send(getattr(kind, name)))
    for owner, name in ((BaseProcess, "start"), (ProcessPoolExecutor, "submit")):
        setattr(owner, name, _refusing(getattr(owner, name)))
