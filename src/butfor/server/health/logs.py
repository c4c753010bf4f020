"""One line for each event, as JSON or as text, with nothing in it of what users sent.

An error's message may quote a prompt, a person or a key, so only its type and its place are written.
"""

import asyncio
import json
import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

from butfor.proofs.errors import ProofError
from butfor.redaction import redact_text
from butfor.server.settings import LogFormat, LogLevel
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError

logger = logging.getLogger(__name__)

_QUOTING_NOTHING = (StoreUnavailableError, UnusableFolderError, ProofError)
_NOT_FIELDS = frozenset((*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"))
_OPENING_WORDS = re.compile(r"[A-Za-z ,.…-]*(\(s\)[A-Za-z ,.…-]*)?")
_PLACEHOLDER = re.compile(r"%[.\d]*[a-z]")
_BARE = re.compile(r"[\w./:-]+", re.ASCII)
_MAX_CAUSES = 5
_MAX_FRAMES = 30


def _described(error: BaseException) -> str:
    if isinstance(error, _QUOTING_NOTHING):
        return str(error)
    is_of_the_system = isinstance(error, OSError) and error.strerror
    return type(error).__name__ + (f": {getattr(error, 'strerror', '')}" if is_of_the_system else "")


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MAX_CAUSES):
        if error is None:
            return
        yield error
        first_of_a_group = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = first_of_a_group or error.__cause__ or error.__context__


def _stack(error: BaseException) -> list[str]:
    """The innermost call comes first."""
    return [
        f"{'/'.join(PurePath(frame.f_code.co_filename).parts[-2:])}:{line} {frame.f_code.co_name}"
        for frame, line in list(traceback.walk_tb(error.__traceback__))[::-1][:_MAX_FRAMES]
    ]


def _message(record: logging.LogRecord) -> str:
    if not record.name.startswith("butfor."):  # libraries go on to print URLs, arguments and results
        opening = _OPENING_WORDS.match(_PLACEHOLDER.sub("…", str(record.msg)))
        return (opening[0].strip() if opening else "") or "A library reported something."
    given = record.args if isinstance(record.args, tuple) else ()
    values = tuple(_described(one) if isinstance(one, BaseException) else one for one in given)
    return redact_text(str(record.msg) % values if values else str(record.msg))


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
        "level": record.levelname.lower(),
        "message": _message(record),
    }
    if record.name.startswith("butfor."):
        own = ((name, value) for name, value in vars(record).items() if name not in _NOT_FIELDS)
        fields |= {name: value for name, value in own if value is not None}
    if "event" not in fields:
        fields["logger"] = record.name
    if errors := list(_with_causes(record.exc_info[1] if record.exc_info else None)):
        fields["error"] = ", from ".join(map(_described, errors))
        fields["stack"] = [frame for error in reversed(errors) for frame in _stack(error)][:_MAX_FRAMES]
    return fields


def _as_json(value: Any) -> str:
    return json.dumps(value, default=lambda one: type(one).__name__, separators=(",", ":"))


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _as_json(_fields(record))


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        message = "".join(one if one.isprintable() else " " for one in fields.pop("message"))
        words = [fields.pop("time"), fields.pop("level").upper(), message]
        for name, value in fields.items():
            is_bare = isinstance(value, str) and _BARE.fullmatch(value)
            words.append(f"{name}={value if is_bare else _as_json(value)}")
        return " ".join(words)


def _is_news(record: logging.LogRecord) -> bool:
    """The event `stopped` counts the requests that were cut."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _log_uncaught(error: BaseException | None) -> None:
    logger.error("An error was not handled.", exc_info=error, extra={"event": "uncaught_error"})


def configure(format: LogFormat, level: LogLevel) -> None:
    """Libraries stay at warnings whatever the level, since httpx, for one, notes each URL."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if format == "json" else TextLines())
    handler.addFilter(_is_news)
    handler.setLevel(level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("butfor").setLevel(level.upper())
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # that would print the arguments
    sys.excepthook = lambda _, error, __: _log_uncaught(error)
    sys.unraisablehook = lambda raised: _log_uncaught(raised.exc_value)
    threading.excepthook = lambda raised: _log_uncaught(raised.exc_value)
