"""Texts that are stored beside a run pass redaction and the project's capture policy, as spans do."""

from butfor.contract.jsontext import whole_characters
from butfor.redaction import redact_text
from butfor.server.capture.service import Capture
from butfor.server.model.scope import Scope


def masked_text(capture: Capture, scope: Scope, text: str) -> str:
    return text and capture.scrubbed(scope, redact_text(whole_characters(text)))
