"""Takes inline images, audio and documents out of a span, so that each is stored once and read on request."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any

import re2

from butfor.contract.jsontext import decoded
from butfor.redaction import redact_bytes
from butfor.redaction.rule import byte_options, pattern
from butfor.server.model.content import MEDIA_PREFIX

Keep = Callable[[bytes, str], str]

SMALLEST_DETACHED_BYTES = 4096
UNKNOWN_TYPE = "application/octet-stream"

_TYPE = r"[A-Za-z0-9.+-]{1,40}\\*/[A-Za-z0-9.+_-]{1,100}"
_DATA_URI = pattern(
    rf"(?i:data:)({_TYPE})?(?:;[A-Za-z0-9_.=%+ -]*)*;base64,"
    r"((?:(?:[A-Za-z0-9+_-]|\\*/|\\+u002[Bb]){60,}(?:\r?\n|(?:\\+r)?\\+n))*(?:[A-Za-z0-9+_-]|\\*/|\\+u002[Bb])*"
    r"(?:=|\\+u003[Dd])*)"
)
_ESCAPE = pattern(r"\\+(?:u00..|[rn])?")
_IS_TYPE = pattern(_TYPE)
_TYPE_KEYS = ("mime_type", "mimeType", "media_type", "mediaType", "content_type", "contentType")
_DATA_KEYS = ("data", "content", "blob", "bytes", "base64", "file_data", "b64_json")
_AUDIO_FORMATS = {"wav": "audio/wav", "mp3": "audio/mpeg", "flac": "audio/flac", "opus": "audio/ogg"}
_SIGNATURES = {
    "image/png": pattern(r"\x89PNG\r\n"),
    "image/jpeg": pattern(r"\xff\xd8\xff"),
    "image/gif": pattern("GIF8[79]a"),
    "image/webp": pattern("(?s)RIFF....WEBP"),
    "audio/wav": pattern("(?s)RIFF....WAVE"),
    "audio/mpeg": pattern(r"ID3[\x02-\x04]"),
    "audio/ogg": pattern("OggS"),
    "audio/flac": pattern("fLaC"),
    "video/mp4": pattern("(?s)....ftyp"),
    "video/webm": pattern(r"\x1a\x45\xdf\xa3"),
    "application/pdf": pattern("%PDF-"),
}

_triggers = re2.Set.SearchSet(byte_options())
# Sixty is the shortest line of wrapped base64. Hex digests are that long too, so it takes a little more.
_triggers.Add(rb"[A-Za-z0-9+/_-]{76}|[A-Za-z0-9+/]{60}\\+[rn]|[A-Za-z0-9+]\\+(?:/|u002[Bb])")
_triggers.Add(rb'base64[,\\"]|"blob\\*"|inline_?[Dd]ata')
_triggers.Compile()


def might_hold_media(serialised: bytes) -> bool:
    """False only if `detach_media` would change nothing in the value that has this JSON form."""
    return _triggers.Match(serialised) is not None


def detach_media(value: Any, keep: Keep) -> Any:
    """The value with each large file replaced by MEDIA_PREFIX and the id that `keep(data, mime_type)` gives.

    Base64 would hide a secret from redaction, so files are redacted here, small ones in place.
    """
    if isinstance(value, str):
        return _in_text(value, keep)
    if isinstance(value, list):
        return [detach_media(item, keep) for item in value]
    if isinstance(value, dict):
        return {key: _in_member(value, key, keep) for key in value}
    return value


def _in_member(holder: dict[str, Any], key: str, keep: Keep) -> Any:
    value = holder[key]
    if isinstance(value, str):
        if key in _DATA_KEYS and _says_base64(holder, key):
            if data := _from_base64(value):
                return _reference(data, _declared_type(holder), keep) or _redacted_in_place(value, data)
        elif key.rpartition(".")[2] in _DATA_KEYS and (data := _large_binary(value)):
            return _reference(data, _declared_type(holder), keep)
    elif key in ("inline_data", "inlineData") and isinstance(value, dict) and "type" not in value:
        detached = detach_media(value | {"type": "blob"}, keep)
        del detached["type"]
        return detached
    return detach_media(value, keep)


def _says_base64(holder: dict[str, Any], key: str) -> bool:
    return key in ("base64", "blob") or holder.get("type") in ("blob", "base64")


def _declared_type(holder: dict[str, Any]) -> str:
    declared = next((holder[key] for key in _TYPE_KEYS if isinstance(holder.get(key), str)), "")
    return declared or _AUDIO_FORMATS.get(str(holder.get("format")), "")


def _large_binary(text: str) -> bytes | None:
    data = _from_base64(text) if len(text) > SMALLEST_DETACHED_BYTES else None
    # A long word, or hex, is valid base64 as well.
    is_mixed = text[:SMALLEST_DETACHED_BYTES].lower() != text[:SMALLEST_DETACHED_BYTES]
    if (
        data
        and len(data) >= SMALLEST_DETACHED_BYTES
        and (_sniffed_type(data) or (is_mixed and not text.isalpha() and not text.isupper()))
    ):
        return data
    return None


def _in_text(text: str, keep: Keep) -> str:
    encoded = text.encode("utf-8", "surrogatepass")
    if not might_hold_media(encoded):
        return text
    if (document := decoded(text)) is not text:
        detached = detach_media(document, keep)
        return text if detached == document else json.dumps(detached, ensure_ascii=False)
    if len(text) > SMALLEST_DETACHED_BYTES and _sniffed_type(_from_base64(text[:32]) or b""):
        data = _from_base64(text)
        if data and (reference := _reference(data, "", keep)):
            return reference
    replaced = _DATA_URI.sub(lambda match: _for_data_uri(match, keep), encoded)
    return text if replaced == encoded else str(replaced.decode("utf-8", "surrogatepass"))


def _for_data_uri(match: Any, keep: Keep) -> bytes:
    whole: bytes = match.group()
    written = match.group(2).decode()
    plain = _ESCAPE.sub(_unescaped, match.group(2)).decode() if "\\" in written else written
    data = _from_base64(plain)
    if not data:
        return whole
    if reference := _reference(data, (match.group(1) or b"").decode().replace("\\", ""), keep):
        return reference.encode()
    return whole[: -len(written)] + _redacted_in_place(written, data).encode()


def _unescaped(escape: Any) -> bytes:
    return b"+" if escape.group().lower().endswith(b"2b") else b""


def _from_base64(text: str) -> bytes | None:
    """Either alphabet, wrapped or not, and cut short or not."""
    digits = text.replace("\n", "").replace("\r", "").rstrip("=")
    digits = digits[:-1] if len(digits) % 4 == 1 else digits
    try:
        return b64decode(digits + "=" * (-len(digits) % 4), b"-_", validate=True)
    except ValueError:
        return None


def _sniffed_type(data: bytes) -> str:
    return next((name for name, signature in _SIGNATURES.items() if signature.match(data[:16])), "")


def _reference(data: bytes, declared: str, keep: Keep) -> str | None:
    if len(data) < SMALLEST_DETACHED_BYTES:
        return None
    declared = declared.partition(";")[0].strip().lower()
    is_valid = declared.isascii() and "\\" not in declared and _IS_TYPE.fullmatch(declared.encode())
    return MEDIA_PREFIX + keep(
        redact_bytes(data), _sniffed_type(data) or (declared if is_valid else UNKNOWN_TYPE)
    )


def _redacted_in_place(written: str, data: bytes) -> str:
    redacted = redact_bytes(data)
    return written if redacted == data else b64encode(redacted).decode()
