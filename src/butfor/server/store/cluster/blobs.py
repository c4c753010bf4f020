"""Blobs in S3-compatible storage, laid out under `blobs/` as in a data folder."""

import re
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from butfor.server.store.blobs import BlobStore
from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster.settings import ClusterSettings
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.records import Records

if TYPE_CHECKING:
    from obstore.store import S3Credential

_COPIES_AT_ONCE = 16
_CONNECT = timedelta(seconds=2)
_ANSWER = timedelta(seconds=10)
_WHOLE_REQUEST = timedelta(seconds=60)
_RETRY_WITHIN = timedelta(seconds=2)
_ERROR_CODE = re.compile(r"<Code>(\w+)</Code>")
_REFUSED = "refuses the keys. Check BUTFOR_S3_ACCESS_KEY_ID, BUTFOR_S3_SECRET_ACCESS_KEY and their rights"
_NO_BUCKET = "has no such bucket. Create it, or check BUTFOR_S3_URL"


def open_blobs(settings: ClusterSettings, cipher: Cipher, records: Records) -> BlobStore:
    """Raises StoreUnavailableError, which says what to change."""
    place = BucketPlace(settings)
    place.try_out()
    return BlobStore(place, cipher, records.peers)


def _endpoint(settings: ClusterSettings) -> str:
    if not re.fullmatch(r"[\w-]+", settings.s3_region, re.ASCII):
        raise StoreUnavailableError("BUTFOR_S3_REGION must be a name such as us-east-1")
    endpoint = settings.s3_endpoint.rstrip("/") or f"https://s3.{settings.s3_region}.amazonaws.com"
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w./-]*)?", endpoint, re.ASCII):
        raise StoreUnavailableError("BUTFOR_S3_ENDPOINT must look like https://host:port")
    return endpoint


def _connect(settings: ClusterSettings, endpoint: str) -> S3Store:
    """All that chooses a host or a key is stated, since obstore takes the rest from `AWS_` variables."""
    url = urlsplit(settings.s3_url)
    if url.scheme != "s3" or not re.fullmatch(r"[\w.-]+", url.netloc, re.ASCII) or url.query or url.fragment:
        raise StoreUnavailableError("BUTFOR_S3_URL must look like s3://bucket/prefix")
    key_id, secret = settings.s3_access_key_id.strip(), settings.s3_secret_access_key
    if not (key_id and secret):
        raise StoreUnavailableError("Set both BUTFOR_S3_ACCESS_KEY_ID and BUTFOR_S3_SECRET_ACCESS_KEY")
    keys: S3Credential = {
        "access_key_id": key_id,
        "secret_access_key": secret.get_secret_value().strip(),
        "expires_at": None,
    }
    return S3Store(
        url.netloc,
        prefix="/".join([*filter(None, url.path.split("/")), "blobs"]),
        region=settings.s3_region,
        endpoint=endpoint,
        aws_endpoint_url_s3=endpoint,
        virtual_hosted_style_request=False,
        s3_express=False,
        skip_signature=False,
        credential_provider=lambda: keys,
        client_options={
            "allow_http": endpoint.startswith("http:"),
            "connect_timeout": _CONNECT,
            "read_timeout": _ANSWER,
            "timeout": _WHOLE_REQUEST,
        },
        retry_config={"max_retries": 2, "retry_timeout": _RETRY_WITHIN},
    )


def _cause(error: Exception) -> str:
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return _REFUSED
    if not (code := _ERROR_CODE.search(str(error))):
        return _NO_BUCKET if isinstance(error, FileNotFoundError) else "does not answer as it should"
    known = {"NoSuchBucket": _NO_BUCKET, "InvalidAccessKeyId": _REFUSED, "SignatureDoesNotMatch": _REFUSED}
    return known.get(code[1], f"answers {code[1]}")


class BucketPlace:
    def __init__(self, settings: ClusterSettings) -> None:
        self._endpoint = _endpoint(settings)
        self._store = _connect(settings, self._endpoint)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            raise StoreUnavailableError(f"The object store {_cause(error)}") from error

    def try_out(self) -> None:
        """Uses each right that is needed. Listing comes first: some servers make a bucket on a write."""
        key = f"trial-{secrets.token_hex(8)}"
        try:
            list(self.keys(key))
            self.write(key, b"trial")
            self.move([(key, moved := f"{key}.moved")])
            self.read(moved)
            self.delete([moved])
        except StoreUnavailableError as error:
            said = str(error.__cause__).partition("\n")[0]
            raise StoreUnavailableError(f"{error}. It is at {self._endpoint} ({said})") from error

    def has(self, key: str) -> bool:
        with self._asking(), suppress(FileNotFoundError):
            return bool(self._store.head(key))
        return False

    def read(self, key: str) -> bytes | None:
        with self._asking():
            try:
                return bytes(self._store.get(key).bytes())
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None

    def write(self, key: str, data: bytes) -> None:
        with self._asking():
            self._store.put(key, data, use_multipart=False)  # an abandoned part would escape erasure

    def keys(self, project: str | None) -> Iterator[str]:
        with self._asking():
            for page in self._store.list(project, chunk_size=1000):
                yield from (one["path"] for one in page)

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        def copy(move: tuple[str, str]) -> None:
            try:
                self._store.copy(*move)
            except (BaseError, OSError):
                if self.has(move[0]):  # servers differ in what they say of a source that is gone
                    raise

        with self._asking(), ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
            list(pool.map(copy, moves))
        self.delete([source for source, _ in moves])

    def delete(self, keys: Sequence[str]) -> None:
        with self._asking():
            self._store.delete(keys)
