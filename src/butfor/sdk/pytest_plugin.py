"""The `butfor_spans` fixture. Pytest loads this in every project, so the SDK loads only when it is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from butfor.sdk.testing import RecordedSpans


@pytest.fixture
def butfor_spans() -> Iterator["RecordedSpans"]:
    """The spans that end during the test, with content on. Nothing is sent."""
    from butfor.sdk.testing import record_spans

    with record_spans() as spans:
        yield spans
