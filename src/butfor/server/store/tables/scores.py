"""Evaluators, the rules that run them, and their scores."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, String, Table

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

# Rows are only added, and only `standing` ever changes.
scores = Table(
    "scores",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("trace_id", String, nullable=False),
    Column("span_id", String, nullable=False),
    Column("task_trace_id", String, nullable=False),  # the first trace of the task that was evaluated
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
    Column("release_mark", String, nullable=False),  # a keyed hash, by which SQL can group
    Column("rubric", SealedText),  # as a client sent it; a judge's is in its version
    Column("judge_model", String),
    Column("cost", Double),
    Column("retryable", Boolean, nullable=False),
    Column("run_mark", String, nullable=False),  # a keyed hash of what the evaluator was shown, or empty
    Column("standing", String, nullable=False),
    Column("rule_id", String),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Index("ix_scores_trace_id", "project", "trace_id"),
    Index("ix_scores_task_trace_id", "project", "task_trace_id"),
    Index("ix_scores_evaluator", "project", "evaluator", "created_ns"),
    Index("ix_scores_rule_id", "project", "rule_id", "standing", "outcome", "retryable"),
    Index("ix_scores_created_ns", "project", "created_ns", "id"),
)

evaluators = Table(
    "evaluators",
    metadata,
    project_column(),
    Column("name", String, primary_key=True),
    Column("version", BigInteger, nullable=False),  # the latest
    Column("description", SealedText, nullable=False),
    Column("archived", Boolean, nullable=False),
)

evaluator_versions = Table(
    "evaluator_versions",
    metadata,
    project_column(),
    Column("name", String, primary_key=True),
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("spec", SealedJson, nullable=False),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
)

evaluation_rules = Table(
    "evaluation_rules",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("name", SealedText, nullable=False),
    Column("kind", String, nullable=False),  # live or history
    Column("evaluators", JSON, nullable=False),  # each NAME or NAME@VERSION
    Column("filter", SealedText, nullable=False),
    Column("rate", Double, nullable=False),
    Column("since_ns", BigInteger),
    Column("until_ns", BigInteger),
    Column("state", String, nullable=False),  # running, paused or cancelled
    Column("position", BigInteger, nullable=False),  # this and the next two: how far it has come
    Column("position_id", String, nullable=False),
    Column("signals_position", BigInteger, nullable=False),
    Column("is_swept", Boolean, nullable=False),  # this and the next three are of a history
    Column("total", BigInteger),
    Column("seen", BigInteger, nullable=False),
    Column("known", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
)

# Runs that wait for a judge.
waiting_judgements = Table(
    "waiting_judgements",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("evaluator", String, primary_key=True),
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("rule_id", String, primary_key=True),  # or empty
    Column("is_history", Boolean, nullable=False),
    Column("queued_ns", BigInteger, nullable=False),
    Column("taken_by", String),  # on a cluster, the process that is asking the judge
    Index("ix_waiting_judgements_queued_ns", "project", "is_history", "queued_ns"),
    Index("ix_waiting_judgements_taken_by", "project", "taken_by"),
)
