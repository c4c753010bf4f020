"""Runs a function's check to its verdict, from plain or async code, for no longer than it may take."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context

from butfor.guardrails.functions import FunctionCheck
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict

# Python cannot stop a thread, so one whose check never returns is lost.
MAX_OVERDUE = 64


class Waiter:
    def __init__(self, check: FunctionCheck, timeout: float | None) -> None:
        self._check, self._timeout = check, timeout
        self._overdue: set[Future[Verdict]] = set()

    def verdict(self, subject: Subject, run: RunSoFar) -> Verdict:
        if self._timeout is None and not self._check.is_async:
            return self._judged(subject, run)
        future = self._in_thread(lambda: self._judged(subject, run))
        with suppress(TimeoutError):
            return future.result(self._timeout)
        return self._given_up(future)

    async def verdict_async(self, subject: Subject, run: RunSoFar) -> Verdict:
        if self._check.is_async:
            task = asyncio.ensure_future(self._awaited(lambda: self._check.call(subject, run)))
            try:
                await asyncio.wait([task], timeout=self._timeout)
                return task.result() if task.done() else self._late()
            finally:
                task.cancel()
        if self._timeout is None:
            return self._judged(subject, run)
        future = self._in_thread(lambda: self._judged(subject, run))
        await asyncio.wait([asyncio.wrap_future(future)], timeout=self._timeout)
        return future.result() if future.done() else self._given_up(future)

    def _judged(self, subject: Subject, run: RunSoFar) -> Verdict:
        try:
            answer = self._check.call(subject, run)
            if inspect.isawaitable(answer):  # this thread may have a loop already
                return self._in_thread(lambda: asyncio.run(self._awaited(lambda: answer))).result()
            return self._check.verdict_of(answer)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
                raise
            return self._check.verdict_on(error)

    async def _awaited(self, call: Callable[[], object]) -> Verdict:
        try:
            answer = call()
            return self._check.verdict_of(await answer if inspect.isawaitable(answer) else answer)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return self._check.verdict_on(error)

    def _in_thread(self, judge: Callable[[], Verdict]) -> Future[Verdict]:
        future: Future[Verdict] = Future()

        def work() -> None:
            try:
                future.set_result(judge())
            except BaseException as error:
                future.set_result(Verdict("error", f"The check raised {type(error).__name__}."))

        if len(self._overdue) >= MAX_OVERDUE:
            future.set_result(
                Verdict("error", f"{MAX_OVERDUE} earlier calls of the check have not returned.")
            )
        else:  # a pool's threads would keep the process from ending
            threading.Thread(
                target=copy_context().run, args=(work,), name="butfor-check", daemon=True
            ).start()
        return future

    def _given_up(self, future: Future[Verdict]) -> Verdict:
        self._overdue.add(future)
        future.add_done_callback(self._overdue.discard)
        return self._late()

    def _late(self) -> Verdict:
        return Verdict("error", f"The check did not answer within {self._timeout:g} s.")
