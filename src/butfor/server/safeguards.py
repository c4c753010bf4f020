"""The settings that protect a server, checked before it opens anything."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import SecretStr, ValidationError

from butfor.server.access.loopback import is_loopback
from butfor.server.settings import Settings
from butfor.server.store.cluster.settings import EVERY_ROLE, ClusterSettings
from butfor.server.store.keyring import OperatorKeys

MIN_KEY_CHARACTERS = 24

_MAKE_ONE = "`openssl rand -base64 32` makes one."


class CannotStart(Exception):  # noqa: N818
    """The message says why, for the person who started the server."""


@dataclass(frozen=True, slots=True)
class Certificate:
    chain: bytes
    private_key: bytes


def _text(secret: SecretStr | None) -> str:
    return secret.get_secret_value().strip() if secret else ""


def _read(path: Path, what: str) -> bytes:
    try:
        return path.expanduser().read_bytes()
    except OSError as error:
        raise CannotStart(f"Cannot read {what} {path}: {error.strerror}.") from None


def settings(given: dict[str, Any]) -> Settings:
    """What is not `given` comes from the environment, or is the default."""
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = [f"BUTFOR_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()]
        raise CannotStart(" ".join(faults)) from None


def place_of_the_data(settings: Settings) -> Path | ClusterSettings:
    stores = {"POSTGRES": settings.postgres_url, "CLICKHOUSE": settings.clickhouse_url, "S3": settings.s3_url}
    missing = [f"BUTFOR_{name}_URL" for name, url in stores.items() if not url]
    if not missing:
        return settings
    if len(missing) < len(stores):
        raise CannotStart(f"A cluster needs all three of its stores. Set {' and '.join(missing)} too.")
    if settings.roles != EVERY_ROLE:
        raise CannotStart(
            "A data folder serves one process, which needs every role. "
            f"To give a process fewer, set up a cluster: {', '.join(missing)}."
        )
    return settings.data_dir


def admin_key(settings: Settings) -> str:
    key = _text(settings.admin_key)
    if settings.oidc_issuer and not key:
        raise CannotStart(f"BUTFOR_OIDC_ISSUER needs BUTFOR_ADMIN_KEY, which turns sign-in on. {_MAKE_ONE}")
    if is_loopback(settings.host):
        return key
    if not key:
        raise CannotStart(
            f"With no sign-in Butfor listens only on loopback, and {settings.host} is not. "
            "Set BUTFOR_ADMIN_KEY, or use 127.0.0.1."
        )
    if len(key) < MIN_KEY_CHARACTERS:
        raise CannotStart(
            f"Beyond loopback, BUTFOR_ADMIN_KEY needs {MIN_KEY_CHARACTERS} characters. {_MAKE_ONE}"
        )
    if 0 < len(_text(settings.metrics_key)) < MIN_KEY_CHARACTERS:
        raise CannotStart(
            f"Beyond loopback, BUTFOR_METRICS_KEY needs {MIN_KEY_CHARACTERS} characters. {_MAKE_ONE}"
        )
    return key


def encryption_keys(settings: Settings) -> OperatorKeys:
    key, previous = _text(settings.encryption_key), _text(settings.previous_encryption_key)
    if file := settings.encryption_key_file:
        if key:
            raise CannotStart("Set BUTFOR_ENCRYPTION_KEY or BUTFOR_ENCRYPTION_KEY_FILE, not both.")
        if file.expanduser().resolve().is_relative_to(settings.data_dir.expanduser().resolve()):
            raise CannotStart(
                f"{file} lies in the data folder, where it protects nothing. Move it elsewhere."
            )
        key = _read(file, "the encryption key").decode("utf-8-sig", "surrogateescape").strip()
    is_asked_for = file or settings.encryption_key or previous
    if is_asked_for and len(key) < MIN_KEY_CHARACTERS:
        raise CannotStart(f"The encryption key needs {MIN_KEY_CHARACTERS} characters or more. {_MAKE_ONE}")
    return OperatorKeys(key, previous)


def _fault_in(found: Certificate, chain: Path, key: Path) -> str:
    if b"BEGIN CERTIFICATE" not in found.chain:
        is_swapped = b"BEGIN CERTIFICATE" in found.private_key
        hint = " --tls-cert and --tls-key seem to be swapped." if is_swapped else ""
        return f"{chain} holds no certificate in PEM form.{hint}"
    if b"PRIVATE KEY" not in found.private_key:
        return f"{key} holds no private key in PEM form."
    if b"ENCRYPTED" in found.private_key:
        return f"{key} has a passphrase. `openssl pkey -in {key}` prints it without."
    return f"{chain} and {key} are not a certificate and its key that TLS can use."


def certificate(settings: Settings) -> Certificate | None:
    if not (settings.tls_cert or settings.tls_key):
        return None
    if not (settings.tls_cert and settings.tls_key):
        raise CannotStart("TLS needs both a certificate (--tls-cert) and its key (--tls-key).")
    found = Certificate(_read(settings.tls_cert, "the certificate"), _read(settings.tls_key, "the TLS key"))
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings.tls_cert.expanduser(), settings.tls_key.expanduser(), password="")
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            raise CannotStart(f"{settings.tls_key} is not the key of {settings.tls_cert}.") from None
        raise CannotStart(_fault_in(found, settings.tls_cert, settings.tls_key)) from None
    return found
