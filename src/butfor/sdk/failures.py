"""A step's failure on its span, without secrets or withheld values."""

import traceback
from collections.abc import Collection

from opentelemetry.trace import Span, StatusCode

from butfor.redaction import redact_text
from butfor.sdk.export.cleaning import without


def record_failure(span: Span, error: BaseException | str, withheld: Collection[str]) -> None:
    told = redact_text(without(withheld, str(error)))
    if isinstance(error, BaseException):
        name = type(error).__name__
        stack = redact_text(without(withheld, "".join(traceback.format_exception(error))))
        details = {"exception.type": name, "exception.message": told, "exception.stacktrace": stack}
        span.add_event("exception", details)
        span.set_attribute("error.type", name)
        told = f"{name}: {told}" if told else name
    span.set_status(StatusCode.ERROR, told)
