"""API keys. Only their hashes are kept, and in memory too, so that no request waits for the disk."""

import secrets
import string
import time
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import convert, to_builtins
from sqlalchemy import func, select

from butfor.contract.feedback import key_digest, token_key_id
from butfor.server.access.errors import EndedKeyError, ForbiddenError
from butfor.server.model.scope import Right, Role, Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.store.records import Records
from butfor.server.store.tables.access import api_keys

PREFIX = "bfk_"

_ALPHABET = string.ascii_letters + string.digits
_RANDOM_CHARACTERS = 40  # 238 bits: too many to guess, so a fast hash is enough
_HINT_CHARACTERS = 4
_SAVE_USE_EVERY_NS = 60 * SECOND


@dataclass(frozen=True, slots=True)
class Grant:
    """What a key is to allow."""

    name: str
    role: Role
    tenant: str
    withheld: list[Right]
    expires_ns: int | None


@dataclass(slots=True)
class Key:
    project: str
    id: str
    digest: str
    hint: str
    name: str
    role: Role
    tenant: str
    withheld: list[Right]
    created_ns: int
    created_by: str
    expires_ns: int | None
    revoked_ns: int | None = None
    used_ns: int | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.project, self.role, self.tenant, frozenset(self.withheld), key_id=self.id)

    def has_expired(self, now_ns: int) -> bool:
        return self.expires_ns is not None and self.expires_ns <= now_ns


def _when(at_ns: int) -> str:
    return f"{moment(at_ns):%Y-%m-%d at %H:%M} UTC"


class Keys:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._changing = records.peers.lock("keys")
        self._by_digest: dict[str, Key] = {}
        self._by_id: dict[str, Key] = {}
        self._by_token_key_id: dict[str, Key] = {}
        self._used_ns: dict[str, int] = {}  # in this process
        self._unsaved_uses: set[str] = set()
        self._use_saved_ns: dict[str, int] = {}
        self._load()
        records.peers.on_change(api_keys, self._load)

    def _load(self) -> None:
        """No key is ever deleted, so none has to be let go."""
        with self._records.reading() as connection:
            for row in connection.execute(select(api_keys).order_by(api_keys.c.created_ns)):
                key = convert(row, Key, from_attributes=True)
                key.used_ns = max(key.used_ns or 0, self._used_ns.get(key.id, 0)) or None
                self._hold(key)

    def scope_of(self, secret: str) -> Scope | None:
        """None for a key that was never made here."""
        key = self._by_digest.get(key_digest(secret))
        return self.use(key) if key else None

    def use(self, key: Key) -> Scope:
        """Raises EndedKeyError."""
        now = time.time_ns()
        if key.revoked_ns:
            raise EndedKeyError(f"The key was revoked on {_when(key.revoked_ns)}.", key.scope)
        if key.expires_ns and key.has_expired(now):
            raise EndedKeyError(f"The key expired on {_when(key.expires_ns)}.", key.scope)
        key.used_ns = self._used_ns[key.id] = now
        self._unsaved_uses.add(key.id)
        return key.scope

    def get(self, key_id: str) -> Key | None:
        return self._by_id.get(key_id)

    def signer(self, kid: str) -> Key | None:
        """The key that a feedback token names."""
        return self._by_token_key_id.get(kid)

    def newest_first(self, project_id: str) -> list[Key]:
        own = [key for key in list(self._by_id.values()) if key.project == project_id]
        return sorted(own, key=lambda key: key.created_ns, reverse=True)

    def add(self, maker: Scope, project_id: str, grant: Grant) -> tuple[Key, str]:
        """The key, and its secret, which nothing can give again."""
        secret = PREFIX + "".join(secrets.choice(_ALPHABET) for _ in range(_RANDOM_CHARACTERS))
        key = Key(
            project=project_id,
            id=secrets.token_hex(8),
            digest=key_digest(secret),
            hint=f"{PREFIX}…{secret[-_HINT_CHARACTERS:]}",
            created_ns=time.time_ns(),
            created_by=maker.actor,
            **to_builtins(grant),
        )
        self._require_within(maker, key)
        with self._changing:
            with self._records.writing() as connection:
                connection.execute(api_keys.insert().values(to_builtins(key)))
            self._hold(key)
        return key, secret

    def revoke(self, key: Key) -> None:
        with self._changing:
            if not (key := self._by_id[key.id]).revoked_ns:
                now = time.time_ns()
                with self._records.writing() as connection:
                    connection.execute(
                        api_keys.update().where(api_keys.c.id == key.id).values(revoked_ns=now)
                    )
                key.revoked_ns = now

    def save_uses(self, scope: Scope) -> Iterator[None]:
        """A job of every process. It writes a key's last use at most once a minute."""
        now = time.time_ns()
        due = [
            key
            for key in map(self._by_id.__getitem__, self._unsaved_uses.copy())
            if key.project == scope.project and now - self._use_saved_ns.get(key.id, 0) >= _SAVE_USE_EVERY_NS
        ]
        if due:
            with self._records.writing() as connection:
                for key in due:
                    self._unsaved_uses.discard(key.id)
                    self._use_saved_ns[key.id] = now
                    this, used_ns = (
                        api_keys.update().filter_by(project=key.project, id=key.id),
                        self._used_ns[key.id],
                    )
                    is_later = func.coalesce(api_keys.c.used_ns, 0) < used_ns
                    connection.execute(this.where(is_later).values(used_ns=used_ns))
            yield

    def _hold(self, key: Key) -> None:
        self._by_digest[key.digest] = self._by_id[key.id] = key
        self._by_token_key_id[token_key_id(key.digest)] = key

    def _require_within(self, maker: Scope, key: Key) -> None:
        if beyond := sorted(key.scope.rights - maker.rights):
            raise ForbiddenError(
                f"You cannot give a right that you lack: {', '.join(beyond)}. "
                "Choose another role, or withhold it from the key."
            )
        own = self._by_id.get(maker.key_id)
        if own and own.expires_ns and not key.has_expired(own.expires_ns):
            if key.expires_ns:
                raise ForbiddenError(
                    f"A key cannot outlast your own, which expires on {_when(own.expires_ns)}."
                )
            key.expires_ns = own.expires_ns
