"""Signs tokens. It belongs in a gateway or a policy service, where the agent cannot read the key."""

import time
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from joserfc import jwk, jwt

from butfor.contract.attestations import DECISION_TYPE, IDENTITY_TYPE, MAX_CLAIM_CHARACTERS, OUTCOMES
from butfor.contract.digests import action_digest
from butfor.contract.issuer_keys import algorithms_of, key_id, public_pem, read_public_keys
from butfor.sdk.actions.decisions import Decision, Proposal
from butfor.sdk.values import plain

_DAY = 86_400


def _private_pem(key: Any) -> bytes:
    pem: bytes = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return pem


class Signer:
    """Signs an issuer's tokens with its PEM key. `butfor issuers` shows its `iss` and `audience`."""

    def __init__(self, private_key: str | bytes, *, iss: str, audience: str) -> None:
        pem = private_key.encode() if isinstance(private_key, str) else private_key
        try:
            key = serialization.load_pem_private_key(pem, password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise ValueError(
                "That is not the text of a private key in PEM, or it has a password. "
                "`butfor issuers keygen` makes one."
            ) from None
        self.public_key = public_pem(key.public_key())
        [public] = read_public_keys(self.public_key)
        self._key = jwk.import_key(_private_pem(key), public["kty"])
        self._header = {"alg": algorithms_of(public)[0], "kid": key_id(public)}
        self._iss, self._audience = iss, audience

    @staticmethod
    def new_key_pair() -> tuple[str, str]:
        """A private key on the curve P-256, and its public key, as PEM."""
        key = ec.generate_private_key(ec.SECP256R1())
        return _private_pem(key).decode(), public_pem(key.public_key())

    def identity(
        self, task_id: object, *, tenant: object = None, principal: object = None, seconds: float = _DAY
    ) -> str:
        """A token that says for whom one task runs. `seconds` is how long the task may last."""
        if task_id in (None, "") or (tenant in (None, "") and principal in (None, "")):
            raise ValueError("An identity token takes a task id, and a tenant or a principal.")
        return self._signed(IDENTITY_TYPE, seconds, task_id=task_id, tenant=tenant, principal=principal)

    def decision(self, proposal: Proposal, decision: Decision, *, seconds: float = _DAY) -> str:
        """A token of the decision on these very arguments. `seconds` is how long it may wait to be used."""
        if action_digest(plain(dict(proposal.arguments)), proposal.salt) != proposal.digest:
            raise ValueError("The proposal's digest is not that of its arguments, so it is not signed.")
        if decision.outcome not in OUTCOMES:
            raise ValueError(f"A decision's outcome is one of {', '.join(OUTCOMES)}.")
        return self._signed(
            DECISION_TYPE,
            seconds,
            action_id=proposal.action_id,
            action_name=proposal.name,
            digest=proposal.digest,
            task_id=proposal.task_id,
            tenant=proposal.tenant,
            decision_id=decision.id,
            outcome=decision.outcome,
            approver=decision.approver,
            policy=decision.policy,
            policy_version=decision.policy_version,
        )

    def _signed(self, token_type: str, seconds: float, **facts: object) -> str:
        stated = {name: str(value) for name, value in facts.items() if value not in (None, "")}
        if long := [name for name, value in stated.items() if len(value) > MAX_CLAIM_CHARACTERS]:
            raise ValueError(f"The {long[0]} is longer than {MAX_CLAIM_CHARACTERS} characters.")
        now = int(time.time())
        claims = {"iss": self._iss, "aud": self._audience, "iat": now, "exp": now + int(seconds), **stated}
        return jwt.encode({"typ": token_type, **self._header}, claims, self._key, [self._header["alg"]])
