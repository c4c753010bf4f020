"""What `init` was told, completed from the environment."""

import hashlib
import os
import secrets
import tempfile
from pathlib import Path
from typing import ClassVar, NamedTuple

import platformdirs

from butfor.sdk.faults import warn

DEFAULT_URL = "http://127.0.0.1:4318"
DEFAULT_SPOOL_BYTES = 128 * 2**20


class Address(NamedTuple):
    url: str | None = None
    key: str | None = None
    spool_dir: str | os.PathLike[str] | None = None


class Stated:
    """Prompts come from the server that `init` was given, also where a test or a replay sends it nothing."""

    address: ClassVar[Address] = Address()


def setting(given: object, name: str) -> str:
    return str(os.environ.get(f"BUTFOR_{name}", "") if given is None else given).strip()


def server_url(given: str | None) -> str:
    url = setting(given, "URL") or DEFAULT_URL
    return (url if "://" in url else f"http://{url}").rstrip("/")


def project() -> str:
    """Only the server's admin key needs one."""
    return setting(None, "PROJECT").lower()


def spool_folder(given: str | os.PathLike[str] | None, url: str, key: str) -> Path:
    """By default one for each server, key and project, so that evidence never goes astray."""
    if stated := setting(given and os.fspath(given), "SPOOL_DIR"):
        return Path(stated).expanduser().absolute()
    destination = hashlib.sha256(f"{url} {key} {project()}".encode(errors="replace")).hexdigest()[:16]
    return platformdirs.user_state_path("butfor-sdk") / "spool" / destination


def digest_key_for(given: str | bytes | None, folder: Path) -> bytes:
    if isinstance(given, bytes) and given:
        return given
    if stated := setting(given or None, "DIGEST_KEY"):
        return stated.encode(errors="replace")
    try:
        return _kept_key(folder / "digest.key")
    except OSError as error:
        warn("Butfor cannot keep a digest key (%s), so digests hold for this process only.", error)
        return secrets.token_bytes(32)


def _kept_key(path: Path) -> bytes:
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
            draft.write(secrets.token_hex(32).encode())
            try:
                os.link(draft.name, path)
            except FileExistsError:  # another process was first, and its key stands
                return path.read_bytes()
    return path.read_bytes()
