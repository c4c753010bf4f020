"""The kinds of feedback, their limits, and the format of a browser's token."""

import hashlib
import hmac
from typing import Final, Literal, get_args

FeedbackKind = Literal[
    "rating", "correction", "comment", "retry", "edit", "copy", "abandonment", "escalation"
]
Sentiment = Literal["good", "neutral", "bad"]

KINDS: Final[tuple[FeedbackKind, ...]] = get_args(FeedbackKind)

# The names under which a mask function sees the texts.
COMMENT: Final = "butfor.feedback.comment"
CORRECTION: Final = "butfor.feedback.correction"

MAX_COMMENT_CHARACTERS: Final = 10_000
MAX_CORRECTION_CHARACTERS: Final = 100_000
MAX_ID_CHARACTERS: Final = 512
MAX_BATCH: Final = 500

TOKEN_TYPE: Final = "butfor-feedback+jwt"
TOKEN_ALGORITHM: Final = "HS256"
MAX_TOKEN_SECONDS: Final = 30 * 86_400


def key_digest(key: str) -> str:
    """All that the server keeps of a key."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def token_secret(digest: str) -> bytes:
    return hmac.digest(digest.encode(), b"butfor feedback token", "sha256")


def token_key_id(digest: str) -> str:
    return hashlib.sha256(token_secret(digest)).hexdigest()[:32]
