"""Bytes on disk of a conversation that sends its whole history with each turn.

python benchmarks/conversations.py [--turn-bytes 200 5000] [--turns 100 200] [--requests 200]

Each turn is a trace of its own in one session, with a question and an answer. The records go through the
server's own preparation and writer. The figure is what the engine's active parts and the blobs gain, with
their indexes, once the engine has ended the merges that it chooses to make.
"""

import argparse
import itertools
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from load import make_text

from butfor.server.attestation.service import Attestations
from butfor.server.capture.service import Capture
from butfor.server.ingest.erased import Erased
from butfor.server.ingest.preparation import Preparer
from butfor.server.model.raw import Event, Origin, RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.store.stores import Stores

PROJECT = Scope("default", "admin")
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o-mini"}

History = list[tuple[str, str]]


def _json(span: RawSpan, history: History) -> list[Any]:
    messages = [{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in history]
    span.attributes["gen_ai.input.messages"] = json.dumps(messages[:-1])
    span.attributes["gen_ai.output.messages"] = json.dumps(messages[-1:])
    return [span]


def _flattened(span: RawSpan, history: History) -> list[Any]:
    for side, messages in ("input", history[:-1]), ("output", history[-1:]):
        for place, (role, text) in enumerate(messages):
            message = f"llm.{side}_messages.{place}.message"
            span.attributes |= {f"{message}.role": role, f"{message}.content": text}
    return [span]


def _messages(span: RawSpan, history: History) -> Iterator[tuple[str, int, dict[str, str]]]:
    for place, (role, text) in enumerate(history):
        yield (
            f"gen_ai.{role}.message",
            span.start_ns + 9000 * place + random.randrange(2000),
            {"content": text},
        )


def _events(span: RawSpan, history: History) -> list[Any]:
    span.events = [Event(*message) for message in _messages(span, history)]
    return [span]


def _log(span: RawSpan, event: Event) -> RawLog:
    event.attributes["gen_ai.conversation.id"] = span.attributes["gen_ai.conversation.id"]
    return RawLog(span.trace_id, span.span_id, event, span.origin)


def _log_a_call(span: RawSpan, history: History) -> list[Any]:
    messages = [{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in history]
    said = {"gen_ai.input.messages": messages[:-1], "gen_ai.output.messages": messages[-1:]}
    return [span, _log(span, Event("gen_ai.client.inference.operation.details", span.start_ns, said))]


def _log_a_message(span: RawSpan, history: History) -> list[Any]:
    return [span, *(_log(span, Event(name, at, {}, body)) for name, at, body in _messages(span, history))]


FORMS: dict[str, Callable[[RawSpan, History], list[Any]]] = {
    "json": _json,
    "flattened": _flattened,
    "events": _events,
    "log-a-call": _log_a_call,
    "log-a-message": _log_a_message,
}


def conversation(form: str, turns: int, turn_bytes: int) -> Iterator[list[Any]]:
    session, history, text = random.randbytes(8).hex(), [], make_text(random.getrandbits(32))
    for _ in range(turns):
        history += [(role, text(turn_bytes // 2)) for role in ("user", "assistant")]
        ids, now = (random.randbytes(16).hex(), random.randbytes(8).hex(), ""), time.time_ns()
        attributes = CHAT | {"gen_ai.conversation.id": session}
        yield FORMS[form](RawSpan(*ids, "chat", now, now + 10**9, attributes, Origin()), history)


def stored_bytes(stores: Stores, folder: Path) -> int:
    while stores.engine.rows("SELECT 1 FROM system.merges", {}):
        time.sleep(0.1)
    ((parts,),) = stores.engine.rows("SELECT sum(bytes_on_disk) FROM system.parts WHERE active", {})
    return int(parts) + sum(path.stat().st_size for path in folder.glob("blobs/*/*/*"))


def measure(stores: Stores, folder: Path, turns: Iterator[list[Any]], turns_a_request: int) -> int:
    for (table,) in stores.engine.rows("SELECT DISTINCT table FROM system.parts WHERE active", {}):
        stores.engine.command(f"TRUNCATE TABLE {table}", {})
    capture, before = Capture(stores), stored_bytes(stores, folder)
    preparer = Preparer(stores, capture, Attestations(stores), Erased(stores, capture))
    while records := list(itertools.chain(*itertools.islice(turns, turns_a_request))):
        rows = preparer.span_rows(PROJECT, [one for one in records if isinstance(one, RawSpan)])
        rows += preparer.log_rows(PROJECT, [one for one in records if isinstance(one, RawLog)])
        stores.writer.write(PROJECT, rows).result()
    time.sleep(1)
    return stored_bytes(stores, folder) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--turn-bytes", nargs="+", type=int, default=[200, 5000])
    parser.add_argument("--turns", nargs="+", type=int, default=[100, 200])
    parser.add_argument("--requests", type=int, default=200, help="the most in which the turns are sent")
    options = parser.parse_args()
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder, closing(Stores(Path(folder), 0)) as stores:
        for form, turn_bytes, turns in itertools.product(options.forms, options.turn_bytes, options.turns):
            began, turns_a_request = time.process_time(), -(-turns // options.requests)
            size = measure(stores, Path(folder), conversation(form, turns, turn_bytes), turns_a_request)
            print(
                f"{form:14} {turns:4} turns of {turn_bytes:5} B: {size / 1000:7.0f} kB, "
                f"{size / turns:6.0f} B a turn; {time.process_time() - began:.1f} s of CPU",
                flush=True,
            )


if __name__ == "__main__":
    main()
