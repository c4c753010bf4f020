"""What one run has read and done in this process. Threads and tasks share it."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from butfor.guardrails.subjects import TOO_LONG, ModelCall, RunSoFar, Source, ToolCall
from butfor.sdk.faults import warn
from butfor.sdk.values import as_text

MAX_ENTRIES = 10_000  # each of sources, model calls and tool calls
MAX_CHARACTERS = 32 * 2**20
_MOST_UNREAD_BYTES = 2 * 2**20
_BYTES_BESIDE_A_VALUE, _BYTES_OF_A_SPAN = 2**10, 2**15
_RECENT_CALLS = 64

Reading = Callable[[], Iterable[Source]]


@dataclass(slots=True)
class Recording:
    """One library's record of a call. Several may record the same call, one inside the other."""

    emitter: str
    start_ns: int
    span_id: int = 0
    parent_id: int = 0
    emitters: set[str] = field(default_factory=set)

    def encloses(self, earlier: "Recording") -> bool:
        """Of one that ended before it."""
        if self.span_id and earlier.parent_id == self.span_id and not earlier.emitters:
            return True
        return earlier.start_ns >= self.start_ns and self.emitter not in {earlier.emitter, *earlier.emitters}


class LiveRun:
    def __init__(self, incomplete: str = "") -> None:
        self._lock = threading.RLock()
        self._known = RunSoFar(incomplete=incomplete)
        self._unread: list[Reading] = []
        self._texts: set[tuple[str, str | None, int]] = set()
        self._characters = self._unread_bytes = 0
        self._model_calls: dict[object, ModelCall] = {}
        self._recent: deque[tuple[Recording, object]] = deque(maxlen=_RECENT_CALLS)
        self._has_read_the_world = False
        self._whole: LiveRun | None = None
        self.turn = 0  # model calls that have ended

    def fork(self, is_part: bool = False) -> "LiveRun":
        """A run with counts of its own, which knows what this one has read so far.

        This one learns what a part of it reads and does.
        """
        with self._lock:
            if self._known.incomplete == TOO_LONG:
                return LiveRun("Too much was read before the run began for it to be remembered.")
            fork = LiveRun(self._known.incomplete)
            fork._known.sources, fork._unread = list(self._known.sources), list(self._unread)
            fork._texts, fork._characters = set(self._texts), self._characters
            fork._has_read_the_world, fork.turn = self._has_read_the_world, self.turn
        fork._whole = self if is_part else None
        return fork

    def lacks(self, why: str) -> None:
        if why == TOO_LONG or not self._known.incomplete:
            self._known.incomplete = why
        if self._whole:
            self._whole.lacks(why)

    def read(self, reading: Reading, size: int = _BYTES_OF_A_SPAN) -> None:
        """Sources are worked out only when a check asks, or when much is waiting."""
        if self._whole:
            self._whole.read(reading, size)
        with self._lock:
            self._unread.append(reading)
            self._unread_bytes += size + _BYTES_BESIDE_A_VALUE
            if self._unread_bytes > _MOST_UNREAD_BYTES:
                self._catch_up()

    def _catch_up(self) -> None:
        unread, self._unread, self._unread_bytes = self._unread, [], 0
        for reading in unread:
            try:
                if self._known.incomplete != TOO_LONG:
                    for source in reading():
                        self._add(source)
            except Exception as error:
                warn("Butfor could not read a step for the guardrails.", error=error)
                self.lacks("A step of the run could not be read.")

    def _add(self, source: Source) -> None:
        """Each call of a model repeats the conversation so far."""
        text = as_text(source.value, sort_keys=True)
        # Only a prompt shows that an agent's second input is a person's reply.
        said = hash((text, source.kind == "user" and source.follows_reply))
        anywhere, here = (source.kind, None, said), (source.kind, source.name, said)
        is_empty = source.value is None and not source.partial
        if is_empty or (anywhere if source.from_prompt else here) in self._texts:
            return
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS or len(self._known.sources) >= MAX_ENTRIES:
            self.lacks(TOO_LONG)
            return
        self._texts |= {anywhere, here}
        if source.kind == "user" and self._has_read_the_world:
            source = replace(source, from_prompt=True)  # what was read may be in it
        self._has_read_the_world |= source.kind not in ("user", "instructions")
        self._known.sources.append(source)

    def tool_called(self, call: ToolCall, recording: Recording) -> None:
        if self._whole:
            self._whole.tool_called(call, replace(recording, emitters=set()))
        with self._lock:
            self._recent.append((recording, call))
            if len(self._known.tool_calls) < MAX_ENTRIES:
                self._known.tool_calls.append(call)
            else:
                self.lacks(TOO_LONG)

    def knows_tool_call(self, name: str, recording: Recording) -> bool:
        """Whether another library has recorded this very call."""
        with self._lock:
            for earlier, call in self._recent:
                if isinstance(call, ToolCall) and call.name == name and recording.encloses(earlier):
                    earlier.emitters.add(recording.emitter)
                    return True
        return False

    def model_asked(self, key: object, call: ModelCall) -> None:
        if self._whole:
            self._whole.model_asked(key, call)
        self._count(key, call)

    def _count(self, key: object, call: ModelCall) -> None:
        with self._lock:
            if key in self._model_calls or len(self._model_calls) < MAX_ENTRIES:
                self._model_calls[key] = call
            else:
                self.lacks(TOO_LONG)

    def model_answered(self, key: object, call: ModelCall, recording: Recording) -> None:
        if self._whole:
            self._whole.model_answered(key, call, replace(recording, emitters=set()))
        with self._lock:
            for earlier, other_key in self._recent:
                other = None if isinstance(other_key, ToolCall) else self._model_calls.get(other_key)
                if other is not None and recording.encloses(earlier) and _agree(call, other):
                    earlier.emitters.add(recording.emitter)
                    self._model_calls.pop(key, None)
                    self._model_calls[other_key] = _merged(other, call)
                    return
            self._count(key, call)
            self._recent.append((recording, key))
            self.turn += 1

    def so_far(self, context: Mapping[str, str], present: object = None) -> RunSoFar:
        """What came before `present`, a call of a tool or the key of a model call, if that is counted."""
        with self._lock:
            self._catch_up()
            run = self._known.copy()
            run.context = dict(context)
            keys = list(self._model_calls)
            if not isinstance(present, ToolCall) and present in self._model_calls:
                keys = keys[: keys.index(present)]
            run.model_calls = [self._model_calls[key] for key in keys]
        for place in reversed(range(len(run.tool_calls) if isinstance(present, ToolCall) else 0)):
            if run.tool_calls[place] is present:
                del run.tool_calls[place:]
                break
        return run


def _agree(one: ModelCall, other: ModelCall) -> bool:
    return (
        one.output_tokens is None or other.output_tokens is None or one.output_tokens == other.output_tokens
    )


def _merged(inner: ModelCall, outer: ModelCall) -> ModelCall:
    counted = outer if inner.input_tokens is None else inner
    cost = outer.cost if inner.cost is None else inner.cost
    return replace(counted, model=inner.model or outer.model, cost=cost, failed=inner.failed)
