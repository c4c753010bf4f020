"""An installation's data keys, kept with its data under the operator's key, which is not."""

import logging
import os
import secrets
from dataclasses import dataclass
from typing import Protocol

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from butfor.server.store.cipher import Cipher
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.folder import DataFolder, write_durably

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class OperatorKeys:
    current: str = ""
    previous: str = ""


@dataclass(slots=True)
class _Contents:
    data_keys: list[bytes]  # oldest first
    covers_everything: bool  # false until what was stored in the clear has been encrypted


@dataclass(frozen=True, slots=True)
class _Wrapped:
    salt: bytes
    nonce: bytes
    ciphertext: bytes


def _wrapper(operator_key: str, salt: bytes) -> AESGCM:
    secret = operator_key.encode(errors="surrogateescape")
    return AESGCM(Scrypt(salt, 32, n=2**15, r=8, p=1).derive(secret))


def _unwrapped(wrapped: _Wrapped, operator_key: str) -> _Contents | None:
    try:
        contents = _wrapper(operator_key, wrapped.salt).decrypt(wrapped.nonce, wrapped.ciphertext, None)
    except InvalidTag:
        return None
    return msgspec.json.decode(contents, type=_Contents)


def cipher_in(keyring: bytes, keys: OperatorKeys) -> Cipher | None:
    """None if neither key opens that copy of the file. Raises ValueError."""
    wrapped = msgspec.json.decode(keyring, type=_Wrapped)
    contents = _unwrapped(wrapped, keys.current) or (keys.previous and _unwrapped(wrapped, keys.previous))
    return Cipher(contents.data_keys, accepts_plain=False) if contents else None


class KeyringPlace(Protocol):
    name: str  # of the installation, in a message

    def read(self) -> bytes | None: ...

    def write(self, wrapped: bytes) -> None: ...


class Encryptable(Protocol):
    def encrypt_stored(self) -> None: ...


class KeyringFile:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self.name = str(folder.path)

    def read(self) -> bytes | None:
        if self._folder.keyring.exists():
            return self._folder.keyring.read_bytes()
        if self._folder.encrypted_engine.exists():
            raise UnusableFolderError(
                f"{self.name} is encrypted, and its {self._folder.keyring.name} is missing. "
                "Restore that file from a backup."
            )
        return None

    def write(self, wrapped: bytes) -> None:
        write_durably(self._folder.keyring, wrapped, self._folder.scratch)


class Keyring:
    """Opening it switches encryption on, or rotates the key, where the operator's keys ask for that."""

    def __init__(self, place: KeyringPlace, keys: OperatorKeys) -> None:
        self._place = place
        self._keys = keys
        if keys.current and not hasattr(os, "memfd_create"):  # without which no insert would succeed
            raise UnusableFolderError("Encryption at rest needs Linux. Start without an encryption key.")
        stored = place.read()
        self._contents = self._begin() if stored is None else self._open(stored)
        self.cipher = Cipher(self._contents.data_keys, accepts_plain=not self._contents.covers_everything)

    @property
    def has_plain_data_left(self) -> bool:
        return self.cipher.is_on and not self._contents.covers_everything

    def encrypt_plain_data(self, *stores: Encryptable) -> None:
        """What was stored before there was a key. After a crash it goes on where it was."""
        if self.has_plain_data_left:
            logger.info("%s is being encrypted.", self._place.name, extra={"event": "encrypting"})
            for store in stores:
                store.encrypt_stored()
            self._contents.covers_everything = True
            self._save(self._contents)
            self.cipher.accepts_plain = False

    def _begin(self) -> _Contents:
        contents = _Contents([], covers_everything=False)
        return self._with_new_data_key(contents) if self._keys.current else contents

    def _open(self, stored: bytes) -> _Contents:
        path = self._place.name
        if not self._keys.current:
            raise UnusableFolderError(
                f"{path} is encrypted. Give its key in BUTFOR_ENCRYPTION_KEY or BUTFOR_ENCRYPTION_KEY_FILE."
            )
        try:
            wrapped = msgspec.json.decode(stored, type=_Wrapped)
            if contents := _unwrapped(wrapped, self._keys.current):
                return contents
        except ValueError:
            raise UnusableFolderError(
                f"The keyring of {path} is damaged. Restore it from a backup."
            ) from None
        if self._keys.previous and (contents := _unwrapped(wrapped, self._keys.previous)):
            return self._with_new_data_key(contents)
        if self._keys.previous:
            raise UnusableFolderError(f"Neither the encryption key nor the previous one opens {path}.")
        raise UnusableFolderError(
            f"The encryption key does not open {path}. If it is a new key, give the old one once in "
            "BUTFOR_PREVIOUS_ENCRYPTION_KEY."
        )

    def _with_new_data_key(self, contents: _Contents) -> _Contents:
        """So that the old key and an old copy of this file do not open what is written from now on."""
        contents.data_keys.append(secrets.token_bytes(32))
        self._save(contents)
        return contents

    def _save(self, contents: _Contents) -> None:
        salt, nonce = secrets.token_bytes(16), secrets.token_bytes(12)
        ciphertext = _wrapper(self._keys.current, salt).encrypt(nonce, msgspec.json.encode(contents), None)
        self._place.write(msgspec.json.encode(_Wrapped(salt, nonce, ciphertext)))
