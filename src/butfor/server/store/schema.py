"""The ClickHouse tables. `docs/storage.md` says what each column holds."""

from collections.abc import Callable

from butfor.server.store.guarding_columns import GUARDING_COLUMNS

DATABASE = "butfor"
MERGED_PARTS_KEPT_SECONDS = 5

_DURABLE = "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1"
# Indexes take the default codec too. With any "points", an engine that has little to delete looks seldom.
_SMALL = f"""default_compression_codec = 'ZSTD(1)', old_parts_lifetime = {MERGED_PARTS_KEPT_SECONDS},
    cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_delay_period_random_add = 0,
    cleanup_thread_preferred_points_per_iteration = 0"""

# A query uses an index only when it repeats the indexed expression.
IDS = "arrayConcat([span_id], ids, blobs)"
_WORDS_OF = r"lower(replaceAll(replaceAll(replaceAll({}, '\\n', ' '), '\\t', ' '), '\\r', ' '))"
WORDS = _WORDS_OF.format("concat(name, ' ', metadata, content, events, ' ', extra_words)")
PASSAGE_WORDS = _WORDS_OF.format("concat(text, ahead, ' ', extra_words)")

_SPANS = f"""
CREATE TABLE IF NOT EXISTS spans (
    project LowCardinality(String),
    received_ns Int64 CODEC(DoubleDelta, ZSTD(1)),
    record LowCardinality(String),
    trace_id String CODEC(ZSTD(1)),
    span_id String CODEC(ZSTD(1)),
    digest UInt32,
    shard_key UInt64 DEFAULT cityHash64(trace_id),
    tenant String CODEC(ZSTD(1)),
    subject String CODEC(ZSTD(1)),
    subject_key_id LowCardinality(String),
    api_key_id LowCardinality(String),
    data_class LowCardinality(String),
    expired UInt8 CODEC(ZSTD(1)),
    start_ns Int64 CODEC(Delta, ZSTD(1)),
    name String CODEC(ZSTD(1)),
    ids Array(String) CODEC(ZSTD(1)),
    blobs Array(String) CODEC(ZSTD(1)),
    mapping_version UInt16 CODEC(ZSTD(1)),
    mapped String CODEC(ZSTD(1)),
    envelope String CODEC(ZSTD(1)),
    origin String CODEC(ZSTD(1)),
    attribute_names String CODEC(ZSTD(1)),
    metadata String CODEC(ZSTD(1)),
    measures String CODEC(ZSTD(1)),
    content String CODEC(ZSTD(1)),
    events String CODEC(ZSTD(1)),
    extra_words String CODEC(ZSTD(1)),
    INDEX by_trace trace_id TYPE text(tokenizer = array),
    INDEX by_id {IDS} TYPE text(tokenizer = array),
    INDEX by_word {WORDS} TYPE text(tokenizer = splitByNonAlpha)
) ENGINE = MergeTree
PARTITION BY toYYYYMM(fromUnixTimestamp64Nano(received_ns, 'UTC'))
ORDER BY (project, received_ns)
SETTINGS index_granularity = 512, index_granularity_bytes = 2097152, min_bytes_for_wide_part = 268435456,
    merge_selector_base = 12, {_DURABLE}, {_SMALL}
"""

# A removal writes each part that it touches anew, and these have no partitions to keep them small.
_PASSAGES = f"""
CREATE TABLE IF NOT EXISTS passages (
    project LowCardinality(String),
    conversation UInt64,
    id UInt64,
    epoch UInt64,
    members Array(UInt64),
    names String,
    text String,
    ahead String,
    extra_words String,
    INDEX by_word {PASSAGE_WORDS} TYPE text(tokenizer = splitByNonAlpha)
) ENGINE = ReplacingMergeTree(epoch)
ORDER BY (project, conversation, id)
SETTINGS index_granularity = 256, min_bytes_for_wide_part = 268435456,
    max_bytes_to_merge_at_max_space_in_pool = 4294967296, {_DURABLE}, {_SMALL}
"""

# Every query of `runs` and `verdicts` reads many trace ids, which LZ4 gives back several times sooner.
# `run_ranking.py` says what `by_version` and `by_start` are for. A list that needs a column beyond those of
# `by_start` reads the whole table.
_RUNS = f"""
CREATE TABLE IF NOT EXISTS runs (
    project LowCardinality(String),
    trace_id String CODEC(LZ4),
    derived_ns Int64,
    received_ns Int64,
    start_ns Int64,
    duration_ms Float64,
    name String,
    workflow String,
    status LowCardinality(String),
    spans UInt32,
    errors UInt32,
    input_tokens UInt64,
    output_tokens UInt64,
    cached_input_tokens UInt64,
    cost Nullable(Float64),
    models Array(String),
    unpriced_models Array(String),
    tools Array(String),
    tool_effects Map(String, String),
    service String,
    release String,
    environment String,
    task_id String,
    session_id String,
    user_id String,
    tenant String,
    tenant_count UInt8,
    tenant_verified Bool,
    keys Map(String, String),
    artifacts Map(String, Array(String)),
    releases Array(String),
    senders Map(String, UInt32),
    preview_spans Array(String),
    expired UInt8,
    prompt_calls Array(Tuple(String, String, Float64, UInt64, UInt64, Nullable(Float64), Bool)),
    dropped Bool,
    sampled_out_ns Int64,
    missing_spans UInt32,
    span_ids Array(UInt64),
    `calls.kind` Array(LowCardinality(String)) CODEC(ZSTD(1)),
    `calls.name` Array(LowCardinality(String)) CODEC(ZSTD(1)),
    `calls.outcome` Array(LowCardinality(String)) CODEC(ZSTD(1)),
    `calls.prompt` Array(LowCardinality(String)) CODEC(ZSTD(1)),
    `calls.microseconds` Array(UInt64) CODEC(ZSTD(1)),
    `calls.input_tokens` Array(UInt64) CODEC(ZSTD(1)),
    `calls.cached_input_tokens` Array(UInt64) CODEC(ZSTD(1)),
    `calls.output_tokens` Array(UInt64) CODEC(ZSTD(1)),
    `calls.first_token_microseconds` Array(Nullable(UInt64)) CODEC(ZSTD(1)),
    `calls.cost` Array(Nullable(Float64)) CODEC(ZSTD(1)),
    `calls.is_retry` Array(Bool) CODEC(ZSTD(1)),
    INDEX by_version derived_ns TYPE minmax GRANULARITY 1,
    PROJECTION by_start (
        SELECT project, trace_id, derived_ns, received_ns, start_ns, duration_ms, name, workflow, status,
            spans, errors, input_tokens, output_tokens, cached_input_tokens, cost, models, unpriced_models,
            tools, tool_effects, service, release, environment, task_id, session_id, user_id, tenant,
            tenant_count, tenant_verified, keys, artifacts, releases, senders, preview_spans, expired,
            prompt_calls, dropped, sampled_out_ns, missing_spans
        ORDER BY project, start_ns, trace_id
    ) WITH SETTINGS (index_granularity = 256)
) ENGINE = ReplacingMergeTree(derived_ns)
ORDER BY (project, trace_id)
SETTINGS index_granularity = 1024, min_bytes_for_wide_part = 268435456, {_DURABLE}, {_SMALL},
    deduplicate_merge_projection_mode = 'rebuild'
"""

_VERDICTS = f"""
CREATE TABLE IF NOT EXISTS verdicts (
    project LowCardinality(String),
    trace_id String CODEC(LZ4),
    explained_ns Int64,
    leads_task Bool,
    start_ns Int64,
    workflow String,
    release String,
    tenant String,
    baselines UInt16,
    final_states Array(LowCardinality(String)),
    incident_id String,
    category LowCardinality(String),
    code LowCardinality(String),
    subject String,
    headline String,
    severity LowCardinality(String),
    party LowCardinality(String),
    {", ".join(f"{name} {sql_type}" for name, sql_type in GUARDING_COLUMNS.items())},
    tool_signs Map(LowCardinality(String), String)
) ENGINE = ReplacingMergeTree(explained_ns)
ORDER BY (project, trace_id)
SETTINGS index_granularity = 1024, min_bytes_for_wide_part = 268435456, {_DURABLE}, {_SMALL}
"""

_SIGNALS = f"""
CREATE TABLE IF NOT EXISTS signals (
    project LowCardinality(String),
    trace_id String,
    derived_ns Int64,
    outcomes Map(LowCardinality(String), LowCardinality(String)),
    valued Array(LowCardinality(String)),
    score_values Array(Float64),
    labels Array(String),
    incidents Map(LowCardinality(String), Bool),
    kinds Array(LowCardinality(String)),
    ratings Array(Float64),
    rules_out Bool
) ENGINE = ReplacingMergeTree(derived_ns)
ORDER BY (project, trace_id)
SETTINGS index_granularity = 1024, min_bytes_for_wide_part = 268435456, {_DURABLE}, {_SMALL}
"""

_MAKEUPS = f"""
CREATE TABLE IF NOT EXISTS makeups (
    project LowCardinality(String),
    trace_id String,
    derived_ns Int64,
    start_ns Int64,
    tenant String,
    tenant_count UInt8,
    agents Array(LowCardinality(String)),
    releases Array(LowCardinality(String)),
    bundles Array(LowCardinality(String)) CODEC(ZSTD(1))
) ENGINE = ReplacingMergeTree(derived_ns)
ORDER BY (project, trace_id)
SETTINGS index_granularity = 1024, min_bytes_for_wide_part = 1048576, {_DURABLE}, {_SMALL}
"""

# By derived table, the column by which a trace's latest row replaces the others.
VERSIONS = {
    "runs": "derived_ns",
    "verdicts": "explained_ns",
    "signals": "derived_ns",
    "makeups": "derived_ns",
}

# Every start runs them all, so each must be safe to repeat. A table that a release has made changes only
# by a further statement here, such as `ALTER TABLE … ADD COLUMN IF NOT EXISTS`, with a new `formats.FORMAT`.
STATEMENTS = (_SPANS, _PASSAGES, _RUNS, _VERDICTS, _SIGNALS, _MAKEUPS)


def create(run: Callable[[str], object]) -> None:
    """`run` is a client's `command`, in the database of one node's own rows."""
    for statement in STATEMENTS:
        run(statement)
