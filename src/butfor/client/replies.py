"""The server's replies about runs and settings, as the dictionaries that its JSON becomes.

Times are ISO 8601 text and costs are US dollars. A newer server may add keys.
"""

from typing import Any, Literal, TypedDict

from butfor.contract.kinds import Effect, Kind

Status = Literal["ok", "error", "paused"]
Review = Literal["good", "bad"]
RunOrder = Literal["newest", "oldest", "slowest", "costliest"]


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    cached_input_tokens: int
    cost: float | None


class RunContext(TypedDict):
    trace_id: str
    name: str
    workflow: str
    status: Status
    started_at: str
    duration_ms: float
    usage: Usage
    service: str | None
    release: str | None
    environment: str | None
    task_id: str | None
    session_id: str | None
    user_id: str | None
    keys: dict[str, str]
    review: Review | None


class Cause(TypedDict):
    incident_id: str
    category: str
    headline: str
    severity: str


class Run(RunContext):
    spans: int
    errors: int
    models: list[str]
    tools: list[str]
    tenant: str | None
    tenant_verified: bool
    input_preview: str | None
    output_preview: str | None
    cause: Cause | None
    final_states: list[str]
    failed_evaluators: list[str]
    feedback: str | None
    sampled_out_spans: int


class SampledOutRun(TypedDict):
    trace_id: str
    workflow: str
    status: Status
    started_at: str
    sampled_out_at: str
    duration_ms: float
    spans: int
    usage: Usage
    models: list[str]
    tools: list[str]
    release: str | None
    task_id: str | None
    session_id: str | None
    user_id: str | None
    tenant: str | None
    keys: dict[str, str]


class SampledOutRuns(TypedDict):
    runs: list[SampledOutRun]
    total: int


class Bucket(TypedDict):
    start: str
    runs: int
    failed: int


class Overview(TypedDict):
    runs: int
    failed: int
    usage: Usage
    median_ms: float | None
    p95_ms: float | None
    bucket_seconds: int
    buckets: list[Bucket]
    lag_seconds: float
    sampled_out: int
    expired: int


class Ratings(TypedDict):
    good: int
    neutral: int
    bad: int


class RunGroup(TypedDict):
    id: str
    runs: int
    failed: int
    first_at: str
    last_at: str
    usage: Usage
    sessions: int
    user_id: str | None
    first_input: str | None
    ratings: Ratings | None
    sampled_out: int


class SpanRef(TypedDict):
    trace_id: str
    span_id: str


class Voucher(TypedDict):
    kind: str
    key_id: str
    issuer: str | None
    token_hash: str | None


class Claim(TypedDict):
    value: str
    verified: bool
    verified_by: Voucher | None
    claimed: str | None


class ModelNames(TypedDict):
    requested: str | None
    response: str | None
    provider: str | None


class ToolName(TypedDict):
    name: str


class ToolCall(ToolName):
    call_id: str | None
    arguments: Any
    result: Any


class Message(TypedDict):
    role: str
    parts: list[dict[str, Any]]


class Turn(Message):
    span_id: str


class Document(TypedDict):
    id: str | None
    score: float | None
    content: str | None
    metadata: Any


class ToolDefinition(ToolName):
    description: str
    parameters: Any
    annotations: dict[str, Any]


class Event(TypedDict):
    name: str
    time: str
    attributes: dict[str, Any]
    body: Any


class SpanBase(TypedDict):
    span_id: str
    parent_id: str | None
    name: str
    kind: Kind
    status: Status
    error: str | None
    depth: int
    offset_ms: float
    duration_ms: float
    duplicate_of: str | None
    usage: Usage | None
    model: ModelNames | None
    links: list[SpanRef]
    linked_from: list[SpanRef]


class SpanRow(SpanBase):
    tool: ToolName | None


class Span(SpanBase):
    trace_id: str
    started_at: str
    status_message: str | None
    dialect: str
    emitter: str | None
    first_token_ms: float | None
    artifacts: dict[str, str]
    details: dict[str, str]
    verified: dict[str, Voucher]
    refused_tokens: list[str]
    tool: ToolCall | None
    input: Any
    output: Any
    messages: list[Message]
    input_message_count: int
    documents: list[Document]
    tool_definitions: list[ToolDefinition]
    parameters: dict[str, Any]
    evidence: dict[str, Any]
    attributes: dict[str, Any]
    resource: dict[str, Any]
    events: list[Event]
    withheld: list[str]


class TraceWarning(TypedDict):
    code: str
    message: str


class Trace(RunContext):
    tenant: Claim | None
    principal: Claim | None
    warnings: list[TraceWarning]
    spans: list[SpanRow]


class Stats(TypedDict):
    spans: int
    traces: int


class FilterField(TypedDict):
    name: str
    type: str
    description: str


class Tool(TypedDict):
    name: str
    effect: Effect
    basis: str
    runs: int


class Price(TypedDict):
    model: str
    input: float
    output: float
    cache_read: float | None
    cache_write: float | None


class Disk(TypedDict):
    used_bytes: int
    free_bytes: int


class Limit(TypedDict):
    name: str
    value: float
    unit: str


class Refusal(TypedDict):
    reason: str
    count: int
    last_at: str
    example: str


class Sender(TypedDict):
    service: str
    emitter: str
    dialect: str
    spans: int
    last_at: str


class JobHealth(TypedDict):
    name: str
    lag_seconds: float
    last_success_at: str | None
    failures: int
    last_failure_at: str | None
    error: str | None


class Process(TypedDict):
    id: str
    host: str | None
    roles: list[str]
    version: str
    started_at: str
    grpc_port: int | None
    obstacle: str | None
    is_answering: bool


class SharedStore(TypedDict):
    name: str
    holds: str
    used_bytes: int | None
    free_bytes: int | None
    fault: str | None


class Cluster(TypedDict):
    processes: list[Process]
    stores: list[SharedStore]
    warnings: list[str]


class ServerStatus(Stats):
    version: str
    engine_version: str
    started_at: str
    last_received_at: str | None
    lag_seconds: float
    disk: Disk
    store_error: str | None
    grpc_port: int | None
    limits: list[Limit]
    refusals: list[Refusal]
    senders: list[Sender]
    failing_backends: int
    unpriced_models: list[str]
    jobs: list[JobHealth]
    last_backup_at: str | None
    is_trial: bool
    cluster: Cluster | None
