"""A request's body, decompressed as it arrives and never beyond the limit."""

import zlib

from butfor.server.otlp.outcomes import Malformed, TooLarge, Unsupported

_GZIP = 16 + zlib.MAX_WBITS
_NAMES = {"": "identity", "identity": "identity", "gzip": "gzip", "x-gzip": "gzip", "deflate": "deflate"}
# zlib copies what follows a gzip member, so long input with many members would take quadratic time.
_STEP_BYTES = 16 * 1024
_MAX_GZIP_MEMBERS = 100_000


class Inflater:
    """Raises Unsupported when made, and Malformed or TooLarge as soon as either is certain."""

    def __init__(self, content_encoding: str, limit: int) -> None:
        name = _NAMES.get(content_encoding.strip().lower())
        if name is None:
            shown = content_encoding[:20]
            raise Unsupported(f"Content-Encoding {shown!r} is not supported. Use gzip, deflate or none.")
        self._name = name
        self._limit = limit
        self._received = self._inflated = self._members = 0
        self._pieces: list[bytes] = []
        self._held = b""
        self._stream: zlib._Decompress | None = None

    @property
    def size(self) -> int:
        """Of the body so far, decompressed."""
        return max(self._received, self._inflated)

    def feed(self, chunk: bytes) -> None:
        self._received += len(chunk)
        if self._received > self._limit:
            raise self._too_large("")
        if self._name == "identity":
            self._pieces.append(chunk)
            return
        try:
            for at in range(0, len(chunk), _STEP_BYTES):
                self._inflate(chunk[at : at + _STEP_BYTES])
        except zlib.error as error:
            cause = str(error).rpartition(": ")[2]
            raise Malformed(f"The body is not {self._name}, as Content-Encoding says: {cause}.") from None

    def finish(self) -> bytes:
        """Hands the body over, and keeps none of it."""
        if self._held or (self._stream and not self._stream.eof):
            raise Malformed(f"The {self._name} body is cut short.")
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)

    def _inflate(self, data: bytes) -> None:
        data, self._held = self._held + data, b""
        while data:
            if self._stream is None or self._stream.eof:
                if len(data) < 2:
                    self._held = data
                    return
                self._stream = self._next_stream(data)
            piece = self._stream.decompress(data, self._limit - self._inflated + 1)
            self._inflated += len(piece)
            if self._inflated > self._limit:
                raise self._too_large(" once decompressed")
            self._pieces.append(piece)
            data = self._stream.unused_data

    def _next_stream(self, head: bytes) -> "zlib._Decompress":
        self._members += 1
        if self._name == "gzip":
            if self._members > _MAX_GZIP_MEMBERS:
                raise TooLarge(f"The gzip body has more than {_MAX_GZIP_MEMBERS:,} members.")
            return zlib.decompressobj(_GZIP)
        if self._members > 1:
            raise Malformed("The deflate body goes on after its end.")
        # HTTP's deflate is zlib's format (RFC 1950), but some senders leave its header out.
        has_header = head[0] & 0x0F == zlib.DEFLATED and int.from_bytes(head[:2]) % 31 == 0
        return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)

    def _too_large(self, when: str) -> TooLarge:
        return TooLarge(f"The body is larger than {self._limit:,} bytes{when}. Send smaller batches.")
