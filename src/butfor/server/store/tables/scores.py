"""Evaluators, the rules that run them, and their scores."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

# Rows are only added. The latest for an evaluator and a span is the one that stands.
scores = Table(
    "scores",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("trace_id", String, nullable=False),
    Column("span_id", String, nullable=False),
    Column("target", String, nullable=False),
    Column("tenant", String, nullable=False),  # a keyed hash, or empty
    Column("evaluator", String, nullable=False),
    Column("evaluator_version", String, nullable=False),
    Column("source", String, nullable=False),  # check, judge, function or person
    Column("outcome", String, nullable=False),
    Column("value", Double),
    Column("label", SealedText),
    Column("reason", SealedText, nullable=False),
    Column("cited", JSON, nullable=False),
    Column("release", SealedText, nullable=False),
    Column("judge_model", String),
    Column("cost", Double),
    Column("rule_id", String),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Index("ix_scores_trace_id", "project", "trace_id"),
    Index("ix_scores_evaluator", "project", "evaluator", "created_ns"),
)
