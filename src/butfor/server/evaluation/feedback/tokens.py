"""Checks a browser's token, and how fast it is used."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, Field, ValidationError

from butfor.contract import feedback as contract
from butfor.contract.attestations import is_of_type
from butfor.server.access.errors import EndedKeyError, RateLimitedError, UnauthenticatedError
from butfor.server.evaluation.feedback.given import Identifier, TraceId
from butfor.server.model.scope import Scope

if TYPE_CHECKING:
    from limits.strategies import RateLimiter

REQUESTS_A_MINUTE = 60

_CLOCK_SKEW_SECONDS = 300
_NOT_VALID = "The feedback token is not valid."

# From a token's `kid` to the digest of the key that signed it, and that key's scope.
Signers = Callable[[str], tuple[str, Scope] | None]


class Claims(BaseModel):
    trace_id: TraceId
    exp: Annotated[float, Field(allow_inf_nan=False)]
    iat: Annotated[float, Field(ge=0, le=2**32)] = 0
    sub: Identifier | None = None
    content: bool = False


@dataclass(frozen=True, slots=True)
class Pass:
    scope: Scope
    claims: Claims


def _verified(token: str, signers: Signers, is_open: bool) -> Pass:
    from joserfc import jwk, jws
    from joserfc.errors import JoseError

    try:
        signed = jws.extract_compact(token.strip().encode())
        header = signed.headers()
        if not is_of_type(header, contract.TOKEN_TYPE) or not (signer := signers(str(header.get("kid")))):
            raise UnauthenticatedError(_NOT_VALID)
        digest, scope = signer
        key = jwk.OctKey.import_key(contract.token_secret(digest))
        if not (is_open or jws.validate_compact(signed, key, [contract.TOKEN_ALGORITHM])):
            raise UnauthenticatedError(_NOT_VALID)
        return Pass(scope, Claims.model_validate_json(signed.payload))
    except EndedKeyError:
        raise UnauthenticatedError("The key that made the feedback token has ended.") from None
    except (JoseError, ValidationError, ValueError, TypeError, AttributeError, RecursionError):
        raise UnauthenticatedError(_NOT_VALID) from None


class Tokens:
    @cached_property
    def _limiter(self) -> "RateLimiter":
        from limits.storage import MemoryStorage
        from limits.strategies import FixedWindowRateLimiter

        return FixedWindowRateLimiter(MemoryStorage())

    def admit(self, token: str, signers: Signers, is_open: bool) -> Pass:
        """An open server knows no keys, so it takes any signature."""
        from limits import RateLimitItemPerMinute

        found = _verified(token, signers, is_open)
        scope, claims, now = found.scope, found.claims, time.time()
        if not scope.may("ingest"):
            raise UnauthenticatedError("The key that made the feedback token lacks the right “ingest”.")
        if claims.exp <= now:
            raise UnauthenticatedError("The feedback token has expired.")
        if claims.exp > now + contract.MAX_TOKEN_SECONDS + _CLOCK_SKEW_SECONDS:
            days = contract.MAX_TOKEN_SECONDS // 86_400
            raise UnauthenticatedError(f"A feedback token may last at most {days} days.")
        holder = scope.project, scope.tenant, claims.trace_id, claims.sub or ""
        if not self._limiter.hit(RateLimitItemPerMinute(REQUESTS_A_MINUTE), *holder):
            raise RateLimitedError(f"A feedback token is good for {REQUESTS_A_MINUTE} requests a minute.", 60)
        return found
