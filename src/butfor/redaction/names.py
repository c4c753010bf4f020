"""Names that say that their value is a secret, and how sure they make that."""

from enum import Enum
from functools import lru_cache

from butfor.redaction.rule import EDGE, MARKER_START, pattern

_J = "[_. -]?"
_COPY = rf"(?:{_J}(?:[0-9]{{1,3}}|value|hash|confirm|confirmation))?"

# Each is how a name ends, so that `DB_PASSWORD`, `x-api-key` and `clientSecret` need no entries of their own.
CERTAIN = (
    "(?i:(?:passw(?:or)?d|passphrase|passcode|secret|cv[cv]"
    f"|(?:api|access|secret|private|signing|encryption|master|account|subscription|auth|app|admin){_J}key"
    f"|api{_J}keys|passwords"
    f"|(?:access|refresh|auth|api|session|security|bearer|private|bot){_J}token|id_token"
    f"|(?:db|smtp|user|admin|mysql|redis){_J}(?:pass|pwd)|(?:card{_J}security{_J}code)){_COPY})"
)
# These have harmless meanings too: a word of a model's output, a manager's approval, a folder.
LIKELY = f"(?:(?i:token|authorization|auth|credentials?|cookies?|secrets|jwt|pwd){_COPY}|{EDGE}(?i:pass))"

_CERTAIN_NAME = pattern(CERTAIN + "$")
_LIKELY_NAME = pattern(LIKELY + "$")
_NO_CREDENTIAL = pattern(
    f"(?i)(?:page|next|continuation|cursor|pagination|sync|resume|progress|idempotency|request|client|eos|bos|pad)"
    f"{_J}token$|butfor\\.key\\.token$"
)
_PLACEHOLDER = pattern(
    r"(?i)\s*|[*x.]+|none|null|nil|true|false|undefined|str|string|\$\{[a-z_][a-z0-9_]*\}|(?-i:\$[A-Z_]+)"
    r"|\{\{? ?[a-z_.]+ ?\}?\}|<[a-z_ -]+>|%s|\[(?:scrubbed|filtered)[^\]]*\]|_*redacted_*"
)
_WORDS = pattern(r"[A-Za-z]?[a-z]{0,15}(?:[_.:/-]+[A-Za-z]?[a-z]{0,15})*|[A-Z]{0,15}(?:[_-][A-Z]{0,15})*")
_LETTER = pattern("[A-Za-z]")
_DIGIT = pattern("[0-9]")
SCHEME = (
    "(?i:bearer|basic|token|digest|negotiate|ntlm|api-?key|key|bot|oauth|aws4-hmac-sha256|sharedkey|ssws)"
)
_WITH_SCHEME = pattern(SCHEME + r" +(?:\S+$|\S+=)")
_COOKIE = pattern(r"\s*[^\s=;]+=[^\s;]")


class Secrecy(Enum):
    NONE = 0
    LIKELY = 1
    CERTAIN = 2


def secrecy(name: bytes) -> Secrecy:
    return _secrecy(name[-64:])


@lru_cache(maxsize=4096)
def _secrecy(ending: bytes) -> Secrecy:
    if _CERTAIN_NAME.search(ending):
        return Secrecy.CERTAIN
    if _LIKELY_NAME.search(ending) and not _NO_CREDENTIAL.search(ending):
        return Secrecy.LIKELY
    return Secrecy.NONE


def is_placeholder(value: bytes) -> bool:
    """Whether this only stands in for a secret, which a reader needs to see: an unset key is a cause."""
    return (value.startswith(MARKER_START) and value.find(b"]") in (-1, len(value) - 1)) or bool(
        _PLACEHOLDER.fullmatch(value)
    )


def looks_random(value: bytes, shortest: int) -> bool:
    if len(value) < shortest or len(value.split()) != 1 or not value.isascii() or is_placeholder(value):
        return False
    if not _LETTER.search(value) or _WORDS.fullmatch(value):
        return False
    return len(value) >= 16 or bool(_DIGIT.search(value))


def is_credential(name: bytes, value: bytes) -> bool:
    """Whether a value under a name that is LIKELY a secret's is one."""
    name = name[-64:].lower()
    if is_placeholder(value) or is_placeholder(value.partition(b" ")[2] or value):
        return False
    if b"cookie" in name and _COOKIE.match(value):
        return True
    if b"auth" in name.rpartition(b".")[2] or b"authorization" in name:
        return b"header" in name or bool(_WITH_SCHEME.match(value)) or looks_random(value, 16)
    if name.endswith((b"pwd", b"pass")):
        return not value.startswith((b"/", b"~")) and value[1:3] != b":\\" and looks_random(value, 6)
    return looks_random(value, 8)
