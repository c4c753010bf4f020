"""What users said and did about a run, and a token with which their browser can say it."""

import time
from datetime import UTC, datetime
from typing import Literal, get_args

from opentelemetry import trace

from butfor.contract import attributes as names
from butfor.contract import feedback as contract
from butfor.contract.feedback import FeedbackKind, Sentiment
from butfor.sdk.export.sender import Sender
from butfor.sdk.faults import Contained, warn
from butfor.sdk.interception import REPLAY
from butfor.sdk.runtime import Runtime
from butfor.sdk.scope import current_scope, present_context
from butfor.sdk.values import as_text

_DAY = 86_400
_SHORTEST_SIGNING_KEY = 24  # a token lets whoever holds it try guesses at the key
_WORDS = (*get_args(Sentiment), "none")

_recording = Contained("record feedback")
_signing = Contained("make a feedback token")


class _BadFeedbackError(ValueError):
    pass


def _hex_id(given: str | int, digits: int, what: str) -> str:
    try:
        number = given if isinstance(given, int) else int(str(given).strip().replace("-", ""), 16)
    except ValueError:
        number = 0
    is_whole = isinstance(given, int) or len(str(given).strip().replace("-", "")) == digits
    if not (is_whole and 0 < number < 16**digits):
        raise _BadFeedbackError(f"A {what} id has {digits} hexadecimal digits.")
    return f"{number:0{digits}x}"


def _trace_and_user(trace_id: str | int | None, user: object) -> tuple[str, object]:
    """Inside the trace, its user gives the feedback unless another is named."""
    here = trace.get_current_span(present_context()).get_span_context()
    if trace_id is None and not here.is_valid:
        raise _BadFeedbackError("No trace is running here, so name one.")
    named = _hex_id(here.trace_id if trace_id is None else trace_id, 32, "trace")
    if user is None and int(named, 16) == here.trace_id:
        user = current_scope().attributes.get(names.USER_ID)
    return named, user


def _rating(given: object) -> str | float:
    if isinstance(given, str) and given.lower() in _WORDS:
        return given.lower()
    if isinstance(given, int | float) and 0 <= given <= 1:
        return float(given)
    raise _BadFeedbackError("A rating is good, neutral, bad or none, a bool, or a number from 0 to 1.")


def _kinds(kind: str | None, rating: object, comment: object, correction: object) -> list[FeedbackKind]:
    if kind is not None and kind not in contract.KINDS:
        raise _BadFeedbackError(f"Its kind is one of {', '.join(contract.KINDS)}.")
    stated = {
        "rating": rating is not None,
        "comment": bool(comment),
        "correction": correction not in (None, "") and kind != "edit",
    }
    if not (kinds := [one for one in contract.KINDS if one == kind or stated.get(one)]):
        raise _BadFeedbackError("Give a rating, a comment, a correction or a kind.")
    return kinds


def _cleaned(runtime: Runtime, trace_id: str | None, values: dict[str, object]) -> dict[str, str]:
    texts = {name: as_text(value) for name, value in values.items() if value is not None}
    safe = runtime.cleaner.outside_a_span(int(trace_id or "0", 16), texts)
    return {name: as_text(value) for name, value in safe.items()}


def _id_in(cleaned: dict[str, str], name: str) -> str | None:
    return cleaned.get(name, "")[: contract.MAX_ID_CHARACTERS] or None


def feedback(
    trace_id: str | int | None = None,
    *,
    span_id: str | int | None = None,
    session: object = None,
    user: object = None,
    rating: Sentiment | Literal["none"] | bool | float | None = None,
    comment: str | None = None,
    correction: object = None,
    kind: FeedbackKind | None = None,
) -> None:
    """Record what a user said or did about a trace (by default the running one), a span or a session.

    `kind` names something that they did, such as "retry". This returns at once, and never raises.
    """
    runtime = Runtime.active
    if runtime is None or REPLAY.get() or not isinstance(sender := runtime.destination, Sender):
        return
    with _recording:
        try:
            if session is None:
                trace_id, user = _trace_and_user(trace_id, user)
            elif trace_id is not None or span_id is not None:
                raise _BadFeedbackError("It is about a trace or a session, not both.")
            elif user is None and (here := current_scope().attributes).get(names.SESSION_ID) == str(session):
                user = here.get(names.USER_ID)
            span_id = None if span_id is None else _hex_id(span_id, 16, "span")
            kinds = _kinds(kind, rating, comment, correction)
            rated = _rating(rating) if "rating" in kinds else None
            ids = {names.USER_ID: user, names.SESSION_ID: session}
            values: dict[str, object] = {name: str(one) for name, one in ids.items() if one is not None}
            if runtime.content.purpose:
                values |= {contract.COMMENT: comment, contract.CORRECTION: correction}
            cleaned = _cleaned(runtime, trace_id, values)
            if not (trace_id or _id_in(cleaned, names.SESSION_ID)):
                raise _BadFeedbackError("The session's id is empty, or the mask function left it out.")
        except _BadFeedbackError as error:
            warn(f"Butfor did not record feedback. {error}")
            return
        about = {
            "trace_id": trace_id,
            "span_id": span_id,
            "session_id": _id_in(cleaned, names.SESSION_ID),
            "user_id": _id_in(cleaned, names.USER_ID),
            "given_at": datetime.now(UTC).isoformat(),
        }
        corrected = {"correction": cleaned.get(contract.CORRECTION, "")[: contract.MAX_CORRECTION_CHARACTERS]}
        said: dict[str, dict[str, object]] = {
            "rating": {"rating": rated},
            "comment": {"comment": cleaned.get(contract.COMMENT, "")[: contract.MAX_COMMENT_CHARACTERS]},
            "correction": {**corrected},
            "edit": {**corrected},
        }
        sender.start()
        for one in kinds:
            sender.outbox.add({**about, "kind": one, **said.get(one, {})})


def feedback_token(trace_id: str | int | None = None, *, user: object = None, seconds: float = _DAY) -> str:
    """A token with which a browser can give feedback on one trace, and do nothing else.

    It is signed here, with no request. Where none can be made, this logs why and gives "".
    """
    from joserfc import jwk, jwt

    runtime = Runtime.active
    with _signing:
        try:
            if runtime is None:
                raise _BadFeedbackError("Call butfor.init() first.")
            if not 0 < seconds <= contract.MAX_TOKEN_SECONDS:
                raise _BadFeedbackError(f"One lasts at most {contract.MAX_TOKEN_SECONDS // _DAY} days.")
            trace_id, user = _trace_and_user(trace_id, user)
        except _BadFeedbackError as error:
            warn(f"Butfor made no feedback token. {error}")
            return ""
        key = runtime.destination.key if isinstance(runtime.destination, Sender) and not REPLAY.get() else ""
        digest, now = contract.key_digest(key if len(key) >= _SHORTEST_SIGNING_KEY else ""), time.time()
        claims = {"trace_id": trace_id, "iat": now, "exp": now + seconds}
        cleaned = _cleaned(runtime, trace_id, {names.USER_ID: None if user is None else str(user)})
        claims |= {"sub": user_id} if (user_id := _id_in(cleaned, names.USER_ID)) else {}
        claims |= {"content": True} if runtime.content.purpose else {}
        header = {
            "alg": contract.TOKEN_ALGORITHM,
            "typ": contract.TOKEN_TYPE,
            "kid": contract.token_key_id(digest),
        }
        return jwt.encode(header, claims, jwk.OctKey.import_key(contract.token_secret(digest)))
    return ""
