"""The format of the tokens that issuers sign. `docs/verified.md` says what each claim means."""

import base64
import json
from typing import Any, Final, Literal, get_args

from butfor.contract import attributes as names
from butfor.contract.kinds import DecisionOutcome

Fact = Literal["tenant", "principal", "decisions"]

IDENTITY_TYPE: Final = "butfor-identity+jwt"
DECISION_TYPE: Final = "butfor-decision+jwt"
# The attribute that carries a token of each type.
ATTESTATIONS: Final = {names.IDENTITY_ATTESTATION: IDENTITY_TYPE, names.DECISION_ATTESTATION: DECISION_TYPE}

OUTCOMES: Final[tuple[DecisionOutcome, ...]] = get_args(DecisionOutcome)
MAX_TOKEN_CHARACTERS: Final = 8192
MAX_CLAIM_CHARACTERS: Final = 512


def claimed_name(attribute: str) -> str:
    """Where the server keeps what a span said, when a token says otherwise."""
    return names.CLAIMED_PREFIX + attribute.removeprefix("butfor.")


def is_of_type(header: dict[str, Any], wanted: str) -> bool:
    """RFC 7515 lets `typ` be a whole media type, in any letter case."""
    return str(header.get("typ")).lower().removeprefix("application/") == wanted


def unchecked_claims(token: object, wanted_type: str) -> dict[str, Any] | None:
    """What a token says, whoever signed it. None for anything else, an access token included."""
    if not isinstance(token, str) or len(token) > MAX_TOKEN_CHARACTERS or token.count(".") != 2:
        return None
    try:
        header, claims = (json.loads(base64.urlsafe_b64decode(part + "==")) for part in token.split(".")[:2])
    except (ValueError, RecursionError):
        return None
    is_token = isinstance(header, dict) and isinstance(claims, dict) and is_of_type(header, wanted_type)
    return claims if is_token else None
