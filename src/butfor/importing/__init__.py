"""Sends OTLP files and chat transcripts to a server. `docs/sending.md` lists the formats."""

from butfor.importing.importer import Importer
from butfor.importing.report import Refusal, Report, UnreadableError
from butfor.importing.sources import STANDARD_INPUT, find_files

__all__ = ["STANDARD_INPUT", "Importer", "Refusal", "Report", "UnreadableError", "find_files"]
