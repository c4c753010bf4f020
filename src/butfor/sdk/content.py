"""Whether content is recorded, and what stands in its place when it is not."""

import hmac
from dataclasses import dataclass
from typing import Any

from butfor.contract.attributes import CONTENT_DIGEST_PREFIX, CONTENT_PURPOSE, CONTENT_REFERENCE_PREFIX
from butfor.redaction import redact_text
from butfor.sdk.values import as_text

MAX_CONTENT_CHARACTERS = 8 * 2**20

Attributes = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reference:
    """Give this for any content to record where your own store holds it, and with `content` its digest."""

    uri: str
    content: object = None


class ContentPolicy:
    def __init__(self, purpose: str, digest_key: bytes) -> None:
        self.purpose = purpose
        self._keyed = hmac.new(digest_key, digestmod="sha256")

    def digest(self, value: object) -> str:
        keyed = self._keyed.copy()
        keyed.update(as_text(value, sort_keys=True).encode("utf-8", "surrogatepass"))
        return "hmac-sha256:" + keyed.hexdigest()[:32]

    def record(self, attributes: Attributes, name: str, value: object) -> None:
        if isinstance(value, Reference):
            attributes[CONTENT_REFERENCE_PREFIX + name] = value.uri
            if value.content is not None:
                attributes[CONTENT_DIGEST_PREFIX + name] = self.digest(value.content)
        elif self.purpose and len(text := as_text(value)) <= MAX_CONTENT_CHARACTERS:
            # Redacted here as well as on export, because the host's own exporters receive this span.
            attributes[name] = redact_text(text)
            attributes[CONTENT_PURPOSE] = self.purpose
        else:
            attributes[CONTENT_DIGEST_PREFIX + name] = self.digest(value)
