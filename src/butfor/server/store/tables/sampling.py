"""The sampling policy, how far it has come, and what it decided."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, String, Table

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

sampling_policies = Table(
    "sampling_policies",
    metadata,
    project_column(),
    Column("version", BigInteger, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("rate", Double, nullable=False),
    Column("grace_seconds", Double, nullable=False),
    Column("good_runs", BigInteger, nullable=False),
    Column("rules", SealedJson, nullable=False),
    Column("since_ns", BigInteger, nullable=False),  # a task with a row that arrived by then is left alone
    Column("decided_ns", BigInteger, nullable=False),  # a cursor over times of arrival
    Column("due_ns", BigInteger, nullable=False),  # of the next sweep
    Column("swept_ns", BigInteger),
    Column("waiting_for", String, nullable=False),  # what held up the last sweep, or empty
    Column("obstacle", String, nullable=False),  # why the last sweep failed, or empty
    Column("is_dropping", Boolean, nullable=False),
    Column("dropped_bytes", BigInteger, nullable=False),
)

# A row for each reason for which the task of a run was kept.
kept_runs = Table(
    "kept_runs",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("reason", String, primary_key=True),
    Column("detail", SealedText, nullable=False),
    Column("span", String, nullable=False),  # a trace id and a span id, or empty
    Column("is_foremost", Boolean, nullable=False),
    Column("task", String, nullable=False),  # the id of its first trace
    Column("quota", String, nullable=False),  # for a good run, a keyed hash of workflow, release and day
    Column("workflow", String, nullable=False),  # for a reason that makes it representative, a keyed hash
    Column("start_ns", BigInteger, nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("decided_ns", BigInteger, nullable=False),
    Index("ix_kept_runs_workflow", "project", "workflow", "start_ns"),
    Index("ix_kept_runs_reason", "project", "reason", "is_foremost"),
    Index("ix_kept_runs_decided_ns", "project", "decided_ns", "trace_id"),
    Index("ix_kept_runs_quota", "project", "quota"),
)

# The runs that are being dropped, so that those which a crash left whole can be brought back.
sampling_drops = Table(
    "sampling_drops",
    metadata,
    project_column(),
    Column("trace", String, primary_key=True),
    Column("task", String, nullable=False),
    Column("through_ns", BigInteger, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("bytes", BigInteger, nullable=False),
)

# The traces whose rows are being deleted, which no process shows any more.
withdrawals = Table(
    "withdrawals",
    metadata,
    project_column(),
    Column("traces", JSON, nullable=False),
)

# Which memories the dropped runs had read, so that a blast radius can say how many it lacks.
sampled_out_reads = Table(
    "sampled_out_reads",
    metadata,
    project_column(),
    Column("key", String, primary_key=True),  # this and the next: a keyed hash, or empty
    Column("revision", String, primary_key=True),
    Column("trace_id", String, primary_key=True),
    Index("ix_sampled_out_reads_trace_id", "project", "trace_id"),
    sqlite_with_rowid=False,
)
