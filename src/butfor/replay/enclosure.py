"""Keeps a replay's threads and spans inside it."""

import threading
from asyncio import BaseEventLoop
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

from opentelemetry.sdk.trace import Tracer

from butfor.replay import guard, http
from butfor.replay.callers import is_applications_doing
from butfor.replay.rebuilding import Function
from butfor.replay.session import might_write
from butfor.replay.state import STATE, ReplayStopped, State
from butfor.sdk.actions.attempts import Attempt
from butfor.sdk.actions.run import ActionRun
from butfor.sdk.interception import REPLAY, Replays
from butfor.sdk.steps import Step

_lock = threading.Lock()
_running: list[State] = []


class Outside:
    """For code that belongs to no replay and might be working for one: it may do all but write."""

    runtime = None

    def __init__(self, where: str) -> None:
        self._where = where

    def _refuse(self, name: object) -> NoReturn:
        stop = ReplayStopped(
            "outside_sdk", f"{name} might write, and was refused. It was called {self._where}"
        )
        for state in list(_running):
            state.stopped = state.stopped or stop
        raise stop

    def opened(self, step: Step) -> None:
        if might_write(step):
            self._refuse(step.name)

    def instead_of(self, step: Step, function: Function) -> Function:
        self.opened(step)
        return function

    async def decision(self, run: ActionRun[Any], ask: Callable[[], Awaitable[object]]) -> object:
        self._refuse(run.name)

    async def attempt(
        self, run: ActionRun[Any], attempt: Attempt, act: Callable[[], Awaitable[Any]], is_queueing: bool
    ) -> Any:
        self._refuse(run.name)

    def version(self, name: str, usual: str) -> str:
        return usual


_STRAYS = Outside(
    "in a thread that began before the replay. Start it in the entry, or hand it butfor.bind(function)."
)


@contextmanager
def running(state: State) -> Iterator[None]:
    install()
    with _lock:
        _running.append(state)
        Replays.for_strays = _STRAYS
    try:
        yield
    finally:
        state.is_over = True
        with _lock:
            _running[:] = [other for other in _running if other is not state]
            Replays.for_strays = _STRAYS if _running else None


def carried(function: Function, context: Context | None = None) -> Function:
    """The function, inside the present replay in whichever thread it is called."""
    inside = copy_context() if context is None else context

    def call(*args: Any, **kwargs: Any) -> Any:
        with guard.watching_databases():
            return inside.run(function, *args, **kwargs)

    return call


def _wait_for(is_running: Callable[[], bool]) -> None:
    """A library's threads and tasks keep house, and may never end."""
    if (state := STATE.get()) and is_applications_doing(state.package):
        state.at_work.append(is_running)


def _follow_tasks() -> None:
    create_task = BaseEventLoop.create_task

    @wraps(create_task)
    def create_inside(loop: BaseEventLoop, *args: Any, **kwargs: Any) -> Any:
        task = create_task(loop, *args, **kwargs)
        _wait_for(lambda: not task.done() and loop.is_running())
        return task

    BaseEventLoop.create_task = create_inside  # type: ignore[method-assign,assignment]


def _follow_threads() -> None:
    start, submit, add_callback = threading.Thread.start, ThreadPoolExecutor.submit, Future.add_done_callback

    @wraps(start)
    def start_inside(thread: threading.Thread) -> None:
        if REPLAY.get() is not None:
            work = carried(thread.run)

            def run() -> None:
                with suppress(ReplayStopped):  # the run's result tells of it
                    work()

            thread.run = run  # type: ignore[method-assign]
            _wait_for(thread.is_alive)
        start(thread)

    def submit_inside(pool: ThreadPoolExecutor, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        if REPLAY.get() is None:
            return submit(pool, function, *args, **kwargs)
        # A pool serves many runs, so its threads belong to none, and each job to its own.
        job = Context().run(submit, pool, carried(function), *args, **kwargs)
        if state := STATE.get():
            state.at_work.append(lambda: not job.done())
        return job

    @wraps(add_callback)
    def add_callback_inside(future: "Future[Any]", fn: Function) -> None:
        add_callback(future, fn if REPLAY.get() is None else carried(fn))

    threading.Thread.start = start_inside  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_inside  # type: ignore[method-assign,assignment]
    Future.add_done_callback = add_callback_inside  # type: ignore[method-assign,assignment]


def _divert_spans() -> None:
    """Those of every library and provider, so that no exporter sends them as real traffic."""
    start_span = Tracer.start_span

    @wraps(start_span)
    def start_inside(tracer: Tracer, *args: Any, **kwargs: Any) -> Any:
        if (replay := REPLAY.get()) is not None and (runtime := replay.runtime) is not None:
            scope = tracer._instrumentation_scope
            tracer = runtime.provider.get_tracer(scope.name, scope.version)  # type: ignore[assignment]
        return start_span(tracer, *args, **kwargs)

    Tracer.start_span = start_inside  # type: ignore[method-assign,assignment]


def _drop_log_records() -> None:
    """Some instrumentation sends a model's messages that way."""
    module = "opentelemetry.sdk.logs"  # before OpenTelemetry 1.46, `_logs`
    logger = import_module(module if find_spec(module) else "opentelemetry.sdk._logs").Logger
    emit = logger.emit

    @wraps(emit)
    def emit_outside(*args: Any, **kwargs: Any) -> None:
        if STATE.get() is None:
            emit(*args, **kwargs)

    logger.emit = emit_outside


def install() -> None:
    with _lock:
        if not Replays.have_begun:
            guard.install()
            http.install()
            _follow_threads()
            _follow_tasks()
            _divert_spans()
            _drop_log_records()
            Replays.have_begun = True
