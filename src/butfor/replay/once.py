"""Running an entry once, against a recording or with none."""

import asyncio
import copy
import inspect
import threading
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, TypedDict, Unpack

from opentelemetry import context as otel
from opentelemetry.sdk.trace import ReadableSpan

from butfor.client import Client
from butfor.evaluators.trajectory import Trajectory
from butfor.prompts.fetched import REPLAYED, Prompt
from butfor.prompts.fetching import PromptError
from butfor.replay import enclosure, guard
from butfor.replay.change import Change
from butfor.replay.entry import Entry, bound, name_of
from butfor.replay.prompts import Prompts
from butfor.replay.session import Session
from butfor.replay.state import STATE, Note, Policy, Replies, State, StopCode
from butfor.sdk.interception import REPLAY
from butfor.sdk.trajectories import trajectory_of
from butfor.sdk.values import plain

Ending = Literal["finished", "raised", "stopped", "model_failed", "timed_out"]

DEFAULT_TIMEOUT_SECONDS = 300.0
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 1.0  # for a stopped run to unwind. It may be waiting for the thread that was stopped
_LINGER_SECONDS = 10.0  # for the threads and tasks that outlast the entry


class RunOptions(TypedDict, total=False):
    input: Any
    context: Mapping[str, Any] | None
    replies: Replies
    policy: Policy
    live: Collection[str]
    change: Change | None
    timeout: float
    prompts: Collection[Prompt]  # each takes the place of the fetched prompt of its name
    recorded_prompts_from: Client | None  # gives the others in the versions that the record shows
    build: Callable[[list[ReadableSpan]], Trajectory | None]  # reads spans that only a server understands


@dataclass(slots=True)
class Replayed:
    """One replayed run: what it did, how it ended, and where it departed from the record."""

    trajectory: Trajectory
    ending: Ending
    reason: str = ""
    stop_code: StopCode | None = None
    notes: list[Note] = field(default_factory=list)
    live_calls: int = 0
    recorded_calls: int = 0
    has_read_change: bool = False
    error: BaseException | None = None  # what the agent raised
    spans: list[ReadableSpan] = field(default_factory=list)
    live_models: list[str] = field(default_factory=list)
    prompt_names: list[str] = field(default_factory=list)  # that the agent asked `butfor.prompt` for

    @property
    def is_scorable(self) -> bool:
        return self.ending in ("finished", "raised")


class _Run:
    def __init__(self, entry: Entry, recording: Trajectory | None, options: RunOptions) -> None:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"A replay has no option {min(unknown)!r}.")
        replies, policy, live = (
            options.get("replies", "auto"),
            options.get("policy", "recorded"),
            options.get("live", ()),
        )
        if replies not in ("auto", "recorded", "live") or policy not in ("recorded", "live"):
            raise ValueError("`replies` is auto, recorded or live, and `policy` is recorded or live.")
        self._recording, self._options = recording or Trajectory(), options
        self._input = options.get("input", self._recording.input)
        self._context = copy.deepcopy(dict(options.get("context") or self._recording.context))
        extras = {"context": self._context, "recording": self._recording}
        self._call = bound(entry, self._input, extras, is_recorded=self._input == self._recording.input)
        live, package = (live,) if isinstance(live, str) else tuple(live), name_of(entry).partition(":")[0]
        self.state = State(replies, policy, live, options.get("change"), package.partition(".")[0])
        self._session = Session(self.state, self._recording)
        self._timeout = options.get("timeout", DEFAULT_TIMEOUT_SECONDS)
        self._deadline = time.monotonic() + self._timeout
        self._output: Any = None
        self._error: BaseException | None = None
        self._is_cut_short = False
        self.done = threading.Event()
        self.inside = copy_context()
        self.inside.run(self._enter)

    def _enter(self) -> None:
        REPLAY.set(self._session)
        STATE.set(self.state)
        client, given = self._options.get("recorded_prompts_from"), self._options.get("prompts", ())
        REPLAYED.set(Prompts(self.state, self._recording, client, given).choose)
        otel.attach(otel.Context())

    def work(self, loop: Callable[[], asyncio.AbstractEventLoop]) -> None:
        """In a thread of its own, which can be abandoned."""
        try:
            if "input" not in self._options and "input" in self._recording.unrecorded:
                self.state.make_do_with(self._input, "the run's input")
            output = self._call()
            if inspect.isawaitable(output) or isinstance(output, AsyncIterator):
                output = self._awaited(output, loop())
            self._output = _joined(list(output)) if isinstance(output, Iterator) else output
        except BaseException as error:
            self._error = error
        finally:
            self.done.set()

    def _awaited(self, pending: Any, loop: asyncio.AbstractEventLoop) -> Any:
        async def settled() -> tuple[Any, BaseException | None]:
            try:
                result = await pending if inspect.isawaitable(pending) else pending
                if isinstance(result, AsyncIterator):
                    result = _joined([chunk async for chunk in result])
                return result, None
            except BaseException as error:  # SystemExit would end the loop
                return None, error

        output, error = asyncio.run_coroutine_threadsafe(settled(), loop).result()
        if error is not None:
            raise error
        return output

    def start(self, loop: Callable[[], asyncio.AbstractEventLoop]) -> None:
        work = enclosure.carried(self.work, self.inside)
        Context().run(threading.Thread(target=work, args=[loop], name="butfor-replay", daemon=True).start)

    def should_wait(self) -> bool:
        is_done, now = self.done.is_set(), time.monotonic()
        if self.state.stopped or is_done:
            patience = _GRACE_SECONDS if self.state.stopped else _LINGER_SECONDS
            self._deadline = min(self._deadline, now + patience)
        if is_done and not self.state.is_busy:
            return False
        self._is_cut_short = now >= self._deadline
        return not self._is_cut_short

    def result(self) -> Replayed:
        state, (ending, reason) = self.state, self._ending()
        spans, given, output = list(self._session.spans), plain(self._input), plain(self._output)
        build = self._options.get("build")
        if (trajectory := build(spans) if build else None) is None:
            trajectory = trajectory_of(spans, input=given, output=output)
        elif output is not None:
            trajectory.output = output
        trajectory.context = trajectory.context or self._context
        if ending == "raised":
            trajectory.error = reason
        if self._is_cut_short and ending in ("finished", "raised"):
            trajectory.incomplete = True
            state.note(
                "left_running", "A thread or task outlasted the entry. What it does later is not seen."
            )
        self._session.complete(trajectory)
        return Replayed(
            trajectory,
            ending,
            reason,
            state.stopped.code if state.stopped else None,
            list(state.notes),
            state.live_calls,
            state.recorded_calls,
            state.has_read_change,
            self._error if ending == "raised" else None,
            spans,
            sorted(state.live_models),
            sorted(state.prompts),
        )

    def _ending(self) -> tuple[Ending, str]:
        if self.state.stopped:
            return "stopped", str(self.state.stopped)
        if not self.done.is_set():
            return "timed_out", f"The agent had not finished after {self._timeout:g} seconds."
        if failures := list(self.state.model_failures.values()):
            return "model_failed", f"The live model failed: {failures[0]}"
        if isinstance(self._error, PromptError):  # which says nothing of how the agent behaves
            return "stopped", str(self._error)
        if self._error is not None:
            return "raised", f"{type(self._error).__name__}: {self._error}"
        return "finished", ""


def _joined(chunks: list[Any]) -> Any:
    return "".join(chunks) if all(isinstance(chunk, str) for chunk in chunks) else chunks


_making_loop = threading.Lock()


def _shared_loop() -> asyncio.AbstractEventLoop:
    with _making_loop:
        return Context().run(_started_loop)


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    """One for all runs, because a client that is made at import keeps connections that are tied to a loop."""
    loop = asyncio.SelectorEventLoop()  # uvloop's sockets would pass the guard
    threading.Thread(
        target=enclosure.carried(loop.run_forever), name="butfor-replay-loop", daemon=True
    ).start()
    return loop


def run_once(entry: Entry, recording: Trajectory | None = None, **options: Unpack[RunOptions]) -> Replayed:
    """Run the agent with its calls answered from the recording. Nothing that the agent does raises here."""
    run = _Run(entry, recording, options)
    with enclosure.running(run.state):
        run.start(_shared_loop)
        while run.should_wait():
            if run.done.wait(_POLL_SECONDS) and run.state.is_busy:
                time.sleep(_POLL_SECONDS / 10)
    return run.result()


async def run_once_async(
    entry: Entry, recording: Trajectory | None = None, **options: Unpack[RunOptions]
) -> Replayed:
    """`run_once`, with an async entry on the caller's event loop."""
    run, loop = _Run(entry, recording, options), asyncio.get_running_loop()
    with enclosure.running(run.state), guard.watching_databases():
        run.start(lambda: loop)
        while run.should_wait():
            await asyncio.sleep(_POLL_SECONDS / 10)
    return await asyncio.to_thread(run.result)
