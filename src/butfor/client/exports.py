"""Runs, spans and metrics as files, as `Client.exports`."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, Literal

from butfor.client.arguments import listed
from butfor.client.errors import ButforError
from butfor.client.section import Section
from butfor.files import whole_file

Format = Literal["csv", "jsonl", "parquet"]
Target = str | os.PathLike[str] | BinaryIO

_FORMAT_OF = {
    ".csv": "csv",
    ".otlp.jsonl": "otlp",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


def _format_of(path: Path) -> str:
    for ending, format in _FORMAT_OF.items():
        if path.name.lower().endswith(ending):
            return format
    raise ButforError(f"The ending of {path} is none of {', '.join(_FORMAT_OF)}, so name a format.")


class Exports(Section):
    """Each writes to a path, whose ending tells the format, or to a binary file, by default as JSON Lines.

    An export that breaks off raises `ButforError`, and leaves a path as it was.
    """

    def runs(
        self,
        file: Target,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        format: Format | None = None,
        all_traffic: bool = False,
    ) -> None:
        """`all_traffic` adds the figures of the runs that were sampled out or have expired."""
        self._write(
            "runs", file, format, filter=filter, all_traffic=all_traffic or None, since=since, until=until
        )

    def spans(
        self,
        file: Target,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        format: Format | Literal["otlp"] | None = None,
    ) -> None:
        """Every span of the runs that match."""
        self._write("spans", file, format, filter=filter, since=since, until=until)

    def metrics(
        self,
        file: Target,
        filter: str | None = None,
        *,
        metrics: Sequence[str] = (),
        split: str | None = None,
        percentiles: Sequence[float] = (),
        evaluator: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        bucket: str | None = None,
        time_zone: str | None = None,
        top: int | None = None,
        format: Format | None = None,
    ) -> None:
        """With no `metrics`, all that have the split. With no times, the last day."""
        asked: dict[str, Any] = {
            "metric": listed(metrics) or None,
            "split": split,
            "percentile": percentiles or None,
        }
        asked |= {"evaluator": evaluator, "bucket": bucket, "time_zone": time_zone, "top": top}
        self._write("metrics", file, format, filter=filter, **asked, since=since, until=until)

    def _write(self, subject: str, file: Target, format: str | None, /, **parameters: Any) -> None:
        if isinstance(file, str | os.PathLike):
            parameters["format"] = format or _format_of(Path(file))
            with whole_file(Path(file)) as whole:
                self._download(whole, "exports", subject, **parameters)
        else:
            self._download(file, "exports", subject, format=format, **parameters)
