"""What the name of a fine-tuned model says of the model that it was made from."""

import re2

from butfor.language.memos import memo

_FORMS = re2.compile(
    r"(?i)(?:^|/)ft:([^:]+):"  # OpenAI and Mistral: ft:BASE:OWNER:SUFFIX:ID
    r"|([^/:]+)[.:]ft-"  # Azure: BASE.ft-ID
    r"|:custom-model/([^/]+)/"  # Bedrock: arn:…:custom-model/BASE/ID
)


@memo(1024)
def base_model(name: str) -> str:
    """Empty unless the name is that of a fine-tuned model."""
    found = _FORMS.search(name)
    return str(next(filter(None, found.groups()))) if found else ""
