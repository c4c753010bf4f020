"""Holds a sound token against the span that carries it.

What a token vouches for is written into the span's attributes, so that redaction, the capture policy and
erasure treat it as they treat the span's own word.
"""

import time
from dataclasses import dataclass, field

from butfor.contract import attributes as names
from butfor.contract.attestations import claimed_name
from butfor.contract.digests import digest_of
from butfor.contract.jsontext import decoded
from butfor.contract.masks import is_masked
from butfor.contract.shapes.values import text
from butfor.server.attestation.tokens import Token
from butfor.server.model.raw import Attributes, RawSpan
from butfor.server.model.span import Span
from butfor.server.model.time import SECOND
from butfor.server.model.trust import RefusedToken, TokenKind, Trust

SKEW_SECONDS = 300
# A span's times are the agent's word, so the server's clock has the last say. A spool may wait this long.
LATE_SECONDS = 7 * 86_400

# The claim, the attribute that it must agree with, and the refusal if it does not.
_ACTION_BINDINGS = (
    ("action_id", names.ACTION_ID, "other_action"),
    ("action_name", names.ACTION_NAME, "other_action"),
    ("digest", names.ACTION_DIGEST, "other_digest"),
    ("task_id", names.TASK_ID, "other_task"),
)
_DECIDED = {
    "decision_id": names.DECISION_ID,
    "outcome": names.DECISION_OUTCOME,
    "approver": names.DECISION_APPROVER,
}


def digest_fits(attributes: Attributes) -> bool | None:
    """None where the span does not show the whole arguments."""
    arguments = decoded(attributes.get(names.ACTION_ARGUMENTS))
    if not isinstance(arguments, dict | list):
        return None
    try:
        if digest_of(arguments) == attributes[names.ACTION_DIGEST]:
            return True
    except ValueError:
        return None
    withheld = decoded(attributes.get(names.ACTION_WITHHELD))
    lookups = list(names.LOOKUP_VALUES.values())
    is_partial = isinstance(withheld, list) and any(name not in lookups for name in withheld)
    return None if is_partial or is_masked(arguments) else False


@dataclass(slots=True)
class Binding:
    raw: RawSpan
    tenant: str  # the verified one: the key's, or else a token's
    trust: Trust = field(default_factory=Trust)

    def refuse(self, kind: TokenKind, code: str, issuer: str | None = None) -> None:
        self.trust.refused += (RefusedToken(kind, code, issuer),)

    def take_identity(self, token: Token) -> None:
        claims, trust = token.claims, self.trust
        if code := self._untimely(token) or self._not_its_identity(token):
            self.refuse("identity", code, token.issuer.name)
            return
        for fact in ("tenant", "principal"):
            if fact not in claims:
                continue
            if fact not in token.issuer.vouches_for:
                self.refuse("identity", f"{fact}_not_permitted", token.issuer.name)
            elif fact == "principal":
                self._overrule(names.PRINCIPAL, claims[fact])
                trust.principal = token.voucher
            elif not trust.tenant:
                self.tenant, trust.tenant = claims[fact], token.voucher
        if trust.tenant or trust.principal:
            self._complete(names.TASK_ID, claims["task_id"])

    def take_decision(self, token: Token) -> None:
        claims = token.claims
        if code := self._untimely(token) or self._not_its_decision(token):
            self.refuse("decision", code, token.issuer.name)
            return
        for claim, attribute, _ in _ACTION_BINDINGS:
            self._complete(attribute, claims.get(claim, ""))
        self._complete(names.TENANT, claims.get("tenant", ""))
        for claim, attribute in _DECIDED.items():
            self._overrule(attribute, claims.get(claim, ""))
        if "policy_version" in claims:
            self.trust.policy = f"policy.{claims.get('policy', claims['action_name'])}"
            self._overrule(names.ARTIFACT_PREFIX + self.trust.policy, claims["policy_version"])
        self.trust.decision = token.voucher

    def mark(self, span: Span) -> None:
        """Where a vouched attribute is absent or was masked, the resource's must not stand in for it."""
        attributes, trust = self.raw.attributes, self.trust
        if trust.principal:
            span.principal = text(attributes.get(names.PRINCIPAL))
            trust.principal = trust.principal if span.principal else None
        if trust.decision:
            for attribute in _DECIDED.values():
                if not text(attributes.get(attribute)):
                    span.details.pop(attribute, None)
            if not text(attributes.get(names.ARTIFACT_PREFIX + trust.policy)):
                trust.policy = ""
        if self.tenant:
            trust.claimed_tenant = "" if span.tenant == self.tenant else span.tenant
            span.tenant = self.tenant
        span.trust = trust

    def _untimely(self, token: Token) -> str | None:
        now = time.time()
        if token.valid_from - SKEW_SECONDS > min(self.raw.end_ns / SECOND, now):
            return "not_yet_valid"
        if token.valid_until + SKEW_SECONDS < self.raw.start_ns / SECOND:
            return "expired"
        return "too_late" if token.valid_until + LATE_SECONDS < now else None

    def _not_its_identity(self, token: Token) -> str | None:
        if self._stated(names.TASK_ID) not in ("", token.claims["task_id"]):
            return "other_task"
        return (
            "other_tenant" if self.tenant and token.claims.get("tenant", self.tenant) != self.tenant else None
        )

    def _not_its_decision(self, token: Token) -> str | None:
        if "decisions" not in token.issuer.vouches_for:
            return "decisions_not_permitted"
        if self._stated(names.ACTION_STAGE) != "authorize":
            return "misplaced"
        for claim, attribute, code in _ACTION_BINDINGS:
            if claim in token.claims and self._stated(attribute) not in ("", token.claims[claim]):
                return code
        tenant = self.tenant or self._stated(names.TENANT)
        return "other_tenant" if tenant and token.claims.get("tenant", tenant) != tenant else None

    def _stated(self, attribute: str) -> str:
        return text(self.raw.attributes.get(attribute)) or text(self.raw.origin.resource.get(attribute))

    def _complete(self, attribute: str, value: str) -> None:
        if value and not self._stated(attribute):
            self.raw.attributes[attribute] = value

    def _overrule(self, attribute: str, value: str) -> None:
        """An approver whom the token does not name is taken out, or it would pass for verified."""
        attributes = self.raw.attributes
        said = self._stated(attribute) or attributes.get(attribute)
        if said and said != value:
            attributes[claimed_name(attribute)] = said
            self.trust.overruled += (attribute,)
        if value:
            attributes[attribute] = value
        else:
            attributes.pop(attribute, None)
