"""People's labels."""

from sqlalchemy import BigInteger, Column, Index, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

# A label belongs to an evaluator and a run, whichever version of the evaluator judges the run.
calibration_labels = Table(
    "calibration_labels",
    metadata,
    project_column(),
    Column("evaluator", String, primary_key=True),
    Column("trace_id", String, primary_key=True),  # the first of the task
    Column("span_id", String, primary_key=True),  # empty unless the evaluator judges one step
    Column("labeller", String, primary_key=True),  # a keyed hash of the actor and the name
    Column("actor", String, nullable=False),
    Column("name", SealedText, nullable=False),  # tells apart those who share a key, or have none
    Column("label", SealedText),  # none where the labeller skipped the run
    Column("note", SealedText, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Index("ix_calibration_labels_trace_id", "project", "trace_id"),
)
