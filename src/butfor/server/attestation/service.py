"""Settles at ingest which of a span's facts are verified, and by whom."""

from collections.abc import Callable
from functools import lru_cache
from typing import Final

from butfor.contract.attributes import ACTION_DIGEST, DECISION_ATTESTATION, IDENTITY_ATTESTATION
from butfor.server.attestation.activity import Activity
from butfor.server.attestation.binding import Binding, digest_fits
from butfor.server.attestation.issuers import Issuers
from butfor.server.attestation.tokens import Token, hash_of, opened
from butfor.server.model.raw import RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.trust import RefusedToken, TokenKind, Trust, Voucher
from butfor.server.store.stores import Stores

# In this order, since a decision is held against the tenant.
_KINDS: Final[tuple[tuple[TokenKind, str, Callable[[Binding, Token], None]], ...]] = (
    ("identity", IDENTITY_ATTESTATION, Binding.take_identity),
    ("decision", DECISION_ATTESTATION, Binding.take_decision),
)


@lru_cache(maxsize=1024)
def _by_key(key_id: str) -> Trust:
    """Shared by the spans of a key, so it is never changed."""
    return Trust(tenant=Voucher("key", key_id))


def _binding(scope: Scope, raw: RawSpan) -> Binding:
    return Binding(raw, scope.tenant, Trust(tenant=_by_key(scope.key_id).tenant if scope.tenant else None))


class Attestations:
    def __init__(self, stores: Stores) -> None:
        self.issuers = Issuers(stores.records)
        self.activity = Activity(stores.peers)

    def take_tokens(self, scope: Scope, raw: RawSpan) -> Binding | None:
        """Before redaction, which would mask them and may change the arguments that a digest is of."""
        attributes = raw.attributes
        has_token = (
            IDENTITY_ATTESTATION in attributes
            or DECISION_ATTESTATION in attributes
            or IDENTITY_ATTESTATION in raw.origin.resource
            or DECISION_ATTESTATION in raw.origin.resource
        )
        has_digest = ACTION_DIGEST in attributes and self.issuers.trusted(scope).has_decider
        if not has_token and not has_digest:
            return None
        binding = _binding(scope, raw)
        if has_digest:
            binding.trust.digest_fits = digest_fits(attributes)
        if has_token:
            self._check(scope, binding)
        return binding if has_token or binding.trust.digest_fits is not None else None

    def _check(self, scope: Scope, binding: Binding) -> None:
        trusted, attributes = self.issuers.trusted(scope), binding.raw.attributes
        for kind, attribute, take in _KINDS:
            if (sent := attributes.get(attribute)) in (None, ""):
                if binding.raw.origin.resource.get(attribute):
                    binding.refuse(kind, "on_resource")
                continue
            attributes[attribute] = hash_of(sent)
            if isinstance(token := opened(trusted, kind, sent), RefusedToken):
                binding.refuse(kind, token.code, token.issuer)
            else:
                take(binding, token)
        self.activity.note(scope, binding.raw.trace_id, binding.trust)

    def apply(self, scope: Scope, taken: Binding | None, span: Span) -> None:
        """Mark what the key and the tokens verify, once the span has been redacted and mapped."""
        if taken:
            taken.mark(span)
        elif scope.tenant:
            trust = _by_key(scope.key_id)
            agrees = span.tenant in ("", scope.tenant)
            span.trust = trust if agrees else Trust(tenant=trust.tenant, claimed_tenant=span.tenant)
            span.tenant = scope.tenant
