"""What a model call says of a prompt that it used. Each prefix is followed by the prompt's name."""

from typing import Final

from butfor.contract.attributes import ARTIFACT_PREFIX

VERSION_PREFIX: Final = f"{ARTIFACT_PREFIX}prompt."
LABEL_PREFIX: Final = "butfor.prompt.label."  # absent where a version was pinned
SOURCE_PREFIX: Final = "butfor.prompt.source."  # server, stale or fallback
REFRESH_PREFIX: Final = "butfor.prompt.refresh."  # seconds between two looks at the label

FALLBACK: Final = "fallback"  # stands in the version's place
DEFAULT_REFRESH_SECONDS: Final = 60.0
